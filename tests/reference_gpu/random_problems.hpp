// Small random problems of each op that the GPU reference has, in odd layouts and dtypes.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/problem.hpp"
#include "core/random.hpp"
#include "ops/graph.hpp"
#include "ops/op.hpp"

namespace opgauge {

class RandomProblems {
 public:
  explicit RandomProblems(std::uint64_t seed) : seed_(seed) {}

  Problem elementwise() {
    const std::string op = pick<std::string>({"Abs", "Relu", "Add", "Mul"});
    const DType dtype = basic_dtypes.at(between(1, std::ssize(basic_dtypes) - 1));
    const Shape shape = extents(between(0, 5));
    Operands inputs = {operand(dtype, shrunk(shape))};
    if (op == "Add" || op == "Mul") inputs.push_back(operand(dtype, shrunk(shape)));
    return finish({"ai.onnx." + op}, inputs);
  }

  Problem batch_normalization() {
    const Shape shape = extents(between(2, 5));
    const DType parameters = real_dtype();
    Operands inputs = {operand(real_dtype(), shape)};
    for (int i = 0; i < 4; ++i) {
      inputs.push_back(operand(parameters, coin() ? Shape{shape[1]} : Shape{1, shape[1], 1, 1}));
    }
    return finish({"ai.onnx.BatchNormalization", 23, {{"epsilon", 1.25}}}, inputs);
  }

  Problem matmul() {
    const DType dtype = between(0, 3) == 0 ? pick({DType::int32, DType::uint64}) : real_dtype();
    const Shape batch = extents(between(0, 2));
    const std::int64_t terms = between(0, 9);
    const auto factor = [&](const Shape& matrix) {
      return operand(dtype, between(0, 3) == 0 ? Shape{terms} : joined(shrunk(batch), matrix));
    };
    return finish({"ai.onnx.MatMul"}, {factor({extent(), terms}), factor({terms, extent()})});
  }

  Problem conv() {
    const DType dtype = real_dtype();
    const std::int64_t groups = between(1, 3);
    const Shape filters = {groups * between(1, 2), between(1, 3)};
    Node node{"ai.onnx.Conv", 23, {{"group", groups}}};
    const Shape plane = add_window(node);
    return finish(node, {operand(dtype, joined({extent(), groups * filters[1]}, plane)),
                         operand(dtype, joined(filters, *node.attribute<Shape>("kernel_shape"))),
                         coin() ? operand(dtype, {filters[0]}) : std::nullopt});
  }

  Problem pool() {
    const bool averages = coin();
    Node node{averages ? "ai.onnx.AveragePool" : "ai.onnx.MaxPool"};
    node.attributes = {{"ceil_mode", between(0, 1)},
                       {averages ? "count_include_pad" : "storage_order", between(0, 1)}};
    const Shape plane = add_window(node);
    const DType dtype = averages || coin() ? real_dtype() : pick({DType::int8, DType::uint8});
    return finish(node, {operand(dtype, joined(extents(2), plane))});
  }

  Problem attention() {
    const DType dtype = real_dtype();
    const auto batch = between(1, 2), key_heads = between(1, 2), heads = key_heads * between(1, 3);
    const auto queries = extent(), fresh = between(1, 5), past = between(0, 3);
    const auto size = between(1, 4), value_size = between(1, 4);
    const bool packed = coin(), has_past = coin(), causal = coin();
    const auto keys = fresh + (has_past ? past : 0);
    const auto steps = [&](std::int64_t count, std::int64_t length, std::int64_t width) {
      return operand(
          dtype, packed ? Shape{batch, length, count * width} : Shape{batch, count, length, width});
    };
    Operands inputs = {steps(heads, queries, size), steps(key_heads, fresh, size),
                       steps(key_heads, fresh, value_size)};
    inputs.resize(7);
    if (coin()) {
      inputs[3] = operand(pick({DType::boolean, dtype}),
                          joined(shrunk({batch, heads, queries}), {between(1, keys)}));
    }
    if (has_past) {
      inputs[4] = operand(dtype, {batch, key_heads, past, size});
      inputs[5] = operand(dtype, {batch, key_heads, past, value_size});
    } else if (!causal && coin()) {
      inputs[6] = {"lengths",
                   {DType::int64, {batch}},
                   Tensor::from_integers(DType::int64, {batch}, numbers(batch, 0, keys))};
    }
    return finish({"ai.onnx.Attention",
                   24,
                   {{"q_num_heads", heads},
                    {"kv_num_heads", key_heads},
                    {"is_causal", std::int64_t{causal}},
                    {"softcap", pick({0.0, 0.5})},
                    {"qk_matmul_output_mode", between(0, 3)}}},
                  inputs);
  }

  // Conv, then Add of a value per channel, then Relu. The sum is an output too.
  Problem fused() {
    Problem problem = conv();
    const Layout sum = problem.outputs[0]->layout;
    problem.inputs.push_back(operand(sum.dtype, shrunk(sum.shape)));
    problem.outputs.push_back(Operand{"sum", {sum.dtype, sum.shape}});
    problem.nodes[0].outputs = {6};
    problem.nodes.push_back({"ai.onnx.Add", 23, {}, {6, 3}, {5}});
    problem.nodes.push_back({"ai.onnx.Relu", 23, {}, {5}, {4}});
    return problem;
  }

  // One draw in four has a few values that are not finite.
  Tensors values_for(const Problem& problem) {
    const bool wild = between(0, 3) == 0;
    Tensors tensors;
    for (const auto& input : problem.inputs) {
      tensors.push_back(input ? input->constant : std::nullopt);
      if (!input || input->constant) continue;
      Tensor values(input->layout.dtype, input->layout.shape);
      for (std::int64_t i = 0; i < values.size(); ++i) {
        if (values.dtype() == DType::boolean) {
          values.set_integer(i, coin());
        } else if (!is_floating(values.dtype())) {
          values.set_integer(i, static_cast<std::int64_t>(random_bits(seed_, draws_++)));
        } else if (wild && between(0, 30) == 0) {
          values.set(i, pick<double>({NAN, INFINITY, -INFINITY}));
        } else {
          values.set(i, 2 * random_unit(seed_, draws_++) - 1);
        }
      }
      tensors.back() = values;
    }
    return tensors;
  }

 private:
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_bits(seed_, draws_++) % (high - low + 1));
  }
  bool coin() { return between(0, 1) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  DType real_dtype() {
    return pick({DType::float16, DType::bfloat16, DType::float32, DType::float64});
  }

  Shape numbers(std::int64_t count, std::int64_t low, std::int64_t high) {
    Shape list(count);
    std::ranges::generate(list, [&] { return between(low, high); });
    return list;
  }
  std::int64_t extent() { return between(0, 30) == 0 ? 0 : between(1, 4); }
  Shape extents(std::int64_t rank) {
    Shape shape(rank);
    std::ranges::generate(shape, [&] { return extent(); });
    return shape;
  }
  static Shape joined(Shape first, const Shape& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }
  // A shape that broadcasts to `shape`.
  Shape shrunk(Shape shape) {
    if (coin()) shape.erase(shape.begin(), shape.begin() + between(0, std::ssize(shape)));
    for (std::int64_t& axis : shape) axis = between(0, 3) == 0 ? 1 : axis;
    return shape;
  }

  // Axes in any order, with gaps. An input's may also run backwards.
  Shape strides_for(const Shape& shape, bool is_input) {
    if (between(0, 2) == 0) return {};
    std::vector<std::size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    for (std::int64_t i = 1; i < std::ssize(order); ++i) std::swap(order[i], order[between(0, i)]);
    Shape strides(shape.size());
    std::int64_t step = between(1, 2);
    for (const std::size_t axis : order) {
      strides[axis] = is_input && between(0, 3) == 0 ? -step : step;
      step = step * std::max<std::int64_t>(shape[axis], 1) + between(0, 1);
    }
    return strides;
  }
  std::optional<Operand> operand(DType dtype, const Shape& shape) {
    return Operand{"input", {dtype, shape, strides_for(shape, true)}};
  }

  // Gives the input's spatial extents.
  Shape add_window(Node& node) {
    const std::int64_t rank = between(1, 3);
    node.attributes["kernel_shape"] = numbers(rank, 1, 3);
    node.attributes["strides"] = numbers(rank, 1, 3);
    node.attributes["dilations"] = numbers(rank, 1, 2);
    if (coin()) {
      node.attributes["pads"] = numbers(2 * rank, 0, 2);
    } else {
      node.attributes["auto_pad"] = pick<std::string>({"SAME_UPPER", "SAME_LOWER", "VALID"});
    }
    return numbers(rank, 5, 7);
  }

  Problem finish(const Node& node, const Operands& inputs) {
    Operands outputs(slot_count(find_schema(node)->outputs, 1));
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      if (slot == 0 || coin()) outputs[slot] = Operand{"output " + std::to_string(slot)};
    }
    Problem problem = single_node_problem(node, inputs, outputs);
    const auto layouts = infer_outputs(problem);
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      if (const auto& layout = layouts[slot]) {
        problem.outputs[slot]->layout = {layout->dtype, layout->shape,
                                         strides_for(layout->shape, false)};
      }
    }
    return problem;
  }

  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
};

}  // namespace opgauge
