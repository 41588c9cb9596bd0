#include "run/run_workers.hpp"

#include <algorithm>

#include "run/judges.hpp"
#include "run/session.hpp"
#include "run/tuning/space.hpp"
#include "worker/building/git_commit.hpp"
#include "worker/installation.hpp"

namespace opgauge {
namespace {

WorkerOptions options_of_tested(const RunOptions& run) {
  WorkerOptions options = run.worker;
  options.echo_output = true;
  options.building = {run.sanitizer, run.tuning.has_value()};
  return options;
}

constexpr std::string_view compiled_baseline = "torch.compile";

std::vector<std::string> baseline_locations(const RunOptions& options,
                                            const EngineDescription& tested) {
  std::vector<std::string> locations;
  const auto add = [&locations](const std::string& location) {
    if (std::ranges::count(locations, location) == 0) locations.push_back(location);
  };
  for (const std::string& word : rejoined_engines(options.baselines)) {
    if (word == "auto") {
      for (const std::string& framework : framework_names()) {
        if (framework != options.engine.location) add(framework);
      }
      if (!tested.referenced_ops.empty()) add("reference");
    } else if (word == "reference" && !options.engine.location.ends_with(".py")) {
      fail("--baseline reference needs a Python engine with an @engine.reference function");
    } else if (word != "none") {
      if (word != "reference" && word != compiled_baseline) check_engine_source(parse_engine(word));
      add(word);
    }
  }
  return locations;
}

// The engine's own reference functions if it has any, and else the torch engine.
EngineSource compiled_source(const RunOptions& options, const EngineDescription& tested) {
  if (tested.referenced_ops.empty()) return {"torch", "", EngineRole::compiled};
  return {options.engine.location, options.engine.name, EngineRole::compiled};
}

// Its file if that differs from a namesake's, and its parameters.
std::string label_among(const Worker& worker, const std::vector<const Worker*>& namesakes) {
  const std::filesystem::path location = worker.source().location;
  std::string file;
  for (const Worker* other : namesakes) {
    const std::filesystem::path others = other->source().location;
    if (others == location) continue;
    const bool needs_folder = others.filename() == location.filename() || file == location;
    file = needs_folder ? location : location.filename();
  }
  const std::string parameters = format_parameters(worker.source().parameters);
  return file + (file.empty() || parameters.empty() ? "" : ":") + parameters;
}

}  // namespace

std::vector<std::string> rejoined_engines(const std::vector<std::string>& words) {
  std::vector<std::string> engines;
  for (const std::string& word : words) {
    if (is_assignment(word) && !engines.empty() &&
        !parse_engine(engines.back()).parameters.empty()) {
      engines.back() += "," + word;
    } else {
      engines.push_back(word);
    }
  }
  return engines;
}

bool Baseline::is_framework() const {
  return std::ranges::count(framework_names(), worker.source().location) > 0 ||
         (description && description->is_framework);
}

RunWorkers::RunWorkers(Session& session, const RunOptions& options)
    : session_(session), engine_(options.engine, options_of_tested(options)) {
  check_engine_source(options.engine);
  if (!options.worker.python.empty()) find_python(options.worker.python);
  baseline_locations(options, description_);  // A misspelt one is refused before the engine loads.
  check_calls(options);
  try {
    if (options.needs_engine()) load_engine(options);
  } catch (const Error& error) {
    fail("engine '{}' did not load: {}", options.engine.location, error.what());
  }
  if (options.benchmark) add_baselines(options);
}

// A call that no file takes is a mistake, whatever the cases then show.
void RunWorkers::check_calls(const RunOptions& options) {
  std::vector<std::string> unused = options.engine.calls;
  for (const std::string& call : unused) parse_call(call);
  if (unused.empty()) return;
  std::vector<std::string> locations = {options.engine.location, options.reference};
  for (const std::string& word : baseline_locations(options, description_)) {
    locations.push_back(parse_engine(word).location);
  }
  for (const std::string& location : locations) {
    try {
      std::erase(unused, EngineFile(location, options.engine.calls).call_text());
    } catch (const Error& error) {
      fail("{}: {}", location, error.what());
    }
  }
  if (unused.empty()) return;
  fail(
      "--call: no file of --engine, --baseline or --reference has a function '{}' to call; one "
      "that defines opgauge_plugin takes no call, and any other only the first that suits it",
      parse_call(unused[0]).bare_name());
}

void RunWorkers::load_engine(const RunOptions& options) {
  // A source that is tuned may have no defaults, and may refuse some values as it compiles.
  std::vector<Parameters> attempts(1);
  if (options.tuning) {
    const SearchSpace space(options.tuning->space);
    for (std::uint64_t i = 0; i < std::min<std::uint64_t>(16, space.size()); ++i) {
      attempts.push_back(space.at(i));
    }
  }
  for (const Parameters& parameters : attempts) {
    try {
      engine_.choose(parameters);
      description_ = engine_.describe();
      break;
    } catch (const Error&) {
      if (&parameters == &attempts.back()) throw;
    }
  }
  if (options.tuning) {
    for (const auto& [name, values] : options.tuning->space) engine_.check_parameter(name);
  }
  records_[&engine_] = record_of(engine_, description_);
}

void RunWorkers::add_baselines(const RunOptions& options) {
  for (const std::string& word : baseline_locations(options, description_)) {
    WorkerOptions apart = options.worker;
    EngineSource source = parse_engine(word);
    source.calls = options.engine.calls;
    if (word == "reference") source = reference_functions_of(options.engine);
    if (word == compiled_baseline) {
      source = compiled_source(options, description_);
      apart.timeout_s = std::max(3600.0, apart.timeout_s);  // Its first call compiles.
    }
    // Even with in_process, baselines stay in workers, since their thread pools would spin beside
    // the engine. But a GPU in exclusive mode serves one process alone.
    const bool can_load = !source.is_python() || python_loader();
    apart.in_process = apart.in_process && !description_.device.is_host_cpu && can_load;
    baselines_.push_back({session_.helper(source, apart), word});
  }
}

RunEngine RunWorkers::record_of(Worker& worker, const EngineDescription& description) {
  const EngineBuild& build = worker.build();
  std::vector<std::string> files = build.files;
  files.insert(files.end(), description.modules.begin(), description.modules.end());
  if (worker.source().is_builtin()) files.clear();
  session_.note_files(files);
  const GitCommit commit = git_commit_of(files);
  return {.name = description.name,
          .version = description.version,
          .floor_ms = description.floor_ms > 0 ? Figure(description.floor_ms) : Figure(),
          .parameters = worker.source().parameters,
          .compiler = build.compiler,
          .flags = build.flags,
          .commit = commit.hash,
          .modified = commit.is_modified};
}

void RunWorkers::describe_engines(RunHeading& heading) const {
  const auto labelled = [this](const Worker& worker) {
    RunEngine record = records_.at(&worker);
    std::vector<const Worker*> namesakes;
    for (const auto& [other, theirs] : records_) {
      if (other != &worker && theirs.name == record.name) namesakes.push_back(other);
    }
    record.label = label_among(worker, namesakes);
    return record;
  };
  heading.engine =
      records_.contains(&engine_) ? labelled(engine_) : RunEngine{engine_.source().location};
  heading.baselines.clear();
  for (const Baseline& baseline : baselines_) {
    if (baseline.description) {
      heading.baselines.emplace_back(labelled(baseline.worker)).name = baseline.name;
    } else if (!baseline.unavailable.empty()) {
      heading.baselines.push_back({.name = baseline.name, .unavailable = baseline.unavailable});
    }
  }
}

void RunWorkers::warn_once(const std::string& warning) {
  const std::string subject = warning.substr(0, warning.find(':'));
  const auto is_alike = [&](const std::string& other) { return other.starts_with(subject); };
  if (std::ranges::none_of(warnings_, is_alike)) warnings_.push_back(warning);
}

void RunWorkers::start_baselines(bool frameworks_too) {
  const auto for_each_waiting = [&](auto step) {
    for (Baseline& baseline : baselines_) {
      if (baseline.description || !baseline.unavailable.empty()) continue;
      if (baseline.is_framework() && !frameworks_too) continue;
      try {
        step(baseline);
      } catch (const Error& error) {
        baseline.unavailable = error.what();
      }
    }
  };
  for_each_waiting([](Baseline& baseline) { baseline.worker.launch(); });
  for_each_waiting([this](Baseline& baseline) {
    baseline.description = baseline.worker.describe();
    records_[&baseline.worker] = record_of(baseline.worker, *baseline.description);
    std::string name = baseline.description->name;
    const Parameters& parameters = baseline.worker.source().parameters;
    if (!parameters.empty()) name += ":" + format_parameters(parameters);
    if (std::ranges::count(baselines_, name, &Baseline::name) == 0) baseline.name = name;
  });
}

}  // namespace opgauge
