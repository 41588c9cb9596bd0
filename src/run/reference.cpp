#include "run/reference.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cases/limits.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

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
    if (is_floating(output->dtype()) != is_floating(wanted.layout.dtype) ||
        is_complex(output->dtype()) != is_complex(wanted.layout.dtype)) {
      fail_as(Status::error, "it gave {} for output '{}', which is {}", name_of(output->dtype()),
              wanted.name, name_of(wanted.layout.dtype));
    }
    if (is_inexact(output->dtype())) output = output->converted(wanted.layout.dtype);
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

}  // namespace

Trial References::compute(const Case& the_case, Tensors inputs,
                          std::vector<ReferenceAttempt>& attempts) {
  std::vector<std::string> reasons;
  for (Judge* judge : judges_.for_problem(the_case.problem)) {
    const std::string& name = judge->costs.reference;
    try {
      if (judge == &judges_.gpu()) gpu_.note_held({});
      Evaluation evaluation =
          judges_.evaluate(*judge, the_case.problem, inputs, options_.validator != Validator::cpu);
      if (evaluation.stayed_on_device) gpu_.note_held(evaluation.outputs);
      settle_dtypes(the_case, evaluation.outputs);
      const PhaseTimes& phases = evaluation.phases;
      attempts.push_back({name, "", phases.prepare_ms, phases.execute_ms, phases.materialize_ms});
      return {std::move(inputs),
              std::move(evaluation.outputs),
              {},
              name,
              "",
              std::move(evaluation.allowed_errors)};
    } catch (const Failure& failure) {
      attempts.push_back({name, fails_run(failure.status()) ? "error" : "declined"});
      reasons.push_back(fmt::format("{}: {}", judge->worker.source().location, failure.what()));
    } catch (const Error& unsynchronized) {
      attempts.push_back({name, "error"});
      fail("{}: {}", judge->worker.source().location, unsynchronized.what());
    }
  }
  fail_as(Status::error, "unverifiable: {}{}", fmt::join(reasons, "; "),
          judges_.advice_for(the_case.problem));
}

Trial References::read_stored(const Case& the_case, Tensors inputs) {
  if (!has_golden(the_case)) {
    attempts_.push_back({"golden", "declined"});
    fail_as(Status::error, "unverifiable: --verification-mode is golden, but {}",
            "the case does not store all of its outputs");
  }
  attempts_.push_back({"golden", "error"});
  const Stopwatch watch;
  Trial trial{std::move(inputs), stored_outputs(the_case), {}, "golden"};
  attempts_.back() = {"golden", "", 0.0, watch.milliseconds(), 0.0};
  return trial;
}

bool References::is_judged_on_gpu(const Trial& trial) {
  return trial.judge == judges_.gpu().costs.reference && !options_.benchmark_reference;
}

void References::confirm_by_cpu(const Problem& problem, const Trial& trial) {
  if (!is_judged_on_gpu(trial) || options_.verification != VerificationMode::automatic) return;
  const auto outputs = judges_.try_to_compute(problem, trial.inputs);
  const std::string mismatch = outputs ? trial.compare(problem, *outputs).mismatch : "";
  if (mismatch.empty()) return;
  judges_.gpu_fault =
      fmt::format("the GPU reference is not used, as the CPU's differs from it on {}: {}",
                  problem.op_name(), mismatch);
  throw Failure(Status::error, judges_.gpu_fault);
}

Trial References::ask(const Case& the_case, Tensors inputs) {
  const bool automatic =
      options_.verification == VerificationMode::automatic && options_.reference.empty();
  Trial trial;
  sensitivity_.reset();
  if (options_.verification == VerificationMode::golden || (automatic && has_golden(the_case))) {
    trial = read_stored(the_case, std::move(inputs));
  } else {
    trial = compute(the_case, std::move(inputs), attempts_);
    check_declared_shapes(the_case, trial.expected);
    // A case may store some of its outputs only.
    Tensors stored = automatic ? stored_outputs(the_case) : Tensors{};
    for (std::size_t slot = 0; slot < stored.size(); ++slot) {
      if (!stored[slot]) continue;
      trial.expected[slot] = std::move(stored[slot]);
      if (slot < trial.allowed_errors.size()) trial.allowed_errors[slot].reset();
    }
  }
  // Until the outputs are with the validator, the attempt stands as an error.
  ReferenceAttempt attempt = std::exchange(attempts_.back(), {trial.judge, "error"});
  attempt.materialize_ms.value() += set_criteria(the_case, trial, {}, false);
  attempts_.back() = std::move(attempt);
  return trial;
}

std::optional<Trial> References::ask_about_draw(const Case& the_case, Tensors inputs,
                                                const Conditions& conditions) {
  if (!judges_.can_compute(the_case.problem)) return std::nullopt;
  std::vector<ReferenceAttempt> unreported;
  Trial trial = compute(the_case, std::move(inputs), unreported);
  trial.reference_ms = unreported.back().execute_ms.value_or(0);
  set_criteria(the_case, trial, conditions, true);
  return trial;
}

std::vector<ReferenceAttempt> References::finish_case(Status outcome) {
  sensitivity_.reset();
  gpu_.note_held({});
  judges_.gpu().worker.release();
  std::vector<ReferenceAttempt> attempts = std::exchange(attempts_, {});
  if (attempts.empty() || !attempts.back().execute_ms) return attempts;
  if (outcome != Status::passed && outcome != Status::wrong) return {};
  attempts.back().status = outcome == Status::passed ? "verified" : "mismatch";
  return attempts;
}

}  // namespace opgauge
