#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "cases/default_fill.hpp"
#include "cases/draft.hpp"
#include "cases/inference.hpp"
#include "cases/mutation.hpp"
#include "core/random.hpp"
#include "core/sparse_layout.hpp"
#include "ops/graph.hpp"

namespace opgauge {
namespace {

constexpr std::int64_t most_input_elements = 1 << 17;
constexpr std::int64_t long_extent = 65539;  // past a 16-bit index, and a CUDA grid's y and z
constexpr double most_flops = 1 << 28;

class Mutation {
 public:
  // `donor` is another case of the same op.
  Mutation(const Case& model, const Case& donor, std::uint64_t seed)
      : draft_(model, Tensors(model.problem.inputs.size())), seed_(seed) {
    if (one_in(2)) borrow_attributes(donor.problem);
    if (one_in(8)) lengthen_one_extent();
  }

  std::optional<Case> make(const std::string& name) {
    for (Node& node : draft_.problem.nodes) change_attributes(node);
    const Operands& inputs = draft_.problem.inputs;
    const DType old_dtype = !inputs.empty() && inputs[0] ? inputs[0]->layout.dtype : DType::float32;
    const DType new_dtype = one_in(2) ? other_dtype() : old_dtype;
    for (std::size_t slot = 0; slot < draft_.values.size(); ++slot) {
      auto& input = draft_.problem.inputs[slot];
      if (!input) continue;
      if (input->constant) {
        draft_.set_input(slot, changed_constant(*input->constant));
        continue;
      }
      const Shape shape = changed_shape(input->layout.shape);
      if (!is_small(shape)) return {};
      const DType dtype = input->layout.dtype == old_dtype ? new_dtype : input->layout.dtype;
      input->layout.dtype = dtype;  // which its role depends on
      const auto schema = schema_of_value(draft_.problem, static_cast<int>(slot));
      OperandSchema limits = schema.value_or(OperandSchema{});
      const auto domain = draft_.domains[slot];
      if (domain) limits.domain = drawn_part_of(*domain, limits.domain.value_or(Domain{-1, 1}));
      draft_.set_input(slot, values_for(dtype, shape, limits));
      input->layout.strides =
          one_in(3) ? awkward_strides(input->layout, !draft_.problem.is_aliased(slot)) : Shape{};
    }
    if (!draw_bounded_inputs()) return {};
    std::optional<Case> made = draft_.finish(name);
    if (made && work_of(made->problem, draft_.values, {}).flops > most_flops) return {};
    for (std::size_t slot = 0; made && slot < made->problem.outputs.size(); ++slot) {
      auto& output = made->problem.outputs[slot];
      if (!output || !output->layout.is_known() || output->alias) continue;
      output->layout.strides = one_in(5) ? awkward_strides(output->layout, false) : Shape{};
    }
    return made;
  }

 private:
  std::uint64_t bits() { return random_bits(seed_, drawn_++); }
  std::int64_t below(std::size_t limit) { return static_cast<std::int64_t>(bits() % limit); }
  bool one_in(std::size_t chances) { return below(chances) == 0; }

  DType other_dtype() {
    if (one_in(3)) return one_in(2) ? DType::float16 : DType::bfloat16;
    return basic_dtypes.at(below(basic_dtypes.size()));
  }

  // False if the op's rules refuse the new shapes.
  bool draw_bounded_inputs() {
    for (std::size_t slot = 0; slot < draft_.values.size(); ++slot) {
      if (!draft_.values[slot] || draft_.domains[slot]) continue;
      try {
        const auto range = integer_range(draft_.problem, static_cast<int>(slot));
        const Tensor& old = draft_.values[slot].value();
        if (range)
          draft_.set_input(
              slot, values_for(old.dtype(), old.shape(), {.domain = range, .finite_only = true}));
      } catch (const Error&) {
        return false;
      }
    }
    return true;
  }

  // Attributes that the written cases try one at a time then meet.
  void borrow_attributes(const Problem& donor) {
    std::vector<Node>& nodes = draft_.problem.nodes;
    for (std::size_t i = 0; i < std::min(nodes.size(), donor.nodes.size()); ++i) {
      for (const auto& attribute : donor.nodes[i].attributes) {
        if (nodes[i].opset == donor.nodes[i].opset && !one_in(4))
          nodes[i].attributes.insert(attribute);
      }
    }
  }

  // The others shrink to make room for it.
  void lengthen_one_extent() {
    for (const auto& input : draft_.problem.inputs) {
      if (!input || input->constant) continue;
      for (const std::int64_t extent : input->layout.shape) {
        extents_[extent] = std::min(extent, 1 + below(3));
      }
    }
    if (extents_.empty()) return;
    std::next(extents_.begin(), below(extents_.size()))->second = long_extent;
    most_elements_ = 7 * long_extent;
  }

  bool is_small(const Shape& shape) const {
    double count = 1;
    for (const auto extent : shape) count *= std::max(1.0, static_cast<double>(extent));
    return count <= static_cast<double>(most_elements_);
  }

  // Equal extents stay equal, which keeps most of an op's rules.
  Shape changed_shape(Shape shape) {
    for (std::int64_t& extent : shape) {
      const auto [entry, is_new] = extents_.emplace(extent, extent);
      if (is_new && extent != 1 && !one_in(3)) {
        entry->second = awkward_extents.at(below(awkward_extents.size()));
      }
      extent = one_in(12) ? 1 : entry->second;
    }
    return shape;
  }

  Tensor changed_constant(const Tensor& constant) {
    if (!is_integer(constant.dtype())) return constant;
    Shape numbers = constant.to_integers();
    for (std::int64_t& number : numbers) {
      if (extents_.contains(number)) number = extents_[number];
      if (one_in(4)) number = below(13) - 4;
    }
    return Tensor::from_integers(constant.dtype(), constant.shape(), numbers);
  }

  void change_attributes(Node& node) {
    for (auto& [name, value] : node.attributes) {
      if (auto* number = std::get_if<std::int64_t>(&value); number != nullptr && one_in(3)) {
        if (name == "axis") {
          *number = below(8) - 4;
        } else if (*number == 0 || *number == 1) {
          *number = 1 - *number;
        }
      } else if (auto* real = std::get_if<double>(&value); real != nullptr && one_in(3)) {
        const bool is_an_epsilon = *real > 0 && *real < 1e-3;
        if (is_an_epsilon) *real = 1e-12;  // which is zero in float16
      } else if (auto* list = std::get_if<Shape>(&value); list && !list->empty() && one_in(3)) {
        std::int64_t& item = list->at(below(list->size()));
        if (one_in(2)) {
          std::swap(item, list->front());
        } else {
          item = below(4);
        }
      }
    }
  }

  Shape awkward_strides(const Layout& layout, bool is_input) {
    if (one_in(8)) return far_strides(layout);
    return one_in(3) ? padded_strides(layout.shape) : shuffled_strides(layout.shape, is_input);
  }

  // A view of a larger row-major tensor.
  Shape padded_strides(const Shape& shape) {
    Shape strides(shape.size());
    std::int64_t step = one_in(3) ? 2 : 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      strides[axis] = step;
      step *= shape[axis] + 1 + below(4);
    }
    return strides;
  }

  // One axis ends past element 2^31, if that costs little memory.
  Shape far_strides(Layout layout) {
    if (layout.shape.empty()) return {};
    const std::size_t axis = one_in(2) ? 0 : below(layout.shape.size());
    if (layout.shape[axis] < 2 || layout.shape[axis] > 65) return {};
    layout.strides = dense_strides(layout.shape);
    layout.strides[axis] = (1LL << 31) / (layout.shape[axis] - 1) + 1 + below(64);
    return islands_of(layout).empty() ? Shape{} : layout.strides;
  }

  // Axes in any order, with gaps; an input's may also run backward or stand still.
  Shape shuffled_strides(const Shape& shape, bool is_input) {
    std::vector<std::size_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (!order.empty()) std::swap(order.front(), order.at(below(order.size())));
    Shape strides(shape.size());
    std::int64_t step = one_in(4) ? 2 : 1;
    for (const std::size_t axis : order) {
      strides[axis] = !is_input || !one_in(4) ? step : one_in(2) ? -step : 0;
      step = step * std::max<std::int64_t>(shape[axis], 1) + (one_in(3) ? 3 : 0);
    }
    return strides;
  }

  Tensor values_for(DType dtype, const Shape& shape, const OperandSchema& schema) {
    constexpr std::array<double, 6> special = {0.0, -0.0, INFINITY, -INFINITY, NAN, 1e-40};
    Tensor values(dtype, shape);
    const bool has_specials = schema.role < Role::bounded && one_in(4) && !schema.finite_only;
    const auto [low, high] = schema.domain.value_or(Domain{-1, 1});
    const std::size_t levels = one_in(2) ? 2 + below(6) : 1 << 20;
    for (std::int64_t i = 0; i < values.size(); ++i) {
      const double unit = static_cast<double>(below(levels)) / static_cast<double>(levels - 1);
      if (has_specials && one_in(8)) {
        values.set(i, special.at(below(special.size())));
      } else if (dtype == DType::boolean) {
        values.set(i, std::round(unit));
      } else {
        const double scale = is_inexact(dtype) || schema.domain ? 1 : 100;
        values.set(i, scale * (low + (high - low) * unit));
      }
    }
    return values;
  }

  Draft draft_;
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
  std::int64_t most_elements_ = most_input_elements;
  std::map<std::int64_t, std::int64_t> extents_;
};

}  // namespace

std::vector<Case> random_cases(const std::vector<Case>& models, std::size_t count,
                               std::uint64_t seed) {
  std::map<std::string, std::vector<const Case*>> by_op;
  for (const Case& model : models) {
    const bool sound = model.invalid_reason.empty() && model.skip_reason.empty();
    // New values of its own making would not agree with each other as derived ones do.
    const bool can_change =
        model.source || (has(model.problem, Facet::shapes) && model.derivation.nodes.empty());
    if (sound && !model.expect_error && can_change) by_op[model.op].push_back(&model);
  }
  std::vector<Case> cases;
  constexpr int most_attempts = 1000;
  std::uint64_t drawn = 0;
  while (cases.size() < count && !by_op.empty()) {
    for (auto op = by_op.begin(); op != by_op.end() && cases.size() < count;) {
      std::optional<Case> made;
      for (int attempt = 0; attempt < most_attempts && !made; ++attempt) {
        const Case& model = *op->second[random_bits(seed, drawn++) % op->second.size()];
        const Case& donor = *op->second[random_bits(seed, drawn++) % op->second.size()];
        const std::string name = fmt::format("fuzz-{}", cases.size());
        const std::uint64_t stream = random_bits(seed, drawn++);
        // A case whose other extents are large needs more room than the first attempts give.
        made = model.source
                   ? with_random_dims(model, name, stream, most_input_elements << (attempt / 100))
                   : Mutation(model, donor, stream).make(name);
      }
      if (made) cases.push_back(std::move(*made));
      op = made ? std::next(op) : by_op.erase(op);
    }
  }
  return cases;
}

}  // namespace opgauge
