// A case's `derive`: the nodes that compute some of its inputs.
#pragma once

#include "cases/case.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

// The case's problem must have been read. Throws Error for a name that leads nowhere.
Derivation read_derivation(const Case& the_case, const Field& field, int opset,
                           const std::filesystem::path& suite_folder);

}  // namespace opgauge
