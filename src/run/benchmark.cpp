#include "run/benchmark.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cases/skip_native.hpp"
#include "core/large_memory.hpp"
#include "run/explanation.hpp"
#include "run/profile.hpp"
#include "run/race.hpp"
#include "run/roofs.hpp"
#include "run/statistics.hpp"

namespace opgauge {
namespace {

// A baseline that remembers its answer would otherwise set the time to beat.
void check_on_draw(Worker& worker, const Problem& problem, const Trial& drawn) {
  Tensors outputs;
  try {
    outputs = worker.call(drawn.inputs).outputs;
  } catch (const Failure& failure) {
    if (failure.status() == Status::declined) return;
    throw;
  }
  if (const auto comparison = drawn.compare(problem, outputs); !comparison.mismatch.empty()) {
    fail_as(Status::wrong, "on freshly drawn inputs: {}", comparison.mismatch);
  }
}

Contender enter(Baseline& baseline, const VerifiedCase& verified, Outcome& outcome) {
  const Case& the_case = verified.the_case;
  const Prepared prepared = baseline.worker.prepare(
      the_case.problem, {.preferred_device = verified.device.kind}, verified.own.inputs);
  outcome.prepare_ms = prepared.prepare_ms;
  outcome.device = prepared.device.kind;
  outcome.is_comparable = prepared.device.kind == verified.device.kind ||
                          (prepared.device.is_host_cpu && verified.device.is_host_cpu);
  const VariantDescription& variant = baseline.worker.describe().variants.at(prepared.index);
  if (verified.drawn && !baseline.is_framework()) {
    check_on_draw(baseline.worker, the_case.problem, trial_for(the_case, variant, *verified.drawn));
  }
  return {&baseline.worker, &outcome, trial_for(the_case, variant, verified.own)};
}

// It is paired with the engine's rounds like a baseline, but sets no time to beat.
std::optional<Contender> enter_on_fewer_threads(Worker& worker, const VerifiedCase& verified,
                                                Outcome& outcome) {
  outcome.is_comparable = false;
  try {
    worker.prepare(verified.the_case.problem, {verified.variant}, verified.own.inputs);
  } catch (const Failure&) {
    return std::nullopt;  // Its own row shows that.
  }
  return Contender{&worker, &outcome, verified.own};
}

void record_conditions(const std::vector<Contender>& contenders, CaseResult& result) {
  std::vector<double> clocks;
  std::vector<double> memory_clocks;
  for (const DeviceCondition& condition : contenders[0].conditions) {
    clocks.push_back(condition.clock_mhz);
    memory_clocks.push_back(condition.memory_clock_mhz);
  }
  if (clocks.empty()) return;
  result.clock_mhz = estimate_median(clocks).median;
  result.memory_clock_mhz = estimate_median(memory_clocks).median;
  for (const Contender& contender : contenders) {
    for (const DeviceCondition& condition : contender.conditions) {
      clocks.push_back(condition.clock_mhz);
      for (const std::string& cause : condition.throttling) {
        if (std::ranges::count(result.throttling, cause) == 0) result.throttling.push_back(cause);
      }
    }
  }
  if (result.throttling.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(clocks);
  result.warnings.push_back(
      fmt::format("the device was throttled ({}); its clock was {:.0f} to {:.0f} MHz",
                  fmt::join(result.throttling, ", "), lowest, highest));
}

// Gives false if the engine has failed.
bool record_calls(const Contender& engine, const VerifiedCase& verified, const RunOptions& options,
                  CaseResult& result) {
  result.calls_checked = result.calls_checked.value_or(0) + engine.calls_checked;
  if (result.passed()) return true;
  explain_timed_failure(verified.the_case.problem, verified.own, engine.wrong_outputs, result);
  dump_failure(options, verified.the_case, verified.own, engine.wrong_outputs, result);
  return false;
}

void record_warnings(const std::vector<Contender>& contenders, CaseResult& result) {
  for (const Contender& contender : contenders) {
    if (!contender.outcome->passed()) continue;
    const std::string& baseline = contender.outcome->engine;
    for (const std::string& warning : contender.warnings) {
      result.warnings.push_back((baseline.empty() ? "the engine" : baseline) + " " + warning);
    }
  }
}

}  // namespace

Case on_variant(Case the_case, const VariantDescription& variant) {
  if (!the_case.problem.precision && !variant.precision.empty()) {
    the_case.problem.precision = parse_precision(variant.precision);
  }
  return the_case;
}

Trial trial_for(const Case& the_case, const VariantDescription& variant, Trial trial) {
  if (the_case.problem.precision || variant.precision.empty()) return trial;
  std::vector<Criterion> criteria = criteria_for(on_variant(the_case, variant), trial.inputs,
                                                 trial.expected, trial.allowed_errors);
  for (std::size_t slot = 0; slot < criteria.size(); ++slot) {
    trial.criteria()[slot].budget = std::move(criteria[slot].budget);
  }
  return trial;
}

void repeat_calls(const VerifiedCase& verified, Worker& worker, const RunOptions& options,
                  CaseResult& result) {
  if (options.repeat == 0) return;
  Contender engine{&worker, &result, verified.own};
  Lane lane(engine, verified.the_case.problem);
  lane.start(true);
  lane.check_calls(options.repeat - 1, INFINITY);
  record_calls(engine, verified, options, result);
}

void benchmark(const VerifiedCase& verified, RunWorkers& workers, const RunOptions& options,
               CaseResult& result) {
  const Case& the_case = verified.the_case;
  result.native_skip_reason = native_skip_reason(the_case, result.vendor).value_or("");
  const bool frameworks_too = result.native_skip_reason.empty();
  free_spare_large_memory();  // of the trials, before the baselines take theirs
  workers.start_baselines(frameworks_too);

  result.baselines.reserve(workers.baselines().size());
  std::vector<Contender> contenders = {{&workers.engine(), &result, verified.own}};
  for (Baseline& baseline : workers.baselines()) {
    if (!baseline.description || (baseline.is_framework() && !frameworks_too)) continue;
    Outcome& outcome = result.baselines.emplace_back(Outcome{baseline.name});
    try {
      contenders.push_back(enter(baseline, verified, outcome));
    } catch (const Failure& failure) {
      outcome.end_with(failure);
    }
  }
  Worker* on_fewer = workers.engine_on_fewer_threads;
  Outcome fewer{"the engine on fewer threads"};
  if (auto contender =
          on_fewer != nullptr ? enter_on_fewer_threads(*on_fewer, verified, fewer) : std::nullopt) {
    contenders.push_back(std::move(*contender));
  }
  race(contenders, the_case.problem, options);
  if (on_fewer != nullptr) on_fewer->release();
  if (!record_calls(contenders[0], verified, options, result)) return;
  if (!fewer.samples_ms.empty())
    result.scaling = estimate_speedup(result.samples_ms, fewer.samples_ms).median;
  result.kernels = contenders[0].kernels;
  record_warnings(contenders, result);
  record_conditions(contenders, result);
  if (options.profile) record_profile(workers.engine(), result);
  record_roofs(verified, workers, options.worker.timing, result);

  const auto overrun = std::ranges::find(result.baselines, Status::timeout, &Outcome::status);
  if (frameworks_too && overrun != result.baselines.end() &&
      std::ranges::count(result.baselines, Status::passed, &Outcome::status) == 0) {
    result.native_skip_reason = overrun->engine + ": " + overrun->reason;
  }
}

std::string unfair_weights(const Case& the_case, const CaseResult& result,
                           const RunWorkers& workers) {
  std::vector<std::string> frameworks;
  if (result.latency_ms && workers.description().is_framework) {
    frameworks.push_back(workers.description().name);
  }
  for (const Baseline& baseline : workers.baselines()) {
    const auto outcome = std::ranges::find(result.baselines, baseline.name, &Outcome::engine);
    if (baseline.is_framework() && outcome != result.baselines.end() && outcome->latency_ms) {
      frameworks.push_back(baseline.name);
    }
  }
  const std::vector<std::string> weights = unmarked_weights(the_case);
  if (frameworks.empty() || weights.empty()) return "";
  return fmt::format(
      "{} got '{}' of {} as plain input, and may be far slower than in a model, where weights are "
      "packed ahead. Mark weights \"constant\": true, in this case and its like, or false if they "
      "do change",
      fmt::join(frameworks, " and "), fmt::join(weights, "', '"), result.full_name);
}

}  // namespace opgauge
