#include "verify/symptoms.hpp"

#include <fmt/format.h>

#include <cmath>

namespace opgauge {
namespace {

// Fewer could be zeros or short numbers by chance.
constexpr std::int64_t least_telling_values = 8;

// Whether `enough` of its values would change in the dtype.
bool has_values_beyond(const Tensor& tensor, DType dtype, std::int64_t enough) {
  Tensor narrow(dtype, {});
  Tensor back(tensor.dtype(), {});
  for (std::int64_t i = 0; i < tensor.size() && enough > 0; ++i) {
    narrow.set(0, tensor.get(i));
    back.set(0, narrow.get(0));
    const bool kept = is_floating(tensor.dtype())
                          ? back.get(0) == tensor.get(i) || std::isnan(tensor.get(i))
                          : back.get_integer(0) == tensor.get_integer(i);
    if (!kept) --enough;
  }
  return enough == 0;
}

bool is_all_zero(const Tensor& tensor) {
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.get(i) != 0) return false;
  }
  return true;
}

}  // namespace

std::string symptom_of(const Tensor& got, const Tensor& want) {
  if (is_complex(got.dtype()) && got.dtype() == want.dtype())
    return symptom_of(got.parts(), want.parts());
  if (got.dtype() != want.dtype() || got.size() < least_telling_values) return "";
  if (is_all_zero(got)) return is_all_zero(want) ? "" : "gave only zeros";
  const auto narrower = is_floating(want.dtype())
                            ? std::array{DType::bfloat16, DType::float16, DType::float32}
                            : std::array{DType::int32, DType::float32, DType::float64};
  for (const DType dtype : narrower) {
    if (!has_values_beyond(got, dtype, 1) && has_values_beyond(want, dtype, least_telling_values)) {
      return fmt::format("may compute in lower precision, as all its values fit {}",
                         name_of(dtype));
    }
  }
  return "";
}

}  // namespace opgauge
