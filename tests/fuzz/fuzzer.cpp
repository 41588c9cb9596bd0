// Built once for each parser, which OPGAUGE_FUZZED names.
#include "fuzz/damage.hpp"
#include "fuzz/measurements.hpp"
#include "fuzz/messages.hpp"
#include "fuzz/properties.hpp"
#include "fuzz/sources.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
  if (size == 0 || seed % 2 == 0) return LLVMFuzzerMutate(data, size, room);
  return opgauge::damaged({data, size}, seed).copy(data, room);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  opgauge::properties::OPGAUGE_FUZZED({data, size});
  return 0;
}
