// What must hold for any bytes that a parser is given.
// libFuzzer drives these at length, and a seeded test briefly.
#pragma once

#include <algorithm>

#include "cases/engine_config.hpp"
#include "cases/folder.hpp"
#include "cases/npy.hpp"
#include "fuzz/require.hpp"

namespace opgauge::properties {

inline const Folder& scratch() {
  static const Folder folder;
  return folder;
}

inline bool is_small(const Layout& layout) {
  return std::max(element_count(layout.shape), footprint_of(layout).elements) <= 1 << 14;
}

inline bool check_case(const Case& the_case) {
  if (!the_case.invalid_reason.empty() || !the_case.skip_reason.empty()) return false;
  const Problem& problem = the_case.problem;
  require(!the_case.name.empty() && the_case.op == problem.op_name(), "a case is named");
  require(the_case.expectations.size() == problem.outputs.size(), "each output is described");
  for (const auto& input : problem.inputs) {
    if (input && !is_small(input->layout)) return true;
  }
  for (std::size_t slot = 0; slot < problem.outputs.size(); ++slot) {
    const auto& output = problem.outputs[slot];
    if (!output) continue;
    Layout layout = output->layout;
    layout.shape = the_case.expectations[slot].declared_shape.value_or(layout.shape);
    if (layout.is_known() && !is_small({layout.dtype, layout.shape})) return true;
  }
  return is_accepted([&] {
    const Tensors inputs = make_inputs(the_case, 1);
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
      const auto& made = inputs[slot];
      const auto& wanted = problem.inputs[slot];
      require(made.has_value() == wanted.has_value(), "each input is made");
      if (!made || !wanted) continue;
      require(made->dtype() == wanted->layout.dtype && made->shape() == wanted->layout.shape,
              "an input has its declared layout");
    }
    evaluate_metrics(the_case, load_golden(the_case));
  });
}

// Each function below returns true if some of the input was usable.

inline bool check_suite(const Suite& suite) {
  return std::count_if(suite.cases.begin(), suite.cases.end(), check_case) > 0;
}

inline bool case_file(std::string_view bytes) {
  return check_suite(load_suite({scratch().write("ai.onnx.Unique/test.json", bytes)}));
}

// A graph, or a template and its sweep with a zero byte between them.
inline bool bundle(std::string_view bytes) {
  const std::size_t cut = bytes.find('\0');
  if (cut == std::string_view::npos) {
    return check_suite(load_suite({scratch().write("quick/Single/Graph.json", bytes)}));
  }
  scratch().write("quick/Sweep/graph.template.json", bytes.substr(0, cut));
  return check_suite(
      load_suite({scratch().write("quick/Sweep/sweep.json", bytes.substr(cut + 1))}));
}

inline bool shape_file(std::string_view bytes) {
  return check_suite(load_suite({}, {.shape_file = scratch().write("shapes.yaml", bytes)}));
}

inline bool engine_config(std::string_view bytes) {
  return is_accepted([&] {
    static const Suite suite = load_suite({scratch().write(
        "abs.json",
        R"({"op": "ai.onnx.Abs", "cases": [{"name": "a", "inputs": {"x": {"dtype": "float32", "shape": [4]}}}]})")});
    std::vector<Case> cases = suite.cases;
    const EngineConfig config(scratch().write("engine.toml", bytes));
    config.apply(cases);
    config.skip_reason(cases.at(0), "x86_64");
  });
}

inline bool npy(std::string_view bytes) {
  return is_accepted([&] {
    const auto file = scratch().write("tensor.npy", bytes);
    const Tensor tensor = read_npy(file);
    require(tensor.bytes() <= bytes.size(), "a tensor is no larger than its file");
    require(read_npy_layout(file).shape == tensor.shape(), "the header gives the shape");
  });
}

inline bool expression(std::string_view bytes) {
  const Expression::Environment names = {
      {"n", 12.0}, {"args.t", "f16"}, {"shapes.x", std::vector{2.0, 0.0, 5.0}}};
  Expression parsed;
  double value = 0;
  if (!is_accepted([&] { value = (parsed = Expression::parse(bytes)).evaluate(names); }))
    return false;
  double again = 0;
  require(is_accepted([&] { again = Expression::parse(parsed.to_string()).evaluate(names); }) &&
              again == value,
          "a printed formula keeps its value");
  return true;
}

}  // namespace opgauge::properties
