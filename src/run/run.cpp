#include "run/run.hpp"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "cases/mutation.hpp"
#include "cases/skip_native.hpp"
#include "core/files.hpp"
#include "machine/features.hpp"
#include "machine/host.hpp"
#include "results/document.hpp"
#include "run/case_runner.hpp"
#include "run/journal.hpp"
#include "run/session.hpp"
#include "run/shrink.hpp"
#include "run/tuning/tuner.hpp"
#include "worker/installation.hpp"
#include "worker/interrupt.hpp"
#include "worker/link/wire.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

RunSettings describe_settings(const RunOptions& options) {
  constexpr std::array modes = {"kernel", "operator", "wrapper"};
  const TimingSettings& timing = options.worker.timing;
  return {.benchmark = options.benchmark,
          .benchmark_reference = options.benchmark_reference,
          .seed = options.seed,
          .draw_seed = options.draw_seed,
          .threads = timing.threads,
          .mode = modes.at(static_cast<std::size_t>(timing.mode)),
          .cache = timing.cold_cache ? "cold" : "warm",
          .allocation = timing.mode == TimingMode::operation ? "per-call" : "reused",
          .timeout_s = options.worker.timeout_s,
          .guards = timing.guards};
}

RunMachine describe_machine(const std::string& vendor, const DeviceDescription& device) {
  std::array<char, 256> hostname{};
  gethostname(hostname.data(), hostname.size() - 1);
  RunMachine machine{.vendor = vendor,
                     .cpu = host().cpu,
                     .architecture = host().architecture,
                     .threads = host().threads,
                     .hostname = hostname.data(),
                     .cache_bytes = {{"l1", host().l1_bytes},
                                     {"l2", host().l2_bytes},
                                     {"last", host().last_level_bytes}},
                     .device_kind = device.kind,
                     .device_name = device.name,
                     .device_architecture = device.architecture};
  for (const DetectedFeature& feature : detected_cpu_features()) {
    machine.cpu_features.push_back(feature.name);
    machine.cpu_feature_sources.emplace_back(feature.name, feature.source);
  }
  return machine;
}

// The workers for one count of threads, which libraries read only as they start.
struct Crew {
  Crew(Session& session, RunOptions given, int threads, const EngineConfig& config)
      : options(with_threads(std::move(given), threads)),
        workers(session, options),
        runner(options, workers, config) {}

  static RunOptions with_threads(RunOptions options, int threads) {
    options.worker.timing.threads = threads;
    return options;
  }

  RunOptions options;
  RunWorkers workers;
  CaseRunner runner;
};

// One line of the results: a case, maybe on one variant or one count of threads.
struct Entry {
  const Case* the_case;
  std::string name;
  int variant = -1;
  CaseRunner* runner = nullptr;
};

std::vector<Entry> on_each_runner(const std::vector<Entry>& entries,
                                  const std::vector<CaseRunner*>& runners) {
  std::vector<Entry> all;
  for (const Entry& entry : entries) {
    for (CaseRunner* runner : runners) {
      Entry& one = all.emplace_back(entry);
      one.runner = runner;
      if (runners.size() > 1)
        one.name += fmt::format("@threads={}", runner->options().worker.timing.threads);
    }
  }
  return all;
}

std::vector<Entry> list_entries(const std::vector<Case>& cases, const EngineDescription& engine,
                                bool all_variants) {
  std::vector<Entry> entries;
  for (const Case& the_case : cases) {
    const std::size_t before = entries.size();
    const auto& variants = engine.variants;
    for (int i = 0; all_variants && the_case.invalid_reason.empty() && i < std::ssize(variants);
         ++i) {
      if (!variants[i].takes(the_case.op)) continue;
      entries.push_back({&the_case, the_case.name + "@" + engine.variant_label(i, the_case.op), i});
    }
    if (entries.size() == before) entries.push_back({&the_case, the_case.name});
  }
  return entries;
}

// The chosen cases, or else all the built-in ones, serve as models.
ChosenSuite random_suite(const RunOptions& options, const EngineDescription& engine) {
  SuiteChoice choice = options.suite;
  if (choice.paths.empty()) choice.paths = {builtin_cases_folder()};
  ChosenSuite suite = choose_suite(choice, engine.device);
  for (const Case& model : suite.cases) {
    if (!model.invalid_reason.empty()) fail("{}", model.invalid_reason);
  }
  std::erase_if(suite.cases, [&engine](const Case& model) {
    // Values that the fuzzer makes up would not agree with each other as the engine's own do.
    const bool needs_dims = std::ranges::count(engine.drawn_ops, model.op) > 0;
    return !engine.takes(model.op) || (needs_dims && model.dims.empty());
  });
  suite.cases = random_cases(suite.cases, options.fuzz_count, options.draw_seed);
  if (suite.cases.empty()) {
    fail(
        "--fuzz: no case of an op that opgauge and the engine both know; give a case of any "
        "other op, or one whose inputs depend on each other, its \"dims\"");
  }
  suite.config.apply(suite.cases);
  return suite;
}

// Built-in engines are among them by name, which is no file.
std::vector<std::string> input_files(const RunOptions& options, const Suite& suite) {
  const std::vector<std::string> named = named_files(options);
  std::set<std::string> files(named.begin(), named.end());
  files.insert(opgauge_executable());
  for (const Case& the_case : suite.cases) {
    if (!the_case.op.empty()) files.insert(the_case.file);
    for (const std::string& file : tensor_files_of(the_case)) files.insert(file);
  }
  return {files.begin(), files.end()};
}

// What must be the same for the results of a stopped run to stand.
Json identity_of(const RunOptions& options, const std::vector<std::string>& inputs) {
  RunHeading heading{.settings = describe_settings(options)};
  // Each run draws its own, which decides the cases only under --fuzz.
  if (options.fuzz_count == 0) heading.settings.draw_seed.reset();
  Json identity =
      Json::array({heading_to_json(heading)["settings"], options.replay_flags, options.purpose});
  if (options.tuning) identity.push_back({options.tuning->space, options.tuning->conditions});
  for (const std::string& file : inputs) identity.push_back(input_fingerprint(file));
  return identity;
}

RunHeading begin_run(const RunOptions& options, RunWorkers& workers, const std::string& vendor) {
  RunHeading heading{.version = OPGAUGE_VERSION,
                     .command = options.command,
                     .started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))),
                     .settings = describe_settings(options),
                     .machine = describe_machine(vendor, workers.description().device),
                     .label = options.label};
  workers.describe_engines(heading);
  if (options.needs_engine()) {
    const DeviceVersions versions = workers.engine().device_versions();
    heading.machine.device_driver = versions.driver;
    heading.machine.device_toolkit = versions.toolkit;
  }
  return heading;
}

CaseResult run_entry(const Entry& entry) {
  CaseRunner& runner = *entry.runner;
  const RunOptions& options = runner.options();
  CaseResult result = runner.run(*entry.the_case, entry.name, {entry.variant});
  if (!options.fewer_threads.empty()) result.threads = options.worker.timing.threads;
  if (options.fuzz_count == 0 || !result.failed()) {
    return completed_result(*entry.the_case, std::move(result));
  }
  Case shrunk = *entry.the_case;
  shrink_failure(runner, options, entry.variant, shrunk, result);
  return completed_result(shrunk, std::move(result));
}

// Among the last entries that have results, which are those of one case.
void race_variants(const std::vector<Entry>& entries, std::vector<CaseResult>& results,
                   Tuner& tuner) {
  const Case* the_case = entries.at(results.size() - 1).the_case;
  std::map<int, CaseResult*> passed;
  for (std::size_t i = results.size(); i-- > 0 && entries[i].the_case == the_case;) {
    if (results[i].passed() && results[i].latency_ms) passed[entries[i].variant] = &results[i];
  }
  if (passed.size() > 1) tuner.name_fastest_variant(*the_case, passed);
}

// Empty unless a framework was timed on weights that it had no leave to pack ahead.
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

}  // namespace

ChosenSuite choose_suite(const SuiteChoice& choice, const DeviceDescription& device) {
  SuiteOptions reading = choice.reading;
  reading.dtypes = choice.selection.dtypes;
  if (!device.kind.empty()) reading.device_kinds.push_back(device.kind);
  const bool builtin = choice.paths.empty() && reading.shape_file.empty();
  ChosenSuite suite{
      load_suite(builtin ? std::vector{builtin_cases_folder() / "smoke"} : choice.paths, reading),
      choice.config.empty() ? EngineConfig() : EngineConfig(choice.config)};
  for (std::string& warning : suite.config.apply(suite.cases)) {
    suite.warnings.push_back(std::move(warning));
  }
  Selection selection = choice.selection;
  selection.vendor = vendor_in_use(choice, device.vendor);
  const std::size_t found = suite.cases.size();
  const Shard shard = std::exchange(selection.shard, {});
  suite.cases = select_cases(std::move(suite.cases), selection);
  std::uint64_t digest = 0;
  for (const Case& the_case : suite.cases) digest += shard_hash(the_case);
  suite.selection = fmt::format("{:016x}", digest);
  std::erase_if(suite.cases, [&](const Case& the_case) { return !shard.holds(the_case); });
  if (suite.cases.empty()) {
    suite.warnings.push_back(
        found == 0 ? "no case was found"
                   : fmt::format("the selection matches none of the {} cases", found));
  }
  return suite;
}

std::vector<std::string> named_files(const RunOptions& options) {
  std::vector<std::string> files = {options.engine.location, options.reference,
                                    options.suite.config, options.suite.reading.shape_file};
  for (const std::string& word : rejoined_engines(options.baselines)) {
    files.push_back(parse_engine(word).location);
  }
  files.insert(files.end(), options.suite.paths.begin(), options.suite.paths.end());
  return files;
}

RunResult run_suite(const RunOptions& options, const RunObserver& observer) {
  return Session(Session::Span::one_run).run(options, observer);
}

RunResult run_suite(Session& session, const RunOptions& options, const RunObserver& observer) {
  const Stopwatch watch;
  RunWorkers workers(session, options);
  const ChosenSuite suite = options.fuzz_count > 0
                                ? random_suite(options, workers.description())
                                : choose_suite(options.suite, workers.description().device);
  CaseRunner runner(options, workers, suite.config);
  const std::vector<std::string> inputs = input_files(options, suite);
  session.note_files(inputs);
  for (const std::string& output : options.result_files) refuse_to_overwrite(output, inputs);
  Journal journal(options.journal, options.journal.empty() ? Json() : identity_of(options, inputs),
                  options.resume);

  const std::string vendor = vendor_in_use(options.suite, workers.description().device.vendor);
  const auto needs_frameworks = [&vendor](const Case& the_case) {
    return the_case.invalid_reason.empty() && !native_skip_reason(the_case, vendor);
  };
  workers.start_baselines(std::ranges::any_of(suite.cases, needs_frameworks));
  RunResult results{begin_run(options, workers, vendor)};
  results.warnings = suite.warnings;
  results.selection = suite.selection;
  observer.started(results);

  std::deque<Crew> crews;
  std::vector<CaseRunner*> runners;
  for (const int threads : options.fewer_threads) {
    Crew& crew = crews.emplace_back(session, options, threads, suite.config);
    runners.push_back(&crew.runner);
    workers.engine_on_fewer_threads = &crews.front().workers.engine();
    if (crews.size() > 1) crew.workers.engine_on_fewer_threads = workers.engine_on_fewer_threads;
  }
  runners.push_back(&runner);
  const auto entries = on_each_runner(
      list_entries(suite.cases, workers.description(), options.all_variants && !options.tuning),
      runners);
  Tuner tuner({options, workers, runner, journal, observer});
  std::vector<CaseResult>& cases = results.cases;
  std::vector<std::string> full_names;
  full_names.reserve(entries.size());
  for (const Entry& entry : entries) {
    full_names.push_back(entry.the_case->op + (entry.the_case->op.empty() ? "" : ".") + entry.name);
  }
  const auto next_position = [&] {
    if (observer.choose_next) return observer.choose_next(results, full_names);
    return cases.size() < entries.size() ? std::optional(cases.size()) : std::nullopt;
  };
  std::string unfair;
  try {
    while (const auto position = next_position()) {
      const Entry& entry = entries.at(*position);
      throw_if_interrupted();
      observer.case_begins(cases.size(), entries.size(), entry.name);
      if (const CaseResult* earlier = journal.find(entry.the_case->op + "." + entry.name)) {
        cases.push_back(*earlier);
      } else {
        cases.push_back(options.tuning ? tuner.tune(*entry.the_case) : run_entry(entry));
        journal.append(cases.back());
      }
      if (unfair.empty()) unfair = unfair_weights(*entry.the_case, cases.back(), workers);
      observer.case_ended(results, cases.back());
      const bool ends_case =
          *position + 1 == entries.size() || entries[*position + 1].the_case != entry.the_case;
      if (entry.variant >= 0 && ends_case && options.benchmark && !observer.choose_next) {
        race_variants(entries, cases, tuner);
      }
    }
    if (options.tuning) results.tuning = tuner.choose_for_all(suite.cases, cases);
  } catch (const Interrupted&) {
    results.interrupted = true;
  }
  if (!unfair.empty()) results.warnings.push_back(unfair);
  for (const Crew& crew : crews) {
    for (const std::string& warning : crew.workers.warnings()) workers.warn_once(warning);
  }
  std::ranges::copy(workers.warnings(), std::back_inserter(results.warnings));
  runner.claims().write();
  if (options.benchmark_reference) results.reference_startups = runner.judges().startups();
  workers.describe_engines(results);
  results.elapsed_s = watch.milliseconds() / 1000;
  return results;
}

}  // namespace opgauge
