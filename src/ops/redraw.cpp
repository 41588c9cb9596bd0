// Other values for a problem's inputs.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "ops/values.hpp"

namespace opgauge {
namespace {

constexpr std::int64_t redraw_grain = 1 << 15;

// The strictest role in which any node takes the input.
Role role_of_input(const Problem& problem, const Tensors& inputs, int number) {
  Role role = Role::data;
  for (const Node& node : problem.nodes) {
    const OpSchema* schema = find_schema(node.op);
    for (std::size_t slot = 0; slot < node.inputs.size(); ++slot) {
      if (node.inputs[slot] != number) continue;
      if (schema != nullptr) {
        role = std::max(role, schema->inputs.at(slot).role);
        continue;
      }
      // Of an unknown op, only a leading floating-point tensor is surely no shape, index or scale.
      const Tensor& input = inputs[number].value();
      if (slot > 0 || !is_floating(input.dtype()) || input.shape().empty()) return Role::shape;
    }
  }
  return role;
}

// The old values, moved round and each a little nearer to zero. That keeps their distribution and
// their domain without knowing either. NaN and infinities stay in place.
Tensor like_values(const Tensor& old, std::uint64_t seed) {
  Tensor fresh = old.clone();
  const auto turn = static_cast<std::int64_t>(mix_bits(seed) % old.size());
  parallel_ranges(old.size(), redraw_grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const std::int64_t source = i + turn - (i + turn < old.size() ? 0 : old.size());
      if (!is_floating(old.dtype())) {
        fresh.set_integer(i, old.get_integer(source) ^ (random_bits(seed, i) & 1));
      } else if (const double here = old.get(i); std::isfinite(here)) {
        const double there = old.get(source);
        fresh.set(i, (std::isfinite(there) ? there : here) * (1 - random_unit(seed, i) / 8));
      }
    }
  });
  return fresh;
}

// Values that use every bit of their type, whatever the case's own look like.
Tensor full_width_values(const Tensor& old, Role role, std::uint64_t seed) {
  Tensor fresh = Tensor::uninitialized(old.dtype(), old.shape());
  // Small weights stay small, so that sums of 16-bit values do not overflow.
  double scale = 0x1p-6;
  for (std::int64_t i = 0; i < std::min<std::int64_t>(old.size(), 4096); ++i) {
    scale = std::min(1.0, std::fmax(scale, std::abs(old.get(i))));
  }
  parallel_ranges(old.size(), redraw_grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      if (is_floating(old.dtype())) {
        const double unit = random_unit(seed, i);
        fresh.set(i, role == Role::variance ? 0.5 + unit : scale * (2 * unit - 1));
      } else {
        const std::uint64_t bits = random_bits(seed, i);
        fresh.set_integer(i, old.dtype() == DType::boolean ? bits & 1 : bits);
      }
    }
  });
  return fresh;
}

std::optional<Tensors> redraw_inputs(const Problem& problem, const Tensors& inputs,
                                     std::uint64_t seed, bool probing) {
  const bool known = is_known(problem);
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
    const Role role = role_of_input(problem, inputs, number);
    if (role != Role::data && role != Role::variance) continue;
    const std::uint64_t stream = random_bits(seed, number);
    const Tensor values =
        probing && known ? full_width_values(*old, role, stream) : like_values(*old, stream);
    changed = changed || std::memcmp(values.data(), old->data(), old->bytes()) != 0;
    fresh[number] = values;
  }
  return changed ? std::optional(fresh) : std::nullopt;
}

}  // namespace

std::optional<Tensors> redraw_same_work(const Problem& problem, const Tensors& inputs,
                                        std::uint64_t seed) {
  return redraw_inputs(problem, inputs, seed, false);
}

std::optional<Tensors> redraw_probing(const Problem& problem, const Tensors& inputs,
                                      std::uint64_t seed) {
  return redraw_inputs(problem, inputs, seed, true);
}

}  // namespace opgauge
