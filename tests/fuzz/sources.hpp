// What must hold for any bytes that are read as an engine's source.
#pragma once

#include "cases/folder.hpp"
#include "fuzz/require.hpp"
#include "worker/building/call.hpp"
#include "worker/building/source_text.hpp"

namespace opgauge::properties {

// True if it states a call that can be read.
inline bool engine_source(std::string_view bytes) {
  static const Folder folder;
  return is_accepted([&] {
    require(SourceText(folder.write("kernel.py", bytes)).stated_call().empty(),
            "Python states no call");
    const SourceText source(folder.write("kernel.cpp", bytes));
    require(!parse_call(source.stated_call(), source.code()).function.empty(),
            "a call names a function");
  });
}

}  // namespace opgauge::properties
