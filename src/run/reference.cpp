#include "run/reference.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cases/limits.hpp"
#include "engines/reference_gpu/ops.hpp"
#include "worker/compiler.hpp"
#include "worker/timing.hpp"

namespace opgauge {
namespace {

constexpr const char* gpu_engine = "reference-gpu";

// A Python file with reference functions judges by those, and by its kernels for other ops.
EngineSource judge_named(const std::string& location) {
  if (location.empty()) return {"reference-cpu"};
  return {location, location.ends_with(".py") ? "#references-first" : ""};
}

WorkerOptions reference_options(const RunOptions& options, const std::string& location) {
  WorkerOptions worker = options.worker;
  worker.timeout_s = std::max(600.0, 10 * worker.timeout_s);
  worker.timing.guards = false;
  worker.in_process = worker.in_process && !EngineSource{location}.is_python();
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
    const auto& output = expected[slot];
    if (!declared || !output || shape_fits(output->shape(), *declared)) continue;
    fail_as(Status::invalid,
            "{}: output '{}' is declared with shape {}, but the reference gives {}; correct the "
            "shape or leave it out",
            the_case.place, the_case.problem.outputs[slot].value().name, format_shape(*declared),
            format_shape(output->shape()));
  }
}

// A user's reference may well compute in float64, whatever the case's dtype.
void settle_dtypes(const Case& the_case, Tensors& outputs) {
  for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
    auto& output = outputs[slot];
    if (!output ||
        !(has(the_case.problem, Facet::shapes) || the_case.expectations.at(slot).declared_dtype))
      continue;
    const Operand& wanted = the_case.problem.outputs.at(slot).value();
    if (is_floating(output->dtype()) != is_floating(wanted.layout.dtype)) {
      fail_as(Status::error, "it gave {} for output '{}', which is {}", name_of(output->dtype()),
              wanted.name, name_of(wanted.layout.dtype));
    }
    if (is_floating(output->dtype())) output = output->converted(wanted.layout.dtype);
  }
}

// A damaged file is the case's fault, which passing to another reference would hide.
Tensors stored_outputs(const Case& the_case) {
  try {
    return load_golden(the_case);
  } catch (const Error& error) {
    throw Failure(Status::invalid, error.what());
  }
}

bool share_memory(const Tensors& first, const Tensors& second) {
  return std::ranges::equal(first, second, [](const auto& a, const auto& b) {
    return a && b ? a->data() == b->data() : !a && !b;
  });
}

}  // namespace

EngineSource reference_functions_of(const EngineSource& engine) {
  return {engine.location, engine.name + "#references"};
}

const EngineDescription& References::Source::start() {
  const Stopwatch watch;
  const bool is_first = costs.startup_ms == 0;
  const EngineDescription& description = worker.describe();
  if (is_first) costs.startup_ms = watch.milliseconds();
  return description;
}

References::References(const RunOptions& options)
    : options_(options),
      main_{{judge_named(options.reference), reference_options(options, options.reference)},
            {options.reference.empty() ? "cpu" : options.reference}},
      gpu_{{{gpu_engine}, reference_options(options, gpu_engine)}, {"gpu"}},
      own_{{reference_functions_of(options.engine),
            reference_options(options, options.engine.location)},
           {}} {
  check_engine_source(main_.worker.source());
  try {
    // Now, or it would be compiled in vain for each case.
    if (is_source_file(options.reference)) main_.start();
  } catch (const Error& error) {
    fail("reference '{}' did not load: {}", options.reference, error.what());
  }
}

bool References::has_separate_gpu() {
  if (!has_separate_gpu_) {
    try {
      has_separate_gpu_ = !gpu_.start().device.is_host_cpu;
    } catch (const Failure&) {
      has_separate_gpu_ = false;  // A driver that crashes as it loads must not stop CPU runs.
    }
  }
  return has_separate_gpu_.value();
}

bool References::has_own_reference(const Problem& problem) {
  if (has(problem, Facet::reference) || !options_.engine.location.ends_with(".py") ||
      !options_.reference.empty() || options_.verification != VerificationMode::automatic) {
    return false;
  }
  const EngineDescription& description = own_.start();
  own_.costs.reference = description.name;
  return std::ranges::any_of(description.variants,
                             [op = problem.op_name()](const auto& one) { return one.takes(op); });
}

std::vector<References::Source*> References::sources_for(const Problem& problem) {
  if (has_own_reference(problem)) return {&own_};
  if (options_.verification == VerificationMode::gpu) return {&gpu_};
  // The GPU reference must not vouch for itself.
  if (options_.verification == VerificationMode::cpu || !options_.reference.empty() ||
      options_.engine.location == gpu_engine) {
    return {&main_};
  }
  // Loading a driver takes a while, and is not worth it for a refusal that nobody will see.
  const bool has_kernels = gpu::has_kernels(problem);
  if ((has_kernels || options_.benchmark_reference) && has_separate_gpu()) return {&gpu_, &main_};
  if (has_kernels) return {&main_, &gpu_};
  return {&main_};
}

Evaluation References::evaluate(Source& source, const Case& the_case, const Tensors& inputs) {
  const bool on_gpu = &source == &gpu_;
  if (on_gpu && !gpu::has_kernels(the_case.problem)) {
    fail_as(Status::declined, "it has no kernel for {}", the_case.op);
  }
  const EngineDescription& description = source.start();
  if (!on_gpu && !options_.reference.empty()) source.costs.reference = description.name;
  if (on_gpu) held_.clear();

  Evaluation evaluation;
  try {
    evaluation = source.worker.evaluate(without_strides(the_case.problem), inputs,
                                        on_gpu && options_.validator != Validator::cpu);
  } catch (const Failure& failure) {
    // A device's errors can outlast the call, so the next case gets a new worker.
    if (on_gpu && fails_run(failure.status())) source.worker.stop();
    source.worker.release();
    throw;
  }
  source.costs.compile_ms += evaluation.compile_ms;
  if (evaluation.stayed_on_device) {
    held_ = evaluation.outputs;
  } else {
    source.worker.release();
  }
  return evaluation;
}

Question References::compute(const Case& the_case, Tensors inputs,
                             std::vector<ReferenceAttempt>& attempts) {
  std::vector<std::string> reasons;
  for (Source* source : sources_for(the_case.problem)) {
    const std::string& name = source->costs.reference;
    try {
      Evaluation evaluation = evaluate(*source, the_case, inputs);
      settle_dtypes(the_case, evaluation.outputs);
      const PhaseTimes& phases = evaluation.phases;
      attempts.push_back({name, "", phases.prepare_ms, phases.execute_ms, phases.materialize_ms});
      return {std::move(inputs), std::move(evaluation.outputs), {}, name};
    } catch (const Failure& failure) {
      attempts.push_back({name, fails_run(failure.status()) ? "error" : "declined"});
      reasons.push_back(fmt::format("{}: {}", source->worker.source().location, failure.what()));
    } catch (const Error& unsynchronized) {
      attempts.push_back({name, "error"});
      fail("{}: {}", source->worker.source().location, unsynchronized.what());
    }
  }
  fail_as(Status::error, "unverifiable: {}{}", fmt::join(reasons, "; "),
          options_.reference.empty() && !has(the_case.problem, Facet::reference) &&
                  !has_own_reference(the_case.problem)
              ? "; name another judge with --reference, such as onnxruntime, or give a Python "
                "engine an @engine.reference"
              : "");
}

Question References::read_stored(const Case& the_case, Tensors inputs) {
  if (!has_golden(the_case)) {
    attempts_.push_back({"golden", "declined"});
    fail_as(Status::error, "unverifiable: --verification-mode is golden, but {}",
            "the case does not store all of its outputs");
  }
  attempts_.push_back({"golden", "error"});
  const Stopwatch watch;
  Question question{std::move(inputs), stored_outputs(the_case), {}, "golden"};
  attempts_.back() = {"golden", "", 0.0, watch.milliseconds(), 0.0};
  return question;
}

// Gives the time that the upload took, or 0 if the device has them already.
double References::hold_on_device(const Tensors& expected) {
  if (share_memory(held_, expected)) return 0;
  held_.clear();
  if (gpu_.start().device.kind == "cpu") fail("this machine has no CUDA or OpenCL device");
  const double milliseconds = gpu_.worker.hold(expected);
  held_ = expected;
  return milliseconds;
}

// Gives the time spent moving the expected outputs to the validator's device.
double References::set_criteria(const Case& the_case, Question& question) {
  question.criteria = criteria_for(the_case, question.inputs, question.expected);
  if (options_.validator == Validator::cpu ||
      (options_.validator == Validator::automatic && !share_memory(held_, question.expected))) {
    return 0;
  }
  const auto as_validator = [this](const auto& step) {
    try {
      return step();
    } catch (const Error& error) {
      held_.clear();
      gpu_.worker.stop();
      fail("the GPU validator failed: {}", error.what());
    }
  };
  for (std::size_t slot = 0; slot < question.criteria.size(); ++slot) {
    question.criteria[slot].device_validator = [this, as_validator, slot,
                                                expected = question.expected](
                                                   const Tensor& got, const ElementRule& rule) {
      return as_validator([&] {
        hold_on_device(expected);
        return gpu_.worker.compare(slot, got, rule);
      });
    };
  }
  return as_validator([&] { return hold_on_device(question.expected); });
}

Question References::ask(const Case& the_case, Tensors inputs) {
  const bool automatic =
      options_.verification == VerificationMode::automatic && options_.reference.empty();
  Question question;
  if (options_.verification == VerificationMode::golden || (automatic && has_golden(the_case))) {
    question = read_stored(the_case, std::move(inputs));
  } else {
    question = compute(the_case, std::move(inputs), attempts_);
    check_declared_shapes(the_case, question.expected);
    // A case may store some of its outputs only.
    Tensors stored = automatic ? stored_outputs(the_case) : Tensors{};
    for (std::size_t slot = 0; slot < stored.size(); ++slot) {
      if (stored[slot]) question.expected[slot] = std::move(stored[slot]);
    }
  }
  // Until the outputs are with the validator, the attempt stands as an error.
  ReferenceAttempt attempt = std::exchange(attempts_.back(), {question.judge, "error"});
  attempt.materialize_ms.value() += set_criteria(the_case, question);
  attempts_.back() = std::move(attempt);
  return question;
}

std::optional<Question> References::ask_about_draw(const Case& the_case, Tensors inputs) {
  if (options_.verification == VerificationMode::golden ||
      (options_.reference.empty() && !has(the_case.problem, Facet::reference) &&
       !has_own_reference(the_case.problem))) {
    return std::nullopt;
  }
  std::vector<ReferenceAttempt> unreported;
  Question question = compute(the_case, std::move(inputs), unreported);
  set_criteria(the_case, question);
  for (Criterion& criterion : question.criteria) criterion.budget_suffices = true;
  return question;
}

std::vector<ReferenceAttempt> References::finish_case(Status outcome) {
  held_.clear();
  gpu_.worker.release();
  std::vector<ReferenceAttempt> attempts = std::exchange(attempts_, {});
  if (attempts.empty() || !attempts.back().execute_ms) return attempts;
  if (outcome != Status::passed && outcome != Status::wrong) return {};
  attempts.back().status = outcome == Status::passed ? "verified" : "mismatch";
  return attempts;
}

std::vector<ReferenceStartup> References::startups() const {
  std::vector<ReferenceStartup> started;
  for (const Source* source : {&gpu_, &main_, &own_}) {
    if (source->costs.startup_ms > 0) started.push_back(source->costs);
  }
  return started;
}

}  // namespace opgauge
