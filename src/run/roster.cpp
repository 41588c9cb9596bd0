#include "run/roster.hpp"

#include <algorithm>

#include "run/judges.hpp"
#include "worker/installation.hpp"

namespace opgauge {
namespace {

WorkerOptions with_echo(WorkerOptions options) {
  options.echo_output = true;
  return options;
}

constexpr std::string_view compiled_baseline = "torch.compile";

std::vector<std::string> baseline_locations(const RunOptions& options,
                                            const EngineDescription& tested) {
  std::vector<std::string> locations;
  const auto add = [&locations](const std::string& location) {
    if (std::ranges::count(locations, location) == 0) locations.push_back(location);
  };
  for (const std::string& word : options.baselines) {
    if (word == "auto") {
      for (const std::string& framework : framework_names()) {
        if (framework != options.engine.location) add(framework);
      }
      if (!tested.referenced_ops.empty()) add("reference");
    } else if (word == "reference" && !options.engine.location.ends_with(".py")) {
      fail("--baseline reference needs a Python engine with an @engine.reference function");
    } else if (word != "none") {
      if (word != "reference" && word != compiled_baseline) check_engine_source({word});
      add(word);
    }
  }
  return locations;
}

// The engine's own reference functions if it has any, and else the torch engine.
EngineSource compiled_source(const RunOptions& options, const EngineDescription& tested) {
  if (tested.referenced_ops.empty()) return {"torch", "#compiled"};
  return {options.engine.location, options.engine.name + "#compiled"};
}

}  // namespace

bool Baseline::is_framework() const {
  return std::ranges::count(framework_names(), worker.source().location) > 0 ||
         (description && description->is_framework);
}

Roster::Roster(const RunOptions& options) : engine_(options.engine, with_echo(options.worker)) {
  check_engine_source(options.engine);
  if (!options.worker.python.empty()) find_python(options.worker.python);
  baseline_locations(options, description_);  // A misspelt one is refused before the engine loads.
  try {
    if (options.needs_engine()) description_ = engine_.describe();
  } catch (const Error& error) {
    fail("engine '{}' did not load: {}", options.engine.location, error.what());
  }
  if (!options.benchmark) return;
  for (const std::string& location : baseline_locations(options, description_)) {
    // Baselines stay in workers even with in_process: their thread pools would spin beside it.
    WorkerOptions apart = options.worker;
    apart.in_process = false;
    EngineSource source{location};
    if (location == "reference") source = reference_functions_of(options.engine);
    if (location == compiled_baseline) {
      source = compiled_source(options, description_);
      apart.timeout_s = std::max(3600.0, apart.timeout_s);  // Its first call compiles.
    }
    baselines_.emplace_back(source, apart, location);
  }
}

void Roster::start_baselines(bool frameworks_too) {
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
    const std::string& name = baseline.description->name;
    if (std::ranges::count(baselines_, name, &Baseline::name) == 0) baseline.name = name;
  });
}

}  // namespace opgauge
