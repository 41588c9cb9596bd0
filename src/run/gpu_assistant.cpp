#include "run/gpu_assistant.hpp"

#include <algorithm>

namespace opgauge {

bool GpuAssistant::holds(const Tensors& expected) const {
  return std::ranges::equal(held_, expected, [](const auto& a, const auto& b) {
    return a && b ? a->data() == b->data() : !a && !b;
  });
}

// Gives the time that the upload took, or 0 if the device has them already.
double GpuAssistant::hold(const Tensors& expected) {
  if (holds(expected)) return 0;
  held_.clear();
  if (judges_.gpu().start().device.kind == "cpu") fail("this machine has no CUDA or OpenCL device");
  const double milliseconds = judges_.gpu().worker.hold(expected);
  held_ = expected;
  return milliseconds;
}

double GpuAssistant::become_validator(Trial& trial) {
  const auto as_validator = [this](const auto& step) {
    try {
      return step();
    } catch (const Error& error) {
      held_.clear();
      judges_.gpu().worker.stop();
      fail("the GPU validator failed: {}", error.what());
    }
  };
  for (std::size_t slot = 0; slot < trial.criteria().size(); ++slot) {
    trial.criteria()[slot].device_validator = [this, as_validator, slot, expected = trial.expected](
                                                  const Tensor& got, const ElementRule& rule) {
      return as_validator([&] {
        hold(expected);
        return judges_.gpu().worker.compare(slot, got, rule);
      });
    };
  }
  return as_validator([&] { return hold(trial.expected); });
}

std::optional<Tensor> GpuAssistant::product(Node node, const Tensor& a, const Tensor& b) {
  std::ranges::fill(node.inputs, absent_value);
  node.inputs.at(0) = 0;
  node.inputs.at(1) = 1;
  Problem problem;
  Tensors inputs = {a, b};
  for (const auto& input : inputs)
    problem.inputs.emplace_back(Operand{"factor", {DType::float64, input.value().shape()}});
  problem.inputs.resize(node.inputs.size());
  inputs.resize(node.inputs.size());
  node.outputs = {static_cast<int>(inputs.size())};
  problem.nodes = {std::move(node)};
  problem.outputs = {Operand{"product"}};
  held_.clear();
  try {
    problem.outputs[0]->layout = infer_outputs(problem).at(0).value();
    return judges_.evaluate(judges_.gpu(), problem, inputs, false).outputs.at(0);
  } catch (const Failure&) {
    return std::nullopt;
  }
}

}  // namespace opgauge
