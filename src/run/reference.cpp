#include "run/reference.hpp"

#include "cases/limits.hpp"

namespace opgauge {
namespace {

WorkerOptions reference_options(const RunOptions& options) {
  WorkerOptions worker = options.worker;
  worker.timeout_s = std::max(600.0, 10 * worker.timeout_s);
  worker.timing.guards = false;
  worker.in_process = worker.in_process && !EngineSource{options.reference}.is_python();
  return worker;
}

// A reference is asked for values alone, so it need not know strides.
Problem without_strides(Problem problem) {
  for (Operands* operands : {&problem.inputs, &problem.outputs}) {
    for (auto& operand : *operands) {
      if (operand) operand->layout.strides.clear();
    }
  }
  return problem;
}

void check_declared_shapes(const Case& the_case, const Tensors& expected) {
  for (std::size_t slot = 0; slot < expected.size(); ++slot) {
    const auto& declared = the_case.expectations[slot].declared_shape;
    if (!declared || !expected[slot] || shape_fits(expected[slot]->shape(), *declared)) continue;
    fail_as(Status::invalid,
            "{}: output '{}' is declared with shape {}, but the reference gives {}; correct the "
            "shape or leave it out",
            the_case.place, the_case.problem.outputs[slot]->name, format_shape(*declared),
            format_shape(expected[slot]->shape()));
  }
}

}  // namespace

References::References(const RunOptions& options)
    : worker_({options.reference.empty() ? "reference-cpu" : options.reference},
              reference_options(options)),
      named_(!options.reference.empty()) {
  check_engine_source(worker_.source());
}

Tensors References::compute(const Case& the_case, const Tensors& inputs) {
  try {
    worker_.prepare(without_strides(the_case.problem));
    Tensors outputs = worker_.call(inputs).outputs;
    worker_.release();
    return outputs;
  } catch (const Failure& failure) {
    worker_.release();
    fail_as(Status::error, "unverifiable: {}: {}{}", worker_.source().location, failure.what(),
            named_ ? "" : "; name another judge with --reference, such as onnxruntime");
  }
}

Question References::ask(const Case& the_case, Tensors inputs) {
  Question question{std::move(inputs)};
  if (!named_ && has_golden(the_case)) {
    question.expected = load_golden(the_case);
    question.judge = "golden";
  } else {
    question.expected = compute(the_case, question.inputs);
    question.judge = named_ ? worker_.describe().name : "cpu";
    check_declared_shapes(the_case, question.expected);
    // A case may store some of its outputs only.
    Tensors stored = named_ ? Tensors{} : load_golden(the_case);
    for (std::size_t slot = 0; slot < stored.size(); ++slot) {
      if (stored[slot]) question.expected[slot] = std::move(stored[slot]);
    }
  }
  question.criteria = criteria_for(the_case, question.inputs, question.expected);
  return question;
}

std::optional<Question> References::ask_about_draw(const Case& the_case, Tensors inputs) {
  if (!named_ && !is_known(the_case.problem)) return std::nullopt;
  Question question{std::move(inputs)};
  question.expected = compute(the_case, question.inputs);
  question.criteria = criteria_for(the_case, question.inputs, question.expected);
  return question;
}

}  // namespace opgauge
