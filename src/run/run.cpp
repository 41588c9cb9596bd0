#include "run/run.hpp"

#include <algorithm>

#include "cases/skip_native.hpp"
#include "core/files.hpp"
#include "run/benchmark.hpp"
#include "run/chosen_suite.hpp"
#include "run/entries.hpp"
#include "run/heading.hpp"
#include "run/journal.hpp"
#include "run/session.hpp"
#include "worker/interrupt.hpp"
#include "worker/link/wire.hpp"
#include "worker/timing/stopwatch.hpp"

namespace opgauge {
namespace {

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

}  // namespace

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
