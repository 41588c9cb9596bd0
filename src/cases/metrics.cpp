#include <algorithm>

#include "cases/case.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "ops/op.hpp"

namespace opgauge {
namespace {

double evaluate_metric(const Metric& metric, const Expression::Environment& environment) {
  try {
    return metric.formula.evaluate(environment);
  } catch (const Error& error) {
    fail("{}: {}", metric.place, error.what());
  }
}

}  // namespace

// A shape goes by the case's name for the tensor, and by each of the op's.
Expression::Environment metric_environment(const Case& the_case, const Tensors& outputs) {
  const Problem& problem = the_case.problem;
  const OpSchema* schema = find_schema(problem);
  Expression::Environment environment = problem.scalars;
  const auto add = [&](const Operand& operand, const Shape& shape, const OperandSchema* known) {
    const std::vector<double> extents(shape.begin(), shape.end());
    environment["shapes." + operand.name] = extents;
    if (known == nullptr) return;
    for (const std::string& name : known->names) environment.try_emplace("shapes." + name, extents);
  };

  for (std::size_t slot = 0; slot < problem.inputs.size(); ++slot) {
    if (const auto& input = problem.inputs[slot]) {
      add(*input, input->layout.shape, schema ? operand_at(schema->inputs, slot) : nullptr);
    }
  }
  for (std::size_t slot = 0; slot < problem.outputs.size(); ++slot) {
    const auto& output = problem.outputs[slot];
    if (!output) continue;
    Shape shape = the_case.expectations[slot].declared_shape.value_or(output->layout.shape);
    if (slot < outputs.size()) {
      if (const auto& computed = outputs[slot]) shape = computed->shape();
    }
    add(*output, shape, schema ? operand_at(schema->outputs, slot) : nullptr);
  }
  return environment;
}

std::vector<MetricAmount> evaluate_metrics(const Case& the_case, const Tensors& outputs) {
  if (the_case.metrics.empty()) return {};
  const Expression::Environment environment = metric_environment(the_case, outputs);
  std::vector<MetricAmount> amounts;
  amounts.reserve(the_case.metrics.size());
  for (const Metric& metric : the_case.metrics) {
    amounts.push_back({metric.name, metric.type, evaluate_metric(metric, environment)});
  }
  return amounts;
}

std::optional<double> evaluate_stated_bytes(const Case& the_case, const Tensors& outputs) {
  if (!the_case.stated_bytes) return std::nullopt;
  const double bytes =
      evaluate_metric(*the_case.stated_bytes, metric_environment(the_case, outputs));
  if (bytes < 0)
    fail("{}: bytes cannot be negative, and these are {}", the_case.stated_bytes->place, bytes);
  return bytes;
}

void check_metrics(const Case& the_case) {
  const Expression::Environment environment = metric_environment(the_case, {});
  const auto awaits_the_run = [&](const std::string& name) {
    const auto found = environment.find(name);
    if (found == environment.end() || !name.starts_with("shapes.")) return false;
    const auto& extents = std::get<std::vector<double>>(found->second);
    return std::count(extents.begin(), extents.end(), double{unknown_extent}) > 0;
  };
  std::vector<Metric> metrics = the_case.metrics;
  if (the_case.stated_bytes) metrics.push_back(*the_case.stated_bytes);
  for (const Metric& metric : metrics) {
    const std::vector<std::string> names = metric.formula.names();
    if (std::none_of(names.begin(), names.end(), awaits_the_run)) {
      evaluate_metric(metric, environment);
      continue;
    }
    for (const std::string& name : names) {
      if (environment.contains(name)) continue;
      std::vector<std::string> known;
      for (const auto& entry : environment) known.push_back(entry.first);
      fail("{}: unknown name '{}'{}", metric.place, name, suggestion(name, known));
    }
  }
}

}  // namespace opgauge
