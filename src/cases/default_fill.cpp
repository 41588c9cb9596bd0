#include "cases/default_fill.hpp"

#include <cmath>

#include "ops/op.hpp"

namespace opgauge {
namespace {

Fill reals_in(DType dtype, Domain domain) {
  if (info_of(dtype).kind == DTypeInfo::real && info_of(dtype).mantissa_bits == 0) {
    return {fills::UniformIntegers{ValueRange::reals(dtype, domain.low, domain.high)}};
  }
  return {fills::Uniform{domain.low, domain.high - domain.low}};
}

ValueRange integers_in(DType dtype, Domain domain) {
  const Tensor ends = Tensor::from_doubles(dtype, {2}, std::array{domain.low, domain.high});
  return ValueRange::integers(ends.get_integer(0), ends.get_integer(1));
}

}  // namespace

Domain drawn_part_of(Domain domain, Domain usual) {
  // Values beyond this would overflow in most ops.
  constexpr double farthest_drawn = 1e4;
  const bool is_low_far = domain.low < -farthest_drawn;
  const bool is_high_far = domain.high > farthest_drawn;
  Domain drawn = domain;
  if (is_low_far) drawn.low = std::min(usual.low, domain.high - std::max(1.0, -domain.high));
  if (is_high_far) drawn.high = std::max(usual.high, domain.low + std::max(1.0, domain.low));
  return {std::max(drawn.low, domain.low), std::min(drawn.high, domain.high)};
}

Fill default_fill(const Problem& problem, std::size_t slot, const Layout& layout,
                  std::optional<Domain> domain) {
  const DType dtype = layout.dtype;
  const OperandSchema schema =
      schema_of_value(problem, static_cast<int>(slot)).value_or(OperandSchema{});
  if (domain && domain->low == domain->high) {
    return {fills::Cycle{Tensor::from_doubles(dtype, {1}, std::array{domain->low})}};
  }
  if (is_inexact(dtype)) {
    const Domain usual = schema.domain.value_or(usual_values_of(dtype));
    return reals_in(dtype, domain ? drawn_part_of(*domain, usual) : usual);
  }
  if (domain) return {fills::UniformIntegers{integers_in(dtype, *domain)}};

  // Small enough for sums and products. Keys get about as many values as elements, and an op whose
  // values opgauge does not know gets ones that serve as divisors and as indices.
  std::int64_t count = size_of(dtype) == 1 ? 15 : 101;
  if (schema.role == Role::key && problem.nodes.size() == 1) {
    count = std::max(element_count(layout.shape), 2L);
  }
  const ValueRange whole = ValueRange::whole(dtype);
  if (static_cast<std::uint64_t>(count) > whole.last() || is_sub_byte(dtype)) {
    return {fills::UniformIntegers{whole}};
  }
  if (!has(problem, Facet::draws)) return {fills::UniformIntegers{ValueRange::integers(1, 7)}};
  const std::int64_t low = is_signed_integer(dtype) ? -count / 2 : 0;
  return {fills::UniformIntegers{ValueRange::integers(low, low + count - 1)}};
}

}  // namespace opgauge
