#include "ops/elementwise/elementwise.hpp"

#include <cmath>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/broadcast.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

std::vector<Layout> infer_unary(const Node&, const Operands& inputs) {
  require_numeric(inputs);
  return {layout_at(inputs, 0)};
}

// Abs and Relu differ only in what they make of a negative value: its opposite, or zero.
template <bool Mirrors>
Tensors evaluate_unary(const Call& call) {
  const Tensor& x = call.inputs[0].value();
  if (is_floating(x.dtype())) {
    return {tabulate(x.dtype(), x.shape(), [&](std::int64_t i) {
      const double value = x.get(i);
      return Mirrors ? std::abs(value) : value < 0 ? 0 : value;
    })};
  }
  return {tabulate(x.dtype(), x.shape(), [&](std::int64_t i) -> std::uint64_t {
    const auto bits = static_cast<std::uint64_t>(x.get_integer(i));
    return x.get(i) >= 0 ? bits : Mirrors ? -bits : 0;
  })};
}

Definition unary_definition(std::string name, Tensors (*evaluate)(const Call&)) {
  return {.schema = {std::move(name), {{{"x", "X"}}}, {{{"y", "Y"}}}},
          .infer = infer_unary,
          .evaluate = evaluate,
          .match = Match::value,
          .budget = [](const Call& call, const Tensors&) { return call.input_errors; },
          .flops = flops_per_element<1>};
}

std::vector<Layout> infer_binary(const Node& node, const Operands& inputs) {
  require_numeric(inputs);
  require_same_dtype(inputs, {0, 1});
  const Layout& a = layout_at(inputs, 0);
  const Layout& b = layout_at(inputs, 1);
  if (node.opset < 7 && a.shape != b.shape) {
    fail<Declined>("opsets before 7 broadcast by other rules");
  }
  return {{a.dtype, broadcast_shapes(a.shape, b.shape)}};
}

template <class Operation>
Tensors evaluate_binary(const Call& call) {
  const Tensor& a = call.inputs[0].value();
  const Tensor& b = call.inputs[1].value();
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  const Broadcast left(a, shape);
  const Broadcast right(b, shape);
  if (is_floating(a.dtype())) {
    return {
        tabulate(a.dtype(), shape, [&](std::int64_t i) { return Operation()(left(i), right(i)); })};
  }
  return {tabulate(a.dtype(), shape, [&](std::int64_t i) {
    return Operation()(static_cast<std::uint64_t>(a.get_integer(left.source_of(i))),
                       static_cast<std::uint64_t>(b.get_integer(right.source_of(i))));
  })};
}

// Each of the two rounds once, so only inherited errors come on top of the final rounding.
template <bool Multiplies>
Tensors binary_budget(const Call& call, const Tensors& outputs) {
  const Shape& shape = outputs[0].value().shape();
  if (!call.input_errors[0] && !call.input_errors[1]) return {Tensor(DType::float64, shape)};
  const Broadcast a(call.inputs[0], shape);
  const Broadcast b(call.inputs[1], shape);
  const Broadcast a_error(call.input_errors[0], shape);
  const Broadcast b_error(call.input_errors[1], shape);
  return {tabulate(DType::float64, shape, [&](std::int64_t i) {
    if (!Multiplies) return a_error(i) + b_error(i);
    return a_error(i) * (std::abs(b(i)) + b_error(i)) + std::abs(a(i)) * b_error(i);
  })};
}

template <class Operation>
Definition binary_definition(std::string name) {
  return {.schema = {std::move(name), {{{"a", "A"}}, {{"b", "B"}}}, {{{"c", "C"}}}},
          .infer = infer_binary,
          .evaluate = evaluate_binary<Operation>,
          .budget = binary_budget<std::is_same_v<Operation, std::multiplies<>>>,
          .flops = [](const Node& node, const Operands& inputs) {
            return static_cast<double>(element_count(infer_binary(node, inputs)[0].shape));
          }};
}

}  // namespace

Definition abs_definition() {
  return unary_definition("ai.onnx.Abs", evaluate_unary<true>);
}

Definition relu_definition() {
  return unary_definition("ai.onnx.Relu", evaluate_unary<false>);
}

Definition add_definition() {
  return binary_definition<std::plus<>>("ai.onnx.Add");
}

Definition mul_definition() {
  return binary_definition<std::multiplies<>>("ai.onnx.Mul");
}

}  // namespace opgauge
