#include "run/benchmark.hpp"

#include <algorithm>

#include "cases/skip_native.hpp"
#include "machine/roofs.hpp"
#include "run/explanation.hpp"
#include "run/race.hpp"

namespace opgauge {
namespace {

// A baseline is held to its own precision, where only it has declared one.
Trial trial_for(const Case& the_case, const VariantDescription& variant, Trial trial) {
  if (the_case.problem.precision || variant.precision.empty()) return trial;
  std::vector<Criterion> criteria = criteria_for(on_variant(the_case, variant), trial.inputs,
                                                 trial.expected, trial.allowed_errors);
  for (std::size_t slot = 0; slot < criteria.size(); ++slot) {
    trial.criteria[slot].budget = std::move(criteria[slot].budget);
  }
  return trial;
}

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
  const VariantDescription& variant = baseline.description->variants.at(prepared.index);
  if (verified.drawn && !baseline.is_framework()) {
    check_on_draw(baseline.worker, the_case.problem, trial_for(the_case, variant, *verified.drawn));
  }
  return {&baseline.worker, &outcome, trial_for(the_case, variant, verified.own)};
}

void measure_roofs(const Problem& problem, const Trial& trial, int threads, CaseResult& result) {
  const double bytes = result.bytes.value();
  double written = 0;
  for (const auto& output : trial.expected) {
    if (output) written += packed_bytes(output->dtype(), output->size());
  }
  // Of an alias, only a part may be written.
  if (problem.has_aliases()) written = std::min(written, bytes / 2);
  if (bytes >= 1) {
    result.roof_gb_per_s = measure_bandwidth_roof(static_cast<std::size_t>(bytes),
                                                  std::min(1.0, written / bytes), threads);
  }
  if (result.flops > 0) {
    const bool wide = trial.inputs.at(0) && size_of(trial.inputs[0]->dtype()) == 8;
    result.roof_gflops = measure_flops_roof(wide ? 8 : 4, threads);
  }
}

}  // namespace

Case on_variant(Case the_case, const VariantDescription& variant) {
  if (!the_case.problem.precision && !variant.precision.empty()) {
    the_case.problem.precision = parse_precision(variant.precision);
  }
  return the_case;
}

void benchmark(const VerifiedCase& verified, Roster& roster, const RunOptions& options,
               CaseResult& result) {
  const Case& the_case = verified.the_case;
  result.native_skip_reason = native_skip_reason(the_case, result.vendor).value_or("");
  const bool frameworks_too = result.native_skip_reason.empty();
  roster.start_baselines(frameworks_too);

  result.baselines.reserve(roster.baselines().size());
  std::vector<Contender> contenders = {{&roster.engine(), &result, verified.own}};
  for (Baseline& baseline : roster.baselines()) {
    if (!baseline.description || (baseline.is_framework() && !frameworks_too)) continue;
    Outcome& outcome = result.baselines.emplace_back(Outcome{baseline.name});
    try {
      contenders.push_back(enter(baseline, verified, outcome));
    } catch (const Failure& failure) {
      outcome.end_with(failure);
    }
  }
  race(contenders, the_case.problem, options);
  if (result.status != Status::passed) {
    explain_timed_failure(the_case.problem, verified.own, contenders[0].wrong_outputs, result);
    return dump_failure(options, the_case, verified.own, contenders[0].wrong_outputs, result);
  }
  if (verified.device.is_host_cpu) {
    measure_roofs(the_case.problem, verified.own, options.worker.timing.threads, result);
  }

  const auto overrun = std::ranges::find(result.baselines, Status::timeout, &Outcome::status);
  if (frameworks_too && overrun != result.baselines.end() &&
      std::ranges::count(result.baselines, Status::passed, &Outcome::status) == 0) {
    result.native_skip_reason = overrun->engine + ": " + overrun->reason;
  }
}

}  // namespace opgauge
