#include "cli/session.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>
#include <iostream>

#include "cli/test_options.hpp"
#include "core/descriptor.hpp"
#include "core/environment.hpp"
#include "results/document.hpp"
#include "run/session.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {
namespace {

class Client {
 public:
  // Whatever else is printed goes to standard error.
  Client() : answers_(fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w")) {
    if (answers_ == nullptr) fail("a session needs its standard output");
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }

  // Null once its input has ended.
  static Json receive() {
    std::string line;
    return std::getline(std::cin, line) ? Json::parse(line) : Json();
  }

  void send(const Json& message) const {
    fmt::print(answers_, "{}\n", to_text(message));
    std::fflush(answers_);
  }

 private:
  std::FILE* answers_;
};

RunObserver observer_for(const Client& client, bool is_stepwise) {
  const auto ignore = [](const auto&...) {};
  RunObserver observer{ignore, ignore, ignore};
  if (!is_stepwise) return observer;
  observer.case_ended = [&client](const RunResult&, const CaseResult& result) {
    client.send({{"case", case_to_json(result)}});
  };
  observer.choose_next = [&client](const RunResult& run, const std::vector<std::string>& names) {
    if (run.cases.empty()) client.send({{"run", heading_to_json(run)}, {"names", names}});
    const Json step = Client::receive();
    return step.contains("position") ? std::optional<std::size_t>(step["position"]) : std::nullopt;
  };
  return observer;
}

Json answer_request(const Json& request, Session& session, const Client& client) {
  std::filesystem::current_path(request.at("folder").get<std::string>());
  const bool is_stepwise = request.value("stepwise", false);
  // An orphan would finish its case while the retry of that case is being timed.
  if (is_stepwise) prctl(PR_SET_PDEATHSIG, SIGKILL);
  Json answer;
  CLI::App app;
  add_run_commands(app, [&](const TestOptions& options) {
    if (options.run.worker.in_process || options.watch || !options.fleet.scheduler.empty()) {
      fail("a session runs nothing with --in-process, --watch or --scheduler");
    }
    const RunResult results = run_and_write(options, [&](const RunOptions& run) {
      return session.run(run, observer_for(client, is_stepwise));
    });
    answer["results"] = is_stepwise ? heading_to_json(results) : run_to_json(results);
  });
  parse_arguments(app, request.at("arguments"));
  return answer;
}

}  // namespace

int serve_session() {
  const Client client;
  Session session(Session::Span::many_runs);
  for (Json request; !(request = Client::receive()).is_null();) {
    // --disable-cpu-features adds to it, for one run.
    const std::string masked = environment_variable("OPGAUGE_DISABLE_CPU_FEATURES");
    try {
      client.send(answer_request(request, session, client));
    } catch (const std::exception& error) {
      client.send({{"error", error.what()}});
    }
    setenv("OPGAUGE_DISABLE_CPU_FEATURES", masked.c_str(), 1);
  }
  return 0;
}

}  // namespace opgauge
