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

std::vector<std::string> baseline_locations(const RunOptions& options) {
  std::vector<std::string> locations;
  const auto add = [&locations](const std::string& location) {
    if (std::ranges::count(locations, location) == 0) locations.push_back(location);
  };
  for (const std::string& word : options.baselines) {
    if (word == "none") continue;
    if (word != "auto") {
      if (word != "reference") {
        check_engine_source({word});
      } else if (!options.engine.location.ends_with(".py")) {
        fail("--baseline reference needs a Python engine with an @engine.reference function");
      }
      add(word);
      continue;
    }
    for (const std::string& framework : framework_names()) {
      if (framework != options.engine.location) add(framework);
    }
  }
  return locations;
}

}  // namespace

bool Baseline::is_framework() const {
  return std::ranges::count(framework_names(), worker.source().location) > 0 ||
         (description && description->is_framework);
}

Roster::Roster(const RunOptions& options) : engine_(options.engine, with_echo(options.worker)) {
  check_engine_source(options.engine);
  if (!options.worker.python.empty()) find_python(options.worker.python);
  // Baselines stay in workers even with in_process: their thread pools would spin beside it.
  WorkerOptions apart = options.worker;
  apart.in_process = false;
  for (const std::string& location : baseline_locations(options)) {
    const EngineSource source =
        location == "reference" ? reference_functions_of(options.engine) : EngineSource{location};
    if (options.benchmark) baselines_.emplace_back(source, apart, location);
  }
  if (!options.needs_engine()) return;
  try {
    description_ = engine_.describe();
  } catch (const Error& error) {
    fail("engine '{}' did not load: {}", options.engine.location, error.what());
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
