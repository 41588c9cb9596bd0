#include "run/case_runner.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cases/capture.hpp"
#include "cases/skip_native.hpp"
#include "core/text.hpp"
#include "machine/features.hpp"
#include "machine/host.hpp"
#include "machine/roofs.hpp"
#include "run/examination.hpp"
#include "run/race.hpp"
#include "verify/strength.hpp"

namespace opgauge {
namespace {

// The parent, the reference and each worker hold a case's tensors, some of them twice.
constexpr double copies_to_verify = 8;
constexpr double copies_per_baseline = 3;

void check_memory(const Problem& problem, std::size_t baselines) {
  double bytes = 0;
  for (const Operands* operands : {&problem.inputs, &problem.outputs}) {
    for (const auto& operand : *operands) {
      if (!operand || !operand->layout.is_known()) continue;
      const Layout& layout = operand->layout;
      bytes +=
          static_cast<double>(size_of(layout.dtype)) *
          static_cast<double>(std::max(element_count(layout.shape), footprint_of(layout).elements));
    }
  }
  const double needed =
      bytes * (copies_to_verify + copies_per_baseline * static_cast<double>(baselines));
  if (needed < 0x1p26) return;  // not worth asking the system
  if (const auto available = static_cast<double>(available_memory_bytes()); needed > available) {
    fail_as(Status::skipped,
            "too large for this machine: its tensors take {}, running it about {}, and {} is free",
            format_bytes(bytes), format_bytes(needed), format_bytes(available));
  }
}

// A bad formula or a missing file shows only now, and is the case's fault.
template <class Step>
auto blaming_the_case(Step step) {
  try {
    return step();
  } catch (const Error& error) {
    throw Failure(Status::invalid, error.what());
  }
}

// A baseline that remembers its answer would otherwise set the time to beat.
void check_on_draw(Worker& worker, const Case& the_case, const Question& drawn) {
  Tensors outputs;
  try {
    outputs = worker.call(drawn.inputs).outputs;
  } catch (const Failure& failure) {
    if (failure.status() == Status::declined) return;
    throw;
  }
  const auto comparison =
      compare_outputs(the_case.problem, outputs, drawn.expected, drawn.criteria);
  if (!comparison.mismatch.empty()) {
    fail_as(Status::wrong, "on freshly drawn inputs: {}", comparison.mismatch);
  }
}

void measure_roofs(const Question& question, int threads, CaseResult& result) {
  double written = 0;
  for (const auto& output : question.expected) {
    if (output) written += static_cast<double>(output->bytes());
  }
  const CallWork work = result.work.value();
  if (work.bytes > 0) {
    result.roof_gb_per_s = measure_bandwidth_roof(static_cast<std::size_t>(work.bytes),
                                                  std::min(1.0, written / work.bytes), threads);
  }
  if (work.flops > 0) {
    const bool wide = question.inputs.at(0) && size_of(question.inputs[0]->dtype()) == 8;
    result.roof_gflops = measure_flops_roof(wide ? 8 : 4, threads);
  }
}

}  // namespace

std::string replay_line(const Case& the_case, const RunOptions& options) {
  std::string glob;
  for (const char c : the_case.full_name()) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) glob += '\\';
    glob += c;
  }
  const bool from_shapes = the_case.file == options.suite.reading.shape_file;
  std::string paths = shell_quote(the_case.file.string());
  if (the_case.needs_its_suite) {
    paths.clear();
    for (const auto& path : options.suite.paths) paths += shell_quote(path.string()) + " ";
    if (from_shapes) paths.insert(0, shell_quote(the_case.file.string()) + " ");
    paths = trim(paths);
  }
  return fmt::format("opgauge {} {}{} --filter {}{} --seed {} --draw-seed {}",
                     options.benchmark ? "bench" : "test", from_shapes ? "--shape-file " : "",
                     paths, shell_quote(glob), options.replay_flags, options.seed,
                     options.draw_seed);
}

std::string vendor_in_use(const SuiteChoice& choice, const std::string& device_vendor) {
  const char* variable = std::getenv("OPGAUGE_VENDOR");
  for (const std::string& vendor :
       {choice.vendor, std::string(variable != nullptr ? variable : ""), device_vendor}) {
    if (!trim(vendor).empty()) return lower_case(trim(vendor));
  }
  return host().vendor;
}

CaseResult CaseRunner::run(const Case& the_case, const std::string& name, int variant) {
  CaseResult result;
  result.name = name;
  result.vendor = vendor_in_use(options_.suite, roster_.description().device.vendor);
  result.warnings = the_case.warnings;
  try {
    check_gates(the_case);
    execute_as_claimed(the_case, variant, result);
  } catch (const std::exception& cause) {
    result.end_with(cause);
  }
  if (const auto death = roster_.engine().release(); death && !fails_run(result.status)) {
    result.end_with(Failure(death->status(), fmt::format("in destroy: {}", death->what())));
  }
  for (Baseline& baseline : roster_.baselines()) baseline.worker.release();
  std::vector<ReferenceAttempt> attempts = references_.finish_case(result.status);
  if (options_.benchmark_reference) result.reference_attempts = std::move(attempts);
  if (result.status != Status::passed) {
    result.verified = false;
    result.baselines.clear();
  }
  if (fails_run(result.status) && result.status != Status::invalid) {
    result.replay = replay_line(the_case, options_);
  }
  return result;
}

void CaseRunner::check_gates(const Case& the_case) const {
  if (!the_case.invalid_reason.empty()) throw Failure(Status::invalid, the_case.invalid_reason);
  if (!the_case.skip_reason.empty()) throw Failure(Status::skipped, the_case.skip_reason);
  if (const auto reason =
          config_.skip_reason(the_case, roster_.description().device.architecture)) {
    throw Failure(Status::skipped, *reason);
  }
  if (const auto missing = missing_cpu_features(the_case.required_cpu_features); !missing.empty()) {
    fail_as(Status::skipped, "needs the CPU feature {}", fmt::join(missing, ", "));
  }
  if (options_.purpose == Purpose::verify || !options_.needs_engine()) {
    check_memory(the_case.problem, roster_.baselines().size());
  }
}

Tensors CaseRunner::inputs_of(const Case& the_case) const {
  return blaming_the_case([&] { return make_inputs(the_case, options_.seed); });
}

void CaseRunner::execute(const Case& the_case, int variant, CaseResult& result) {
  if (!options_.needs_engine()) return study(the_case, result);
  if (the_case.expect_error) return expect_refusal(the_case, variant, result);
  VariantChoice choice{variant, the_case.required_device};
  Prepared prepared = prepare(the_case, choice, result);
  if (options_.purpose != Purpose::verify) return;

  Examination examination(the_case, roster_.engine(), references_, options_, result);
  const Tensors inputs = inputs_of(the_case);
  Question question;
  // A kernel with no prepare step can decline only in its call; the next variant then has its turn.
  while (true) {
    try {
      question = examination.verify(inputs);
      break;
    } catch (const Failure& failure) {
      if (failure.status() != Status::declined || prepared.is_last) throw;
    }
    choice.excluded.push_back(prepared.index);
    prepared = prepare(the_case, choice, result);
  }
  result.verified = true;
  record_work(work_of(the_case.problem, question.inputs, question.expected), result);
  blaming_the_case([&] { record_metrics(evaluate_metrics(the_case, question.expected), result); });
  if (!options_.benchmark) return;
  if (options_.worker.timing.guards) examination.check_for_remembered_results(question);
  benchmark(the_case, question, examination.probing(), prepared.device, result);
}

// A kernel may decline as late as its call, so this wraps the whole case.
void CaseRunner::execute_as_claimed(const Case& the_case, int variant, CaseResult& result) {
  try {
    execute(the_case, variant, result);
  } catch (const Failure& failure) {
    const EngineDescription& engine = roster_.description();
    if (failure.status() != Status::declined || options_.purpose == Purpose::write_claims ||
        variant >= 0 ||
        claims_.status(the_case, engine.name, engine.device.architecture) !=
            SupportClaims::Status::claimed) {
      throw;
    }
    fail_as(Status::error, "lost support: {} claims it for {} on {}, but it declined: {}",
            the_case.claims_file.string(), engine.name, engine.device.architecture, failure.what());
  }
}

// Also records and notes support claims.
Prepared CaseRunner::prepare(const Case& the_case, const VariantChoice& choice,
                             CaseResult& result) {
  const EngineDescription& engine = roster_.description();
  const auto claim = blaming_the_case(
      [&] { return claims_.status(the_case, engine.name, engine.device.architecture); });
  Prepared prepared = roster_.engine().prepare(the_case.problem, choice);
  if (options_.purpose == Purpose::write_claims) {
    claims_.add(the_case, engine.name, engine.device.architecture);
  } else if (claim == SupportClaims::Status::unclaimed && choice.excluded.empty()) {
    result.warnings.emplace_back("accepted but unclaimed; --write-support-claims records it");
  }
  result.variant = prepared.variant;
  result.vendor = vendor_in_use(options_.suite, prepared.device.vendor);
  result.predicted_ms = prepared.predicted_ms;
  return prepared;
}

void CaseRunner::expect_refusal(const Case& the_case, int variant, CaseResult& result) {
  const Tensors inputs = inputs_of(the_case);
  const auto takes_op = [&](const auto& candidate) { return candidate.takes(the_case.op); };
  try {
    roster_.engine().prepare(the_case.problem, {variant, the_case.required_device});
    if (options_.purpose != Purpose::verify) return;
    roster_.engine().call(inputs);
  } catch (const Failure& failure) {
    // An engine that lacks the whole op has shown nothing, and must not pass a run by that.
    const bool refused = failure.status() == Status::declined || is_refusal(failure);
    if (!refused || std::ranges::none_of(roster_.description().variants, takes_op)) throw;
    result.reference = "expectError";
    result.warnings.push_back(fmt::format("refused, as expected: {}", failure.what()));
    return;
  }
  fail_as(Status::wrong,
          "gave an answer, though the case expects it to decline or report an error");
}

// What needs a reference and no engine.
void CaseRunner::study(const Case& the_case, CaseResult& result) {
  Question question{inputs_of(the_case)};
  if (!the_case.expect_error) question = references_.ask(the_case, std::move(question.inputs));
  result.reference = question.judge;
  if (options_.purpose == Purpose::capture) {
    capture_case(the_case, question.inputs, question.expected, options_.capture_folder);
    return;
  }
  const auto weaknesses =
      find_weaknesses(the_case.problem, question.inputs, question.expected, question.criteria);
  result.warnings.insert(result.warnings.end(), weaknesses.begin(), weaknesses.end());
}

void CaseRunner::benchmark(const Case& the_case, const Question& question,
                           const std::optional<Question>& probing, const DeviceDescription& device,
                           CaseResult& result) {
  result.native_skip_reason = native_skip_reason(the_case, result.vendor).value_or("");
  const bool frameworks_too = result.native_skip_reason.empty();
  roster_.start_baselines(frameworks_too);

  result.baselines.reserve(roster_.baselines().size());
  std::vector<Contender> contenders = {{&roster_.engine(), &result}};
  for (Baseline& baseline : roster_.baselines()) {
    if (!baseline.description || (baseline.is_framework() && !frameworks_too)) continue;
    Outcome& outcome = result.baselines.emplace_back(Outcome{baseline.name});
    try {
      baseline.worker.prepare(the_case.problem, {.preferred_device = device.kind});
      if (probing && !baseline.is_framework()) check_on_draw(baseline.worker, the_case, *probing);
      contenders.push_back({&baseline.worker, &outcome});
    } catch (const Failure& failure) {
      outcome.end_with(failure);
    }
  }
  race(contenders, the_case.problem, question, options_);
  if (result.status != Status::passed) {
    return dump_failure(options_, the_case, question, contenders[0].wrong_outputs, result);
  }
  if (device.is_host_cpu) measure_roofs(question, options_.worker.timing.threads, result);

  const auto overrun = std::ranges::find(result.baselines, Status::timeout, &Outcome::status);
  if (frameworks_too && overrun != result.baselines.end() &&
      std::ranges::count(result.baselines, Status::passed, &Outcome::status) == 0) {
    result.native_skip_reason = overrun->engine + ": " + overrun->reason;
  }
}

}  // namespace opgauge
