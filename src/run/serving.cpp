#include "run/serving.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <iostream>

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
  observer.started = [](const Json&) {};
  observer.case_begins = [](std::size_t, std::size_t, const std::string&) {};
  observer.case_ended = [&](const Json&, const Json& the_case) { answer(the_case); };
  observer.choose_next = [&](const Json& results, const std::vector<std::string>& full_names) {
    if (results.at("cases").empty()) answer({{"run", results}, {"names", full_names}});
    std::size_t position = 0;
    return std::cin >> position ? std::optional(position) : std::nullopt;
  };
  Json results = run_suite(options, observer);
  results["cases"].clear();
  answer(results);
}

}  // namespace opgauge
