#include "core/domain.hpp"

#include <cmath>

#include "core/error.hpp"

namespace opgauge {
namespace {

// The dtype's nearest value from `bound` on, upward for a direction of 1 and downward for -1.
double first_value_from(DType dtype, double bound, double direction) {
  if (!is_floating(dtype)) return direction * std::ceil(direction * bound);
  if (std::isinf(bound) && info_of(dtype).specials == DTypeInfo::ieee) return bound;
  const double start = std::clamp(bound, lowest_of(dtype), largest_of(dtype));
  // A quarter of the least spacing nearby, so that no value is passed over.
  const double step = std::max(std::abs(start), least_normal_of(dtype)) * epsilon_of(dtype) / 8;
  Tensor cell(dtype, {});
  cell.set(0, start);
  for (int steps = 1; direction * cell.get(0) < direction * start; ++steps) {
    cell.set(0, start + direction * step * steps);
  }
  return cell.get(0);
}

}  // namespace

Domain usual_values_of(DType dtype) {
  if (lowest_of(dtype) > 0) return {0x1p-4, 0x1p4};
  // Between -1 and 1, the 4-bit float has five of its fifteen values.
  return is_sub_byte(dtype) ? Domain{lowest_of(dtype), largest_of(dtype)} : Domain{-1, 1};
}

Domain fitted_to(DType dtype, Domain domain) {
  const DType part = part_of(dtype);
  Domain fitted{first_value_from(part, domain.low, 1), first_value_from(part, domain.high, -1)};
  if (!is_floating(part)) {
    fitted = {std::max(fitted.low, lowest_of(part)), std::min(fitted.high, largest_of(part))};
  }
  const bool is_finite_somewhere = fitted.low < INFINITY && fitted.high > -INFINITY;
  if (!(fitted.low <= fitted.high) || !domain.holds(fitted.low) || !is_finite_somewhere) {
    fail("the domain is empty: no {} value lies from {} to {}", name_of(dtype), domain.low,
         domain.high);
  }
  return fitted;
}

std::int64_t clamp_values(Tensor& values, Domain domain) {
  Tensor parts = values.parts();
  std::int64_t moved = 0;
  for (std::int64_t i = 0; i < parts.size(); ++i) {
    const double value = parts.get(i);
    if (domain.holds(value)) continue;
    parts.set(i, std::clamp(std::isnan(value) ? 0 : value, domain.low, domain.high));
    ++moved;
  }
  return moved;
}

}  // namespace opgauge
