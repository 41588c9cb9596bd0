#include "run/benchmark.hpp"

#include <algorithm>
#include <cmath>

#include "cases/skip_native.hpp"
#include "machine/roofs.hpp"
#include "run/explanation.hpp"
#include "run/race.hpp"
#include "run/session.hpp"

namespace opgauge {
namespace {

constexpr int most_roof_measurements = 3;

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
  const VariantDescription& variant = baseline.worker.describe().variants.at(prepared.index);
  if (verified.drawn && !baseline.is_framework()) {
    check_on_draw(baseline.worker, the_case.problem, trial_for(the_case, variant, *verified.drawn));
  }
  return {&baseline.worker, &outcome, trial_for(the_case, variant, verified.own)};
}

// Keeps the higher of each roof and an earlier measurement of it.
void measure_roofs(Session& session, const VerifiedCase& verified, int threads, bool anew,
                   CaseResult& result) {
  const Problem& problem = verified.the_case.problem;
  const Trial& trial = verified.own;
  const double bytes = result.bytes.value();
  double written = 0;
  for (const auto& output : trial.expected) {
    if (output) written += packed_bytes(output->dtype(), output->size());
  }
  // Of an alias, only a part may be written.
  if (problem.has_aliases()) written = std::min(written, bytes / 2);
  if (bytes >= 1) {
    const double roof =
        session.roof(fmt::format("{} of {} bytes, {}", written, bytes, threads), anew, [&] {
          return measure_bandwidth_roof(static_cast<std::size_t>(bytes),
                                        std::min(1.0, written / bytes), threads);
        });
    result.roof_gb_per_s = std::max(roof, result.roof_gb_per_s.value_or(0));
  }
  if (result.flops > 0) {
    const bool wide = trial.inputs.at(0) && size_of(trial.inputs[0]->dtype()) == 8;
    const double roof = session.roof(fmt::format("flops, {}, {}", wide, threads), anew,
                                     [&] { return measure_flops_roof(wide ? 8 : 4, threads); });
    result.roof_gflops = std::max(roof, result.roof_gflops.value_or(0));
  }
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
  trial.settle_criteria();
  std::vector<Criterion> criteria = criteria_for(on_variant(the_case, variant), trial.inputs,
                                                 trial.expected, trial.allowed_errors);
  for (std::size_t slot = 0; slot < criteria.size(); ++slot) {
    trial.criteria[slot].budget = std::move(criteria[slot].budget);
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
  if (!record_calls(contenders[0], verified, options, result)) return;
  record_warnings(contenders, result);
  // A busy moment lowers a roof, and must not cost the case its speed-up.
  for (int i = 0; i < most_roof_measurements && verified.device.is_host_cpu; ++i) {
    measure_roofs(roster.session(), verified, options.worker.timing.threads, i > 0, result);
    if (!is_far_above_roof(completed_result(the_case, result))) break;
  }

  const auto overrun = std::ranges::find(result.baselines, Status::timeout, &Outcome::status);
  if (frameworks_too && overrun != result.baselines.end() &&
      std::ranges::count(result.baselines, Status::passed, &Outcome::status) == 0) {
    result.native_skip_reason = overrun->engine + ": " + overrun->reason;
  }
}

}  // namespace opgauge
