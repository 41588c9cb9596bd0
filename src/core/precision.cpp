#include "core/precision.hpp"

#include "core/dtype.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

// In the order of Precision. Tensor cores cut TF32's low bits off, so it errs by a whole step.
constexpr std::array<PrecisionInfo, 4> precisions = {{
    {"float32", 0x1p-24, DType::float32, false},
    {"tf32", 0x1p-10, DType::float32, false},
    {"float16", 0x1p-11, DType::float16, true},
    {"bfloat16", 0x1p-8, DType::bfloat16, false},
}};

}  // namespace

const PrecisionInfo& info_of(Precision precision) {
  return precisions.at(static_cast<std::size_t>(precision));
}

Precision parse_precision(std::string_view spelling) {
  const auto dtype = find_dtype(spelling);
  const std::string wanted = dtype ? std::string(name_of(*dtype)) : lower_case(trim(spelling));
  std::vector<std::string> names;
  for (const PrecisionInfo& precision : precisions) {
    if (precision.name == wanted) return static_cast<Precision>(names.size());
    names.emplace_back(precision.name);
  }
  fail("unknown precision '{}'{}", spelling, suggestion(spelling, names));
}

}  // namespace opgauge
