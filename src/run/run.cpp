#include "run/run.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "cases/mutation.hpp"
#include "cases/skip_native.hpp"
#include "core/files.hpp"
#include "machine/features.hpp"
#include "machine/host.hpp"
#include "run/case_runner.hpp"
#include "run/journal.hpp"
#include "run/shrink.hpp"
#include "worker/installation.hpp"
#include "worker/interrupt.hpp"
#include "worker/plugin_cache.hpp"
#include "worker/timing.hpp"
#include "worker/wire.hpp"

namespace opgauge {
namespace {

Json describe_settings(const RunOptions& options) {
  constexpr std::array modes = {"kernel", "operator", "wrapper"};
  const TimingSettings& timing = options.worker.timing;
  Json settings;
  settings["benchmark"] = options.benchmark;
  settings["benchmark_reference"] = options.benchmark_reference;
  settings["seed"] = options.seed;
  settings["threads"] = timing.threads;
  settings["mode"] = modes.at(static_cast<std::size_t>(timing.mode));
  settings["cache"] = timing.cold_cache ? "cold" : "warm";
  settings["allocation"] = timing.mode == TimingMode::operation ? "per-call" : "reused";
  settings["timeout_s"] = options.worker.timeout_s;
  settings["guards"] = timing.guards;
  return settings;
}

Json describe_machine(const std::string& vendor, const DeviceDescription& device) {
  std::array<char, 256> hostname{};
  gethostname(hostname.data(), hostname.size() - 1);
  Json machine;
  machine["vendor"] = vendor;
  machine["cpu"] = host().cpu;
  machine["architecture"] = host().architecture;
  machine["threads"] = host().threads;
  machine["hostname"] = hostname.data();
  machine["cpu_features"] = Json::array();
  machine["cpu_feature_sources"] = Json::object();
  for (const DetectedFeature& feature : detected_cpu_features()) {
    machine["cpu_features"].push_back(feature.name);
    machine["cpu_feature_sources"][feature.name] = feature.source;
  }
  machine["device"]["kind"] = device.kind;
  machine["device"]["name"] = device.name;
  machine["device"]["architecture"] = device.architecture;
  return machine;
}

Json describe_engine(const char* name_key, const std::string& name,
                     const EngineDescription& description) {
  Json engine;
  engine[name_key] = name;
  engine["version"] = description.version.empty() ? Json() : Json(description.version);
  engine["floor_ms"] = description.floor_ms > 0 ? Json(description.floor_ms) : Json();
  return engine;
}

Json describe_baselines(const Roster& roster) {
  Json list = Json::array();
  for (const Baseline& baseline : roster.baselines()) {
    if (!baseline.description && baseline.unavailable.empty()) continue;
    Json entry = describe_engine("engine", baseline.name,
                                 baseline.description.value_or(EngineDescription{}));
    entry["unavailable"] = baseline.description ? Json() : Json(baseline.unavailable);
    list.push_back(std::move(entry));
  }
  return list;
}

Json describe_startups(const References& references) {
  Json list = Json::array();
  for (const ReferenceStartup& costs : references.startups()) {
    Json& entry = list.emplace_back();
    entry["reference"] = costs.reference;
    entry["startup_ms"] = costs.startup_ms;
    entry["compile_ms"] = costs.compile_ms;
  }
  return list;
}

// One line of the results: a case, or with --all-variants a case on one variant.
struct Entry {
  const Case* the_case;
  std::string name;
  int variant = -1;
};

std::vector<Entry> list_entries(const std::vector<Case>& cases, const EngineDescription& engine,
                                bool all_variants) {
  std::vector<Entry> entries;
  for (const Case& the_case : cases) {
    const std::size_t before = entries.size();
    const auto& variants = engine.variants;
    for (int i = 0; all_variants && the_case.invalid_reason.empty() && i < std::ssize(variants);
         ++i) {
      if (!variants[i].takes(the_case.op)) continue;
      const auto is_namesake = [&](const VariantDescription& other) {
        return other.name == variants[i].name && other.takes(the_case.op);
      };
      const bool named =
          !variants[i].name.empty() && std::ranges::count_if(variants, is_namesake) == 1;
      entries.push_back({&the_case,
                         the_case.name + "@" + variants[i].name + (named ? "" : std::to_string(i)),
                         i});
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
    return std::ranges::none_of(engine.variants, [&](const auto& v) { return v.takes(model.op); });
  });
  suite.cases = random_cases(suite.cases, options.fuzz_count, options.draw_seed);
  if (suite.cases.empty()) fail("--fuzz: no case of an op that opgauge and the engine both know");
  suite.config.apply(suite.cases);
  return suite;
}

// Built-in engines are among them by name, which is no file.
std::vector<std::string> input_files(const RunOptions& options, const Suite& suite) {
  std::set<std::string> files = {opgauge_executable(), options.engine.location, options.reference,
                                 options.suite.config, options.suite.reading.shape_file};
  files.insert(options.baselines.begin(), options.baselines.end());
  files.insert(options.suite.paths.begin(), options.suite.paths.end());
  for (const Case& the_case : suite.cases) {
    if (!the_case.op.empty()) files.insert(the_case.file);
  }
  return {files.begin(), files.end()};
}

// What must be the same for the results of a stopped run to stand.
Json identity_of(const RunOptions& options, const std::vector<std::string>& inputs) {
  Json identity = Json::array({describe_settings(options), options.replay_flags, options.purpose});
  if (options.fuzz_count > 0) identity.push_back(options.draw_seed);
  for (const std::string& file : inputs) identity.push_back(input_fingerprint(file));
  return identity;
}

Json begin_document(const RunOptions& options, const Roster& roster, const std::string& vendor) {
  Json results;
  results["schema"] = 1;
  results["opgauge"] = OPGAUGE_VERSION;
  results["command"] = options.command;
  results["started"] = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  results["elapsed_s"] = nullptr;
  results["interrupted"] = false;
  results["settings"] = describe_settings(options);
  results["settings"]["draw_seed"] = options.draw_seed;
  results["machine"] = describe_machine(vendor, roster.description().device);
  const std::string& name = roster.description().name;
  results["engine"] =
      describe_engine("name", name.empty() ? options.engine.location : name, roster.description());
  results["baselines"] = describe_baselines(roster);
  results["warnings"] = Json::array();
  results["cases"] = Json::array();
  return results;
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
  suite.cases = select_cases(std::move(suite.cases), selection);
  if (suite.cases.empty()) {
    suite.warnings.push_back(
        found == 0 ? "no case was found"
                   : fmt::format("the selection matches none of the {} cases", found));
  }
  return suite;
}

Json run_suite(const RunOptions& options, const RunObserver& observer) {
  const Stopwatch watch;
  Roster roster(options);
  const ChosenSuite suite = options.fuzz_count > 0
                                ? random_suite(options, roster.description())
                                : choose_suite(options.suite, roster.description().device);
  CaseRunner runner(options, roster, suite.config);
  const std::vector<std::string> inputs = input_files(options, suite);
  for (const std::string& output : options.result_files) refuse_to_overwrite(output, inputs);
  Journal journal(options.journal, options.journal.empty() ? Json() : identity_of(options, inputs),
                  options.resume);

  const std::string vendor = vendor_in_use(options.suite, roster.description().device.vendor);
  const auto needs_frameworks = [&vendor](const Case& the_case) {
    return the_case.invalid_reason.empty() && !native_skip_reason(the_case, vendor);
  };
  roster.start_baselines(std::ranges::any_of(suite.cases, needs_frameworks));
  Json results = begin_document(options, roster, vendor);
  results["warnings"] = suite.warnings;
  observer.started(results);

  const auto entries = list_entries(suite.cases, roster.description(), options.all_variants);
  Json& cases = results["cases"];
  std::vector<std::string> full_names;
  full_names.reserve(entries.size());
  for (const Entry& entry : entries) {
    full_names.push_back(entry.the_case->op + (entry.the_case->op.empty() ? "" : ".") + entry.name);
  }
  const auto next_position = [&] {
    if (observer.choose_next) return observer.choose_next(results, full_names);
    return cases.size() < entries.size() ? std::optional(cases.size()) : std::nullopt;
  };
  try {
    while (const auto position = next_position()) {
      const Entry& entry = entries.at(*position);
      throw_if_interrupted();
      observer.case_begins(cases.size(), entries.size(), entry.name);
      const Case& the_case = *entry.the_case;
      if (const std::string* earlier = journal.find(the_case.op + "." + entry.name)) {
        cases.push_back(Json::parse(*earlier));
      } else {
        CaseResult result = runner.run(the_case, entry.name, entry.variant);
        std::optional<Case> shrunk;
        if (options.fuzz_count > 0 && fails_run(result.status)) {
          shrink_failure(runner, options, entry.variant, shrunk.emplace(the_case), result);
        }
        cases.push_back(result_to_json(shrunk ? *shrunk : the_case, result));
        journal.append(cases.back());
      }
      observer.case_ended(results, cases.back());
    }
  } catch (const Interrupted&) {
    results["interrupted"] = true;
  }
  runner.claims().write();
  if (options.benchmark_reference)
    results["reference_startup"] = describe_startups(runner.references());
  results["baselines"] = describe_baselines(roster);
  results["elapsed_s"] = watch.milliseconds() / 1000;
  return results;
}

bool run_succeeded(const Json& results) {
  bool any_passed = false;
  for (const Json& the_case : results.at("cases")) {
    const Status status =
        find_status(the_case.at("status").get<std::string>()).value_or(Status::error);
    if (fails_run(status)) return false;
    any_passed = any_passed || status == Status::passed;
  }
  return any_passed && results.at("interrupted") == false;
}

}  // namespace opgauge
