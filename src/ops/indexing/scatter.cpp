// Scatter, ScatterElements, ScatterND and TensorScatter. Where plain updates
// share a place ONNX names no winner, so any value between them passes.
#include "ops/indexing/scatter.hpp"

#include <cmath>

#include "core/error.hpp"
#include "ops/cast/cast.hpp"
#include "ops/exact.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

enum class Merge { none, add, mul, max, min };

Merge merge_of(const Node& node) {
  return static_cast<Merge>(
      choice_attribute(node, "reduction", {"none", "add", "mul", "max", "min"}));
}

// Calls body(index in the data, index in the updates), in the order of the updates.
template <class Body>
void for_each_update(const Runs& runs, const Body& body) {
  for (std::int64_t run = 0; run < std::ssize(runs.starts); ++run) {
    for (std::int64_t i = 0; i < runs.length; ++i)
      body(runs.starts[run] + i, run * runs.length + i);
  }
}

long double merged(Merge merge, long double old, long double update) {
  if (merge == Merge::add) return old + update;
  if (merge == Merge::mul) return old * update;
  if (std::isnan(old) || std::isnan(update)) return NAN;
  return merge == Merge::max ? std::max(old, update) : std::min(old, update);
}

Tensor scatter_merging(Merge merge, const Tensor& data, const Runs& runs, const Tensor& updates) {
  if (merge == Merge::none) return scatter_runs(data, runs, updates);
  Tensor y = data.converted(is_floating(data.dtype()) ? DType::float64 : data.dtype()).clone();
  for_each_update(runs, [&](std::int64_t to, std::int64_t from) {
    if (merge == Merge::mul && !is_floating(y.dtype())) {
      y.set_integer(to, static_cast<std::uint64_t>(y.get_integer(to)) * updates.get_integer(from));
    } else if (merge == Merge::add && !is_floating(y.dtype())) {
      y.set_integer(to, static_cast<std::int64_t>(whole_value(y, to) + whole_value(updates, from)));
    } else {
      set_exactly(y, to, merged(merge, exact_value(y, to), exact_value(updates, from)));
    }
  });
  return y;
}

// Atomics store the running value after each update, in any order.
Tensor merging_errors(const Call& call, Merge merge, const Runs& runs, const Tensor& y) {
  const bool multiplies = merge == Merge::mul;
  const Arithmetic arithmetic = call.on(y.dtype());
  std::vector<double> counts(y.size());
  std::vector<double> reaches(y.size());  // the most that a running value can be
  Tensor errors(DType::float64, y.shape());
  for (std::int64_t i = 0; i < y.size(); ++i) {
    reaches[i] = std::abs(call.input(0).get(i));
    errors.set(i, call.error_at(0, i));
  }
  for_each_update(runs, [&](std::int64_t to, std::int64_t from) {
    const double size = std::abs(call.input(2).get(from));
    const double inherited = call.error_at(2, from);
    ++counts[to];
    if (multiplies) {
      const double flushed = underflow_of(arithmetic);
      errors.set(to, errors.get(to) * std::max(size, 1.0) + reaches[to] * inherited + flushed);
      reaches[to] *= std::max(size, 1.0);
    } else {
      errors.set(to, errors.get(to) + inherited);
      reaches[to] += size;
    }
  });
  const double stored = storage_roundoff(arithmetic);
  for (std::int64_t i = 0; i < y.size(); ++i) {
    if (counts[i] == 0) continue;
    const double size = multiplies ? std::abs(y.get(i)) : reaches[i];
    const double roundings = multiplies || arithmetic.strain == Strain::coherent
                                 ? counts[i]
                                 : std::min(counts[i], 2 * std::sqrt(counts[i]));
    errors.set(i, errors.get(i) + (roundings + 1) * stored * size);
  }
  return errors;
}

Tensors scatter_budget(const Addressing& addressing, const Call& call, const Tensors& outputs) {
  const Merge merge = merge_of(call.node);
  const Tensor& y = outputs[0].value();
  if (is_complex(y.dtype())) return {};
  const Runs runs = addressing.runs(call);
  if (merge == Merge::add || merge == Merge::mul) {
    if (!is_floating(y.dtype())) return {};
    return {unless_all_zero(merging_errors(call, merge, runs, y))};
  }
  Tensor errors = merge == Merge::none ? room_between_updates(runs, call.input(2), y)
                                       : Tensor(DType::float64, y.shape());
  for (std::int64_t i = 0; call.input_errors[0] && i < y.size(); ++i) {
    errors.set(i, errors.get(i) + call.error_at(0, i));
  }
  for_each_update(runs, [&](std::int64_t to, std::int64_t from) {
    errors.set(to, errors.get(to) + call.error_at(2, from));
  });
  return {unless_all_zero(errors)};
}

Definition scattering(std::string_view op, const Addressing& addressing) {
  return {.schema = onnx_op(op, {finite_operand("data"), with_role("indices", Role::bounded),
                                 finite_operand("updates")}),
          .infer =
              [addressing](const Node& node, const Operands& inputs) {
                require_same_dtype(inputs, {0, 2});
                require_shape(inputs, 2, addressing.shape(node, inputs));
                if (merge_of(node) != Merge::none && is_complex(layout_at(inputs, 0).dtype)) {
                  require_numeric(inputs);
                }
                return std::vector{layout_at(inputs, 0)};
              },
          .evaluate = [addressing](const Call& call) -> Tensors {
            return {scatter_merging(merge_of(call.node), call.input(0), addressing.runs(call),
                                    call.input(2))};
          },
          .match = Match::value,
          .budget = std::bind_front(scatter_budget, addressing),
          .leaves_room = true,
          .updates_a_part = true,
          .integer_range = addressing.index_range};
}

std::size_t sequence_axis(const Node& node, const Operands& inputs) {
  const std::size_t axis =
      resolve_axis(integer_attribute(node, "axis"), layout_at(inputs, 0).shape.size());
  if (axis == 0) fail("the axis cannot be the batch's");
  return axis;
}

bool is_circular(const Node& node) {
  return choice_attribute(node, "mode", {"linear", "circular"}) == 1;
}

std::vector<Layout> infer_tensor_scatter(const Node& node, const Operands& inputs) {
  const std::size_t axis = sequence_axis(node, inputs);
  Shape update = layout_at(inputs, 0).shape;
  require_same_dtype(inputs, {0, 1});
  require_rank(inputs, 1, update.size(), update.size());
  update[axis] = std::min(update[axis], layout_at(inputs, 1).shape[axis]);
  require_shape(inputs, 1, update);
  require_integers(inputs, {2});
  require_shape(inputs, 2, {update[0]});
  is_circular(node);
  return {layout_at(inputs, 0)};
}

Tensors evaluate_tensor_scatter(const Call& call) {
  const std::size_t axis = sequence_axis(call.node, call.operands);
  const auto [outer, steps, inner] = split_at(call.input(1).shape(), axis, axis + 1);
  const std::int64_t room = call.input(0).shape()[axis];
  const bool wraps = is_circular(call.node);
  Runs runs{.length = inner};
  for (std::int64_t row = 0; row < outer * steps; ++row) {
    const std::int64_t batch = row / steps / (outer / call.input(1).shape()[0]);
    const std::int64_t first = call.has(2) ? call.input(2).get_integer(batch) : 0;
    if (first < 0 || (!wraps && first > room - steps)) {
      fail("{} steps from index {} do not fit into a cache of {}", steps, first, room);
    }
    runs.starts.push_back((row / steps * room + (first % room + row % steps) % room) * inner);
  }
  return {scatter_runs(call.input(0), runs, call.input(1))};
}

Definition tensor_scatter_definition() {
  Definition definition =
      moving(onnx_op("TensorScatter", {with_role("write_indices", Role::bounded)}),
             infer_tensor_scatter, evaluate_tensor_scatter);
  definition.updates_a_part = true;
  definition.integer_range = [](const Node& node, const Operands& inputs, std::size_t) {
    const std::size_t axis = sequence_axis(node, inputs);
    const auto room = static_cast<double>(layout_at(inputs, 0).shape[axis]);
    const auto steps = static_cast<double>(layout_at(inputs, 1).shape[axis]);
    return Domain{0, is_circular(node) ? 2 * room : room - steps};
  };
  return definition;
}

}  // namespace

Tensor scatter_runs(const Tensor& data, const Runs& runs, const Tensor& updates) {
  Tensor y = data.clone();
  for (std::int64_t run = 0; run < std::ssize(runs.starts); ++run) {
    copy_elements(y, runs.starts[run], updates, run * runs.length, runs.length);
  }
  return y;
}

Tensor room_between_updates(const Runs& runs, const Tensor& updates, const Tensor& result) {
  Tensor room(DType::float64, result.shape());
  for_each_update(runs, [&](std::int64_t to, std::int64_t from) {
    if (exact_value(updates, from) == exact_value(result, to)) return;
    const double distance = std::abs(updates.get(from) - result.get(to));
    room.set(to, std::fmax(room.get(to),
                           is_floating(result.dtype()) ? distance : std::max(distance, 1.0)));
  });
  return room;
}

Definitions scatter_ops() {
  return {scattering("Scatter", by_elements()), scattering("ScatterElements", by_elements()),
          scattering("ScatterND", by_tuples()), tensor_scatter_definition()};
}

}  // namespace opgauge
