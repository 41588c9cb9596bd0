// Small problems for the tests of the ops.
#pragma once

#include <gmock/gmock.h>

#include <cmath>

#include "core/error.hpp"
#include "core/random.hpp"
#include "ops/graph.hpp"
#include "ops/op.hpp"

namespace opgauge {

using Doubles = std::vector<double>;

inline Tensor floats(Shape shape, const Doubles& values, DType dtype = DType::float32) {
  return Tensor::from_doubles(dtype, std::move(shape), values);
}

inline Tensor integers(const Shape& values) {
  return Tensor::from_integers(DType::int64, {std::ssize(values)}, values);
}

inline Tensor noise(Shape shape, std::uint64_t seed, DType dtype = DType::float32) {
  Tensor tensor(dtype, std::move(shape));
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, 2 * random_unit(seed, i) - 1);
  return tensor;
}

inline Operands operands_of(const Tensors& inputs) {
  Operands operands(inputs.size());
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    if (const auto& input = inputs[slot]) {
      operands[slot] =
          Operand{"in" + std::to_string(slot), {input->dtype(), input->shape()}, input};
    }
  }
  return operands;
}

// Requests the op's first `outputs` outputs.
inline Problem problem_of(const std::string& op, const Tensors& inputs, Attributes attributes = {},
                          std::size_t outputs = 1) {
  return single_node_problem({.op = "ai.onnx." + op, .attributes = std::move(attributes)},
                             operands_of(inputs), Operands(outputs, Operand{"out"}));
}

inline std::vector<Tensor> run_op(const std::string& op, const Tensors& inputs,
                                  Attributes attributes = {}, std::size_t outputs = 1) {
  std::vector<Tensor> results;
  for (const auto& result :
       evaluate_reference(problem_of(op, inputs, std::move(attributes), outputs), inputs)) {
    results.push_back(result.value());
  }
  return results;
}

// Matches numbers exactly, and NaN with NaN.
inline auto are(const Doubles& expected) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(0), expected);
}

// The message with which the op refuses these operands; empty if it takes them.
inline std::string refusal_of(const std::string& op, const Tensors& inputs,
                              Attributes attributes = {}, std::size_t outputs = 1) {
  try {
    infer_outputs(problem_of(op, inputs, std::move(attributes), outputs));
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace opgauge
