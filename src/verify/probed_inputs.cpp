#include "verify/probed_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/op.hpp"

namespace opgauge {
namespace {

using Kind = ProbedInput::Kind;

constexpr std::int64_t most_settings = 4;

template <class Predicate>
bool all_values(const Tensor& whole, const Predicate& holds) {
  const Tensor parts = whole.parts();
  for (std::int64_t i = 0; i < parts.size(); ++i) {
    if (!holds(parts.get(i))) return false;
  }
  return true;
}

bool is_ascending(const Tensor& values) {
  double previous = -INFINITY;
  return all_values(values, [&](double value) { return std::exchange(previous, value) <= value; });
}

// Zeros beside one other value that is 1 or far below zero.
bool looks_like_mask(const Tensor& values) {
  std::optional<double> other;
  const bool has_two_values = all_values(values, [&](double value) {
    return value == 0 || std::exchange(other, value).value_or(value) == value;
  });
  const bool has_zero = !all_values(values, [](double value) { return value != 0; });
  return has_two_values && has_zero && other && (*other == 1 || *other <= -1e4);
}

// All that the choice of a kind looks at.
struct Facts {
  const Operand& operand;
  const Fill& fill;
  const Tensor& values;
  std::optional<OperandSchema> schema;
  bool is_leading;
  std::int64_t largest_size;
  bool has_reals;
};

std::optional<Kind> kind_of_real(const Facts& facts) {
  if (facts.schema) return Kind::real;
  const Tensor& values = facts.values;
  if (!facts.is_leading && values.size() <= most_settings && values.size() < facts.largest_size) {
    return facts.fill.is_random() ? std::nullopt : std::optional(Kind::setting);
  }
  if (facts.is_leading || facts.fill.is_random()) return Kind::real;
  // A kernel may know a stored mask's pattern, and positions that count up.
  const bool counts = all_values(values, [](double value) { return value == std::floor(value); }) &&
                      values.get(0) != values.get(values.size() - 1) && is_ascending(values);
  return counts || looks_like_mask(values) ? std::nullopt : std::optional(Kind::real);
}

// The ends of the range that the case draws integers from, if it names one.
std::optional<Domain> bounds_of(const Fill& fill, DType dtype) {
  const auto* uniform = std::get_if<fills::UniformIntegers>(&fill.recipe);
  if (uniform == nullptr || fill.is_default || !is_integer(dtype)) return std::nullopt;
  Tensor ends(dtype, {2});
  ends.set_integer(0, static_cast<std::int64_t>(uniform->range.bits(0)));
  ends.set_integer(1, static_cast<std::int64_t>(uniform->range.bits(uniform->range.last())));
  const Domain bounds{ends.get(0), ends.get(1)};
  // A double might round a larger bound outward.
  return std::max(-bounds.low, bounds.high) < 0x1p53 ? std::optional(bounds) : std::nullopt;
}

std::optional<Kind> kind_of_integer(const Facts& facts) {
  const Tensor& values = facts.values;
  if (values.dtype() == DType::boolean) {
    return facts.fill.is_random() && !facts.schema ? std::optional(Kind::mask) : std::nullopt;
  }
  if (bounds_of(facts.fill, values.dtype())) return Kind::integer;
  if (facts.schema) return facts.fill.is_default ? std::optional(Kind::integer) : std::nullopt;
  if (facts.fill.domain && facts.fill.is_random()) return Kind::integer;
  if (values.size() <= most_settings && values.size() < facts.largest_size) return std::nullopt;
  if (!facts.fill.is_default) {
    return facts.fill.is_random() ? std::nullopt : std::optional(Kind::stored_integer);
  }
  // Wide integers beside larger real data are lengths or indices far more often than data.
  const bool may_index =
      size_of(values.dtype()) >= 4 && facts.has_reals && values.size() < facts.largest_size;
  return may_index ? std::nullopt : std::optional(Kind::integer);
}

std::optional<Kind> kind_of(const Facts& facts) {
  const Role role = facts.schema ? facts.schema->role : Role::data;
  const DType dtype = facts.values.dtype();
  if (role == Role::key) return dtype == DType::boolean ? std::nullopt : std::optional(Kind::key);
  if (role == Role::mask && !is_integer(dtype)) return Kind::mask;
  if (role == Role::bounded && bounds_of(facts.fill, dtype)) return Kind::integer;
  if (role != Role::data) return std::nullopt;
  return is_inexact(dtype) ? kind_of_real(facts) : kind_of_integer(facts);
}

Domain domain_of(const Facts& facts, std::optional<Precision> precision) {
  const DType dtype = part_of(facts.values.dtype());
  const bool is_key = facts.schema && facts.schema->role == Role::key;
  if (const auto bounds = bounds_of(facts.fill, dtype); bounds && !is_key) {
    const Domain limits = facts.fill.domain.value_or(*bounds);
    return {std::max(bounds->low, limits.low), std::min(bounds->high, limits.high)};
  }
  if (facts.fill.domain) return *facts.fill.domain;
  Domain domain{lowest_of(dtype), largest_of(dtype)};
  if (!is_floating(dtype)) return domain;
  if (facts.schema && facts.schema->limits) domain = fitted_to(dtype, *facts.schema->limits);
  // A kernel that has declared float16 arithmetic may overflow where that does.
  if (precision == Precision::float16)
    domain = {std::max(domain.low, -16.0), std::min(domain.high, 16.0)};
  // A stated range that keeps away from zero does so for a reason, such as a division.
  const auto* uniform = std::get_if<fills::Uniform>(&facts.fill.recipe);
  if (uniform != nullptr && !facts.schema && !facts.fill.is_default && !facts.fill.inverse_square) {
    const auto [low, high] = std::minmax({uniform->offset, uniform->offset + uniform->scale});
    if (low > 0 && low < domain.high) domain.low = low;
    if (high < 0 && high > domain.low) domain.high = high;
  }
  // A scale, a variance or an optimiser's second moment.
  const bool is_positive =
      facts.schema ? facts.schema->domain && facts.schema->domain->low >= 0
                   : !facts.is_leading && !facts.fill.is_default &&
                         all_values(facts.values, [](double value) { return !(value < 0); });
  if (is_positive) domain.low = std::max(domain.low, 0.0);
  return domain;
}

// Wide indices refer to each other, as a block table does to its lengths. They stay valid only if
// all move together, and none holds running offsets.
void drop_entangled_indices(std::vector<ProbedInput>& inputs, const Tensors& own_values) {
  std::optional<std::int64_t> rows;
  bool are_entangled = false;
  for (const auto& values : own_values) {
    if (!values || !is_integer(values->dtype()) || size_of(values->dtype()) < 4) continue;
    if (values->size() < 2) continue;
    const std::int64_t extent = values->shape().front();
    are_entangled = are_entangled || std::exchange(rows, extent).value_or(extent) != extent ||
                    is_ascending(*values) || extent <= most_settings;
  }
  std::erase_if(inputs, [&](const ProbedInput& input) {
    return are_entangled && input.kind == Kind::stored_integer && size_of(input.own.dtype()) >= 4;
  });
}

}  // namespace

std::vector<ProbedInput> probed_inputs(const Case& the_case, const Tensors& own_values) {
  const Problem& problem = the_case.problem;
  const std::size_t count = problem.inputs.size() + the_case.derivation.sources.size();
  std::int64_t largest_size = 0;
  bool has_reals = false;
  for (std::size_t number = 0; number < count; ++number) {
    const auto& values = own_values[number];
    if (!values) continue;
    largest_size = std::max(largest_size, values->size());
    has_reals = has_reals || is_inexact(values->dtype());
  }

  std::vector<ProbedInput> inputs;
  bool is_leading = true;
  for (std::size_t number = 0; number < count; ++number) {
    const auto [operand, fill] = input_at(the_case, number);
    if (operand == nullptr || operand->constant || the_case.derivation.computes(number)) continue;
    const Tensor& values = own_values[number].value();
    if (values.size() == 0) continue;
    const Facts facts{*operand,
                      *fill,
                      values,
                      number < problem.inputs.size()
                          ? schema_of_value(problem, static_cast<int>(number))
                          : std::nullopt,
                      std::exchange(is_leading, false),
                      largest_size,
                      has_reals};
    const auto kind = kind_of(facts);
    if (!kind || (kind == Kind::mask && fill->domain)) continue;
    const Domain domain = domain_of(facts, problem.precision);
    const bool is_unbounded =
        fill->domain ? domain.low <= lowest_of(part_of(values.dtype())) : domain.low < 0;
    // None of ONNX's ops that have no reference here gives -inf the meaning of a mask.
    const bool is_finite_only =
        facts.schema ? facts.schema->finite_only : has(problem, Facet::schema);
    inputs.push_back({number, *kind, values, domain, operand->is_weight,
                      is_unbounded && is_basic(values.dtype()) && !is_finite_only,
                      facts.schema.has_value(), !fill->is_default || fill->domain.has_value()});
  }
  drop_entangled_indices(inputs, own_values);
  return inputs;
}

}  // namespace opgauge
