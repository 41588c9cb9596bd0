#include "run/case_runner.hpp"

#include <algorithm>

#include "cases/capture.hpp"
#include "core/large_memory.hpp"
#include "run/benchmark.hpp"
#include "run/chosen_suite.hpp"
#include "run/in_place.hpp"
#include "run/regression.hpp"
#include "run/replay.hpp"
#include "run/verifier.hpp"
#include "verify/strength.hpp"
#include "worker/child/call_arguments.hpp"

namespace opgauge {
namespace {

// A bad formula or a missing file shows only now, and is the case's fault.
template <class Step>
auto blaming_the_case(Step step) {
  try {
    return step();
  } catch (const Error& error) {
    throw Failure(Status::invalid, error.what());
  }
}

// For a failure that has not named its own. Verification's do, once the kernel is being called.
std::string_view stage_of(const CaseResult& result, std::string_view running) {
  if (result.status == Status::invalid) return "case";
  return running == "verify" && result.reference.empty() ? "reference" : running;
}

}  // namespace

CaseResult CaseRunner::run(const Case& the_case, const std::string& name,
                           const Candidate& candidate) {
  constexpr int confirmations_of_a_regression = 2;
  times_ = options_.benchmark;
  CaseResult result = run_once(the_case, name, candidate);
  // Where a process happens to lie in memory can cost it a few percent, so it gets others.
  for (int i = 0; options_.regression_percent && i < confirmations_of_a_regression; ++i) {
    if (regression_in(completed_result(the_case, result), *options_.regression_percent).empty())
      break;
    workers_.engine().stop();
    for (Baseline& baseline : workers_.baselines()) {
      if (!baseline.is_framework()) baseline.worker.stop();
    }
    result = run_once(the_case, name, candidate);
  }
  return result;
}

CaseResult CaseRunner::verify(const Case& the_case, const std::string& name,
                              const Candidate& candidate) {
  times_ = false;
  return run_once(the_case, name, candidate);
}

Trial CaseRunner::own_trial(const Case& the_case) {
  check_gates(the_case);
  references_.finish_case(Status::skipped);
  return references_.ask(the_case, InputSource(the_case, judges(), options_.seed).own());
}

CaseResult CaseRunner::run_once(const Case& the_case, const std::string& name,
                                const Candidate& candidate) {
  const bool trusted_gpu = judges().gpu_fault.empty();
  CaseResult result = attempt(the_case, name, candidate);
  if (!trusted_gpu || judges().gpu_fault.empty()) return result;
  workers_.warn_once(judges().gpu_fault);
  return attempt(the_case, name, candidate);
}

CaseResult CaseRunner::attempt(const Case& the_case, const std::string& name,
                               const Candidate& candidate) {
  const LargeMemoryReuse reuse;
  CaseResult result;
  result.name = name;
  result.vendor = vendor_in_use(options_.suite, workers_.description().device.vendor);
  result.warnings = the_case.warnings;
  stage_ = "case";
  try {
    check_gates(the_case);
    if (options_.needs_engine()) {
      workers_.engine().choose(candidate.parameters);
      result.parameters = workers_.engine().parameters_for(the_case.problem);
    }
    execute_as_claimed(the_case, candidate.variant, result);
  } catch (const std::exception& cause) {
    result.end_with(cause);
  }
  if (const auto death = workers_.engine().release(); death && !fails_run(result.status)) {
    stage_ = "destroy";
    result.end_with(
        Failure(death->status(), fmt::format("in destroy: {}", death->what()), death->record()));
  }
  if (const auto report = workers_.engine().cuda_sanitizer_report()) {
    // A case that ran under no sanitizer must not pass for one that did.
    if (fails_run(report->status())) result.end_with(*report);
    if (result.passed()) result.end_with(Error(report->what()));
  }
  if (options_.needs_engine() &&
      (result.status == Status::wrong || result.status == Status::crashed)) {
    if (const auto& call = workers_.engine().file().call()) {
      std::ranges::move(blind_spots_of(*call, the_case.problem),
                        std::back_inserter(result.warnings));
    }
  }
  if (result.failure && result.failure->stage.empty())
    result.failure->stage = stage_of(result, stage_);
  for (Baseline& baseline : workers_.baselines()) baseline.worker.release();
  std::vector<ReferenceAttempt> attempts = references_.finish_case(result.status);
  if (options_.benchmark_reference) result.reference_attempts = std::move(attempts);
  if (result.status != Status::passed) {
    result.verified = false;
    result.baselines.clear();
  }
  if (fails_run(result.status) && result.status != Status::invalid) {
    result.replay = replay_line(the_case, options_, candidate.parameters);
  }
  return result;
}

void CaseRunner::execute(const Case& stated, int variant, CaseResult& result) {
  InputSource inputs(stated, judges(), options_.seed);
  if (!options_.needs_engine()) return run_without_engine(stated, inputs, result);
  if (stated.expect_error) return expect_refusal(stated, variant, inputs, result);
  VariantChoice choice{variant, stated.required_device};
  // A kernel with no prepare step can decline only in its call; the next variant then has its turn.
  while (true) {
    const Prepared prepared = prepare(stated, choice, inputs, result);
    if (options_.purpose != Purpose::verify) return;
    const Case the_case =
        on_variant(stated, workers_.engine().describe().variants.at(prepared.index));
    if (const auto precision = the_case.problem.precision)
      result.precision = info_of(*precision).name;
    const auto prepare_again = [&](const Operands& layouts, const Tensors& values) {
      Problem problem = stated.problem;
      problem.inputs = layouts;
      workers_.engine().prepare(problem, {static_cast<int>(prepared.index)}, values);
    };
    Verifier verifier(
        {the_case, workers_.engine(), prepare_again, inputs, references_, options_, result,
         times_ && !std::ranges::all_of(workers_.baselines(), &Baseline::is_framework)});
    stage_ = "verify";
    Trial trial;
    try {
      trial = verifier.verify();
    } catch (const Failure& failure) {
      if (failure.status() != Status::declined || prepared.is_last) throw;
      choice.excluded.push_back(prepared.index);
      result.precision.clear();
      continue;
    }
    result.verified = true;
    count_work(the_case, trial, result);
    const VerifiedCase verified{the_case, trial, verifier.probing(), prepared.device,
                                static_cast<int>(prepared.index)};
    if (!times_) return repeat_calls(verified, workers_.engine(), options_, result);
    stage_ = "timing";
    if (options_.worker.timing.guards) verifier.check_for_remembered_results();
    return benchmark(verified, workers_, options_, result);
  }
}

void CaseRunner::count_work(const Case& the_case, const Trial& trial, CaseResult& result) {
  const Work work = work_of(the_case.problem, trial.inputs, trial.expected);
  const auto stated = blaming_the_case([&] {
    record_metrics(evaluate_metrics(the_case, trial.expected), result);
    return evaluate_stated_bytes(the_case, trial.expected);
  });
  result.bytes = stated ? *stated : work.bytes - spared_bytes(the_case.problem, trial, judges());
  result.flops = work.flops;
  const auto own = std::ranges::find(result.metrics, "gflops", &MetricResult::type);
  if (work.flops == 0 && !has(the_case.problem, Facet::shapes) && own != result.metrics.end())
    result.flops = own->amount;
}

// Also records and notes support claims.
Prepared CaseRunner::prepare(const Case& the_case, const VariantChoice& choice, InputSource& inputs,
                             CaseResult& result) {
  stage_ = "prepare";
  const EngineDescription& engine = workers_.description();
  const auto claim = blaming_the_case(
      [&] { return claims_.status(the_case, engine.name, engine.device.architecture); });
  // Weights are made only for an engine that has the op. It declines any other without them.
  const bool needs_values = the_case.problem.has_weights() && engine.takes(the_case.op);
  Prepared prepared = workers_.engine().prepare(
      the_case.problem, choice, needs_values ? inputs.own() : Tensors(the_case.fills.size()));
  if (options_.purpose == Purpose::write_claims) {
    claims_.add(the_case, engine.name, engine.device.architecture);
  } else if (claim == SupportClaims::Status::unclaimed && choice.excluded.empty()) {
    result.warnings.emplace_back("accepted but unclaimed; --write-support-claims records it");
  }
  result.variant = prepared.variant;
  result.device = prepared.device.kind;
  if (!prepared.detour.empty() && engine.device.kind != "cpu") {
    result.warnings.push_back(fmt::format("it ran on {} ({}), and not on {}: {}",
                                          prepared.device.kind, prepared.device.name,
                                          engine.device.kind, prepared.detour));
  }
  result.parameters = prepared.parameters;
  result.path = prepared.path;
  result.vendor = vendor_in_use(options_.suite, prepared.device.vendor);
  result.predicted_ms = prepared.predicted_ms;
  if (options_.benchmark) result.prepare_ms = prepared.prepare_ms;
  return prepared;
}

void CaseRunner::expect_refusal(const Case& the_case, int variant, InputSource& source,
                                CaseResult& result) {
  const Tensors inputs = source.own();
  stage_ = "expect_error";
  try {
    workers_.engine().prepare(the_case.problem, {variant, the_case.required_device}, inputs);
    if (options_.purpose != Purpose::verify) return;
    workers_.engine().call(inputs);
  } catch (const Failure& failure) {
    // An engine that lacks the whole op has shown nothing, and must not pass a run by that.
    const bool refused = failure.status() == Status::declined || is_refusal(failure);
    if (!refused || !workers_.description().takes(the_case.op)) throw;
    result.reference = "expectError";
    result.warnings.push_back(fmt::format("refused, as expected: {}", failure.what()));
    return;
  }
  fail_as(Status::wrong,
          "gave an answer, though the case expects it to decline or report an error");
}

void CaseRunner::run_without_engine(const Case& the_case, InputSource& inputs, CaseResult& result) {
  Trial trial{inputs.own()};
  stage_ = "reference";
  if (!the_case.expect_error) trial = references_.ask(the_case, std::move(trial.inputs));
  result.reference = trial.judge;
  if (options_.purpose == Purpose::capture) {
    capture_case(the_case, inputs.own_values(), trial.expected, options_.capture_folder);
    return;
  }
  const auto weaknesses =
      find_weaknesses(the_case.problem, trial.inputs, trial.expected, trial.criteria());
  result.warnings.insert(result.warnings.end(), weaknesses.begin(), weaknesses.end());
}

}  // namespace opgauge
