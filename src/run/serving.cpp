#include "run/serving.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <iostream>

#include "results/document.hpp"
#include "run/run.hpp"
#include "worker/wire.hpp"

namespace opgauge {

void serve_cases(const RunOptions& options) {
  // An orphan would finish its case while the retry of that case is being timed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const auto answer = [](const Json& message) {
    std::cout << to_text(message) << '\n' << std::flush;
  };
  RunObserver observer;
  observer.started = [](const RunResult&) {};
  observer.case_begins = [](std::size_t, std::size_t, const std::string&) {};
  observer.case_ended = [&](const RunResult&, const CaseResult& result) {
    answer(case_to_json(result));
  };
  observer.choose_next = [&](const RunResult& run, const std::vector<std::string>& full_names) {
    if (run.cases.empty()) answer({{"run", heading_to_json(run)}, {"names", full_names}});
    std::size_t position = 0;
    return std::cin >> position ? std::optional(position) : std::nullopt;
  };
  answer(heading_to_json(run_suite(options, observer)));
}

}  // namespace opgauge
