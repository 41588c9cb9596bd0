// Built once for each parser, which OPGAUGE_FUZZED names.
#include "fuzz/properties.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  opgauge::properties::OPGAUGE_FUZZED({reinterpret_cast<const char*>(data), size});
  return 0;
}
