#include "run/shrink.hpp"

#include "cases/capture.hpp"
#include "cases/mutation.hpp"
#include "run/replay.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {

void shrink_failure(CaseRunner& runner, const RunOptions& options, int variant, Case& the_case,
                    CaseResult& result) {
  constexpr double most_shrinking_ms = 20'000;
  const Stopwatch watch;
  for (bool shrunk = true; shrunk;) {
    shrunk = false;
    std::vector<Case> steps = simpler_cases(the_case);
    runner.config().apply(steps);
    for (Case& simpler : steps) {
      if (watch.milliseconds() > most_shrinking_ms) break;
      if (runner.run(simpler, result.name, {variant}).status != result.status) continue;
      the_case = std::move(simpler);
      shrunk = true;
      break;
    }
  }
  const auto folder = options.dump_folder.empty() ? "opgauge-failures" : options.dump_folder;
  InputSource inputs(the_case, runner.judges(), options.seed);
  the_case.file = save_case(
      the_case, [&] { return inputs.own_values(); }, folder);
  // Once more, so that the reason and any dump are the small case's. A failure that comes and
  // goes keeps its first reason.
  CaseResult last = runner.run(the_case, result.name, {variant});
  if (fails_run(last.status)) result = std::move(last);
  // The saved case has no tunables.
  result.replay = replay_line(
      the_case, options, the_case.problem.parameters.empty() ? Parameters{} : result.parameters);
}

}  // namespace opgauge
