#include "verify/symptoms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/median.hpp"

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

// A constant, NaN or a few small numbers fit any type.
bool has_varied_values(const Tensor& tensor) {
  const double least_size = is_floating(tensor.dtype()) ? 0 : 0x1p24;
  std::set<double> values;
  for (std::int64_t i = 0; i < tensor.size() && std::ssize(values) < least_telling_values; ++i) {
    const double value = tensor.get(i);
    if (std::isfinite(value) && std::abs(value) > least_size) values.insert(value);
  }
  return std::ssize(values) == least_telling_values;
}

// Whether most errors are no larger than arithmetic in the dtype makes them.
bool errs_as(const Tensor& got, const Tensor& want, DType dtype) {
  if (!is_floating(want.dtype()) || got.shape() != want.shape()) return true;
  const double typical = typical_size(want);
  std::int64_t near = 0;
  for (std::int64_t i = 0; i < want.size(); ++i) {
    const double allowed = 8 * epsilon_of(dtype) * (std::abs(want.get(i)) + typical);
    if (got.get(i) == want.get(i) || std::abs(got.get(i) - want.get(i)) <= allowed) ++near;
  }
  return 10 * near >= 9 * want.size();
}

}  // namespace

double typical_size(const Tensor& tensor) {
  constexpr std::int64_t samples = 1021;
  std::vector<double> sizes;
  // An odd step, so that it does not stay in one column.
  for (std::int64_t i = 0; i < tensor.size(); i += tensor.size() / samples | 1) {
    if (std::isfinite(tensor.get(i))) sizes.push_back(std::abs(tensor.get(i)));
  }
  return median_or_zero(std::move(sizes));
}

std::string symptom_of(const Tensor& got, const Tensor& want) {
  if (is_complex(got.dtype()) && got.dtype() == want.dtype())
    return symptom_of(got.parts(), want.parts());
  if (got.dtype() != want.dtype() || got.size() < least_telling_values) return "";
  if (is_all_zero(got)) return is_all_zero(want) ? "" : "gave only zeros";
  if (!has_varied_values(got)) return "";
  const auto narrower = is_floating(want.dtype())
                            ? std::array{DType::bfloat16, DType::float16, DType::float32}
                            : std::array{DType::int32, DType::float32, DType::float64};
  for (const DType dtype : narrower) {
    if (!has_values_beyond(got, dtype, 1) && has_values_beyond(want, dtype, least_telling_values) &&
        errs_as(got, want, dtype)) {
      return fmt::format("may compute in lower precision, as all its values fit {}",
                         name_of(dtype));
    }
  }
  return "";
}

}  // namespace opgauge
