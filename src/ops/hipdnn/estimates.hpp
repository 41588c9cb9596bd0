// The ops in this folder are hipDNN's nodes that ONNX lacks. Most work out each value and its
// allowed error in one formula.
#pragma once

#include <cmath>

#include "ops/definition.hpp"

namespace opgauge {

// A value, and how far an honest kernel's may be from it.
struct Estimate {
  double value = 0;
  double error = 0;

  double size() const { return std::abs(value); }
  Estimate off_by(double more) const { return {value, error + more}; }
  // A kernel may store it before the next step.
  Estimate stored(Arithmetic arithmetic) const {
    return off_by(storage_roundoff(arithmetic) * size() + underflow_of(arithmetic));
  }

  friend Estimate operator+(Estimate a, Estimate b) {
    return {a.value + b.value, a.error + b.error};
  }
  friend Estimate operator-(Estimate a, Estimate b) {
    return {a.value - b.value, a.error + b.error};
  }
  friend Estimate operator*(Estimate a, Estimate b) {
    return {a.value * b.value, a.error * (b.size() + b.error) + a.size() * b.error};
  }
};

inline Estimate estimate_at(const Call& call, std::size_t slot, std::int64_t index) {
  return {call.input(slot).get(index), call.error_at(slot, index)};
}

struct Estimates {
  explicit Estimates(const Shape& shape)
      : values(DType::float64, shape), errors(DType::float64, shape) {}

  Estimate get(std::int64_t index) const { return {values.get(index), errors.get(index)}; }
  void set(std::int64_t index, Estimate estimate) {
    values.set(index, estimate.value);
    errors.set(index, estimate.error);
  }

  Tensor values;
  Tensor errors;
};

// One for each output. Without `finds_errors`, only the values count.
using Estimator = std::function<std::vector<Estimates>(const Call& call, bool finds_errors)>;

// Gives `definition` its reference and its budget.
inline Definition estimated(Definition definition, const Estimator& estimator) {
  const auto run = [estimator](Call call, bool finds_errors) {
    call.input_errors.resize(call.inputs.size());
    Tensors results;
    for (const Estimates& output : estimator(call, finds_errors)) {
      results.emplace_back(finds_errors ? output.errors : output.values);
    }
    return results;
  };
  definition.evaluate = [run](const Call& call) { return run(call, false); };
  definition.budget = [run](const Call& call, const Tensors&) { return run(call, true); };
  return definition;
}

inline OperandSchema optional_operand(OperandSchema operand) {
  operand.optional = true;
  return operand;
}

// The dtype in which statistics of such values are kept.
inline DType statistics_dtype(DType values) {
  return values == DType::float64 ? values : DType::float32;
}

}  // namespace opgauge
