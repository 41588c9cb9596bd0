// Other values for a problem's inputs.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "core/blocks.hpp"
#include "core/random.hpp"
#include "ops/tabulate.hpp"
#include "ops/values.hpp"

namespace opgauge {
namespace {

// Of an op whose values are unknown, only weights and a leading floating-point tensor are surely no
// shape, index or setting.
bool may_vary(const Problem& problem, int number) {
  if (role_of(problem, number) >= Role::bounded) return false;
  const Operand& input = problem.inputs[number].value();
  const bool is_real_tensor = is_inexact(input.layout.dtype) && !input.layout.shape.empty();
  if (input.is_weight || (is_real_tensor && problem.is_aliased(number))) return true;
  return std::ranges::all_of(problem.nodes, [&](const Node& node) {
    const auto uses = std::ranges::count(node.inputs, number);
    const Definition* definition = find_definition(node.op);
    return uses == 0 || (definition != nullptr && definition->has(Facet::draws)) ||
           (is_real_tensor && uses == 1 && node.inputs[0] == number);
  });
}

// The old values, moved round and each a little nearer to zero. That keeps their distribution and
// their domain without knowing either. NaN and infinities stay in place. Integers may be
// indices, unless `flips_bits`.
Tensor like_values(const Tensor& whole, std::uint64_t seed, bool flips_bits) {
  Tensor result = Tensor::uninitialized(whole.dtype(), whole.shape());
  Tensor fresh = result.parts();
  const Tensor old = whole.parts();
  const auto turn = static_cast<std::int64_t>(mix_bits(seed) % old.size());
  const auto source_of = [turn, size = old.size()](std::int64_t i) {
    return i + turn - (i + turn < size ? 0 : size);
  };
  if (!is_floating(old.dtype())) {
    fill_with_words(fresh, by_index([&](std::int64_t i) {
                      return old.get_integer(source_of(i)) ^
                             (flips_bits ? random_bits(seed, i) & 1 : 0);
                    }));
    return result;
  }
  std::atomic<bool> has_others = false;
  fill_with_reals(fresh, [&, seed](std::int64_t first, std::span<double> block) {
    std::array<double, most_in_a_block> moved;
    const std::int64_t before_wrap = std::min(std::ssize(block), old.size() - source_of(first));
    read_reals(old, first, block);
    read_reals(old, source_of(first), std::span(moved).first(before_wrap));
    read_reals(old, 0, std::span(moved).subspan(before_wrap, block.size() - before_wrap));
    for (std::size_t i = 0; i < block.size(); ++i) {
      if (!std::isfinite(block[i])) has_others = true;
      const double value = std::isfinite(moved[i]) ? moved[i] : block[i];
      block[i] = value * (1 - random_unit(seed, first + i) / 8);
    }
  });
  for (std::int64_t i = 0; has_others && i < old.size(); ++i) {
    if (!std::isfinite(old.get(i))) copy_elements(fresh, i, old, i);
  }
  return result;
}

// Values that use every bit of their type, whatever the case's own look like.
Tensor full_width_values(const Tensor& whole, std::optional<Domain> domain, std::uint64_t seed) {
  Tensor result = Tensor::uninitialized(whole.dtype(), whole.shape());
  Tensor fresh = result.parts();
  const Tensor old = whole.parts();
  // Small weights stay small, so that sums of 16-bit values do not overflow.
  double scale = 0x1p-6;
  for (std::int64_t i = 0; i < std::min<std::int64_t>(old.size(), 4096); ++i) {
    scale = std::min(1.0, std::fmax(scale, std::abs(old.get(i))));
  }
  if (!domain)
    domain = is_narrow_float(old.dtype()) ? usual_values_of(old.dtype()) : Domain{-scale, scale};
  if (is_floating(old.dtype())) {
    fill_with_reals(fresh, by_index([seed, range = *domain](std::int64_t i) {
                      return range.low + (range.high - range.low) * random_unit(seed, i);
                    }));
  } else {
    const std::uint64_t mask = old.dtype() == DType::boolean ? 1 : ~0ULL;
    fill_with_words(fresh, by_index([=](std::int64_t i) { return random_bits(seed, i) & mask; }));
  }
  return result;
}

std::optional<Tensors> redraw_inputs(const Problem& problem, const Tensors& inputs,
                                     std::uint64_t seed, bool probing) {
  const bool knows_values = has(problem, Facet::draws);
  Tensors fresh = inputs;
  for (const Node& node : problem.nodes) {
    const Definition* definition = find_definition(node.op);
    if (definition == nullptr) continue;
    const auto own = probing ? definition->redraw_probing : definition->redraw_same_work;
    if (own == nullptr) continue;
    // Behind other nodes, nothing tells what new values would do to the work and the shapes.
    if (problem.nodes.size() > 1) {
      if (probing) break;
      return std::nullopt;
    }
    fresh[0] = own({node, problem.inputs, inputs, {}}, seed);
    return fresh[0] ? std::optional(fresh) : std::nullopt;
  }
  bool changed = false;
  for (int number = 0; number < std::ssize(inputs); ++number) {
    const auto& old = inputs[number];
    if (!old || old->size() == 0) continue;
    if (!may_vary(problem, number)) continue;
    const std::uint64_t stream = random_bits(seed, number);
    const auto schema = schema_of_value(problem, number);
    Tensor values = probing && knows_values ? full_width_values(*old, schema.value().domain, stream)
                                            : like_values(*old, stream, schema.has_value());
    if (schema && schema->limits && is_floating(old->dtype())) {
      clamp_values(values, fitted_to(old->dtype(), *schema->limits));
    }
    // An empty cache or accumulator would hide a kernel that clears it. Positive values suit most.
    const bool is_state = problem.is_aliased(number) || problem.inputs[number]->is_weight;
    if (is_state && is_inexact(old->dtype()) &&
        std::memcmp(values.data(), old->data(), old->bytes()) == 0) {
      values = full_width_values(*old, Domain{0.5, 1}, stream);
    }
    changed = changed || std::memcmp(values.data(), old->data(), old->bytes()) != 0;
    fresh[number] = values;
  }
  return changed ? std::optional(fresh) : std::nullopt;
}

}  // namespace

Tensor similar_values(const Tensor& values, std::uint64_t seed) {
  return values.size() == 0 ? values : like_values(values, seed, false);
}

std::optional<Tensors> redraw_same_work(const Problem& problem, const Tensors& inputs,
                                        std::uint64_t seed) {
  return redraw_inputs(problem, inputs, seed, false);
}

std::optional<Tensors> redraw_probing(const Problem& problem, const Tensors& inputs,
                                      std::uint64_t seed) {
  return redraw_inputs(problem, inputs, seed, true);
}

}  // namespace opgauge
