#include "run/fleet.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <map>
#include <set>

#include "core/descriptor.hpp"
#include "core/files.hpp"
#include "results/document.hpp"
#include "run/case_runner.hpp"
#include "run/chosen_suite.hpp"
#include "run/merge.hpp"
#include "run/replay.hpp"
#include "worker/installation.hpp"
#include "worker/interrupt.hpp"
#include "worker/link/wire.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

// The Python process that talks to Dask. It stops the cluster's work when its input ends.
class Dispatcher {
 public:
  explicit Dispatcher(const Json& request) {
    std::vector<std::string> command = python_command("");
    command.emplace_back("fleet");
    std::array<int, 2> sockets{-1, -1};
    const bool linked = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) == 0;
    socket_ = Descriptor(sockets[0]);
    const Descriptor its_socket(sockets[1]);
    if (!linked || (pid_ = fork()) < 0) fail("cannot start Python: {}", std::strerror(errno));
    if (pid_ == 0) {
      std::signal(SIGINT, SIG_IGN);
      dup2(sockets[1], STDIN_FILENO);
      dup2(STDERR_FILENO, STDOUT_FILENO);
      try {
        execute_command(command);
      } catch (const Error& error) {
        std::fputs(error.what(), stderr);
      }
      _exit(127);
    }
    const std::string line = to_text(request) + "\n";
    // If it is gone, receive finds that.
    send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL);
  }

  ~Dispatcher() {
    shutdown(socket_.get(), SHUT_RDWR);
    waitpid(pid_, nullptr, 0);
  }

  // Null once it has ended. Throws Interrupted.
  Json receive() {
    while (buffer_.find('\n') == std::string::npos) {
      throw_if_interrupted();
      pollfd watched{socket_.get(), POLLIN, 0};
      if (poll(&watched, 1, 100) <= 0) continue;
      std::array<char, 1 << 16> block;
      const ssize_t count = read(socket_.get(), block.data(), block.size());
      if (count <= 0) return {};
      buffer_.append(block.data(), count);
    }
    const std::size_t end = buffer_.find('\n');
    Json message = Json::parse(buffer_.substr(0, end));
    buffer_.erase(0, end + 1);
    return message;
  }

 private:
  Descriptor socket_;
  pid_t pid_ = -1;
  std::string buffer_;
};

std::set<std::string> tensor_files(const Suite& suite) {
  std::set<std::string> files;
  for (const Case& the_case : suite.cases) {
    for (const std::string& file : tensor_files_of(the_case)) files.insert(file);
  }
  return files;
}

Json fleet_request(const RunOptions& options, const FleetOptions& fleet, const Suite& suite) {
  auto arguments = fleet.arguments;
  if (options.suite.paths.empty() && options.suite.reading.shape_file.empty()) {
    arguments.emplace_back("", builtin_cases_folder() / "smoke");
  }
  std::set<std::string> inputs = tensor_files(suite);
  Json request;
  request["scheduler"] = fleet.scheduler;
  request["timeout_s"] = fleet.timeout_s;
  request["version"] = OPGAUGE_VERSION;
  request["benchmark"] = options.benchmark;
  request["timed"] = options.benchmark || options.benchmark_reference;
  request["arguments"] = arguments;
  request["tensor_files"] = inputs;

  for (const auto& [flag, value] : arguments) {
    if (std::error_code ignored; std::filesystem::is_regular_file(value, ignored))
      inputs.insert(value);
  }
  for (const Case& the_case : suite.cases) {
    if (!the_case.op.empty()) inputs.insert(the_case.file);
  }
  for (const std::string& output : options.result_files) {
    refuse_to_overwrite(output, {inputs.begin(), inputs.end()});
  }
  return request;
}

// Gathers what the dispatcher sends. It stays JSON until it is joined, as the parts of `merge` do.
class FleetResults {
 public:
  FleetResults(const RunOptions& options, const Suite& suite, const RunObserver& observer)
      : options_(options), observer_(observer) {
    for (const Case& the_case : suite.cases) local_[the_case.full_name()] = &the_case;
  }

  bool has_begun() const { return !headings_.empty(); }

  void take(Json message) {
    if (message.contains("warning")) return warnings_.push_back(message["warning"]);
    const std::string worker = message.at("worker");
    if (message.contains("run")) return take_heading(worker, message);
    const std::size_t position = message.at("position");
    Json& result = finished_.at(position);
    result = message.contains("case") ? with_local_reason(std::move(message["case"]))
                                      : unfinished(position, Status::crashed, message.at("lost"));
    result["ran_on"] = place_of_run(headings_.at(worker));
    result["ran_on"]["worker"] = worker;
    if (message.contains("retried")) result["warnings"].push_back(message["retried"]);
    show_finished();
  }

  void give_up(const std::string& reason) {
    for (std::size_t position = 0; position < finished_.size(); ++position) {
      if (!finished_[position].is_null()) continue;
      finished_[position] = unfinished(position, Status::error, "not run: " + reason);
    }
  }

  RunResult finish() {
    std::erase_if(finished_, [](const Json& result) { return result.is_null(); });
    show_finished();
    std::vector<ResultPart> parts;
    parts.reserve(headings_.size());
    for (const auto& [worker, heading] : headings_) {
      // All have worked on one shard, if there are any, and the others are not wanted here.
      parts.emplace_back(ResultPart{worker, heading}).results.erase("shard");
    }
    Json results = merge_results(std::move(parts));
    if (const Json& heading = headings_.begin()->second; heading.contains("shard"))
      results["shard"] = heading["shard"];
    results["cases"] = finished_;
    results["command"] = options_.command;
    if (!options_.label.empty()) results["label"] = options_.label;
    for (const Json& warning : warnings_) results["warnings"].push_back(warning);
    return run_from_json(results);
  }

 private:
  void take_heading(const std::string& worker, const Json& message) {
    if (!has_begun()) {
      names_ = message.at("names").get<std::vector<std::string>>();
      finished_.resize(names_.size());
      shown_ = run_from_json(message["run"]);
      observer_.started(shown_);
    }
    headings_[worker] = message["run"];
  }

  // With --all-variants the name ends in @variant.
  const Case* local_case(const std::string& full_name) const {
    auto found = local_.find(full_name);
    if (found == local_.end()) found = local_.find(full_name.substr(0, full_name.rfind('@')));
    return found == local_.end() ? nullptr : found->second;
  }

  // An invalid case's tensors are not sent, so the worker may have found another fault in it.
  Json with_local_reason(Json result) const {
    const Case* own = local_case(result.at("full_name"));
    if (own != nullptr && !own->invalid_reason.empty() && result.at("status") == "invalid") {
      result["reason"] = own->invalid_reason;
    }
    return result;
  }

  Json unfinished(std::size_t position, Status status, const std::string& reason) const {
    const std::string& full_name = names_.at(position);
    const Case* own = local_case(full_name);
    CaseResult result;
    result.name = own != nullptr ? full_name.substr(own->op.size() + 1) : full_name;
    result.end_with(Failure(status, reason));
    if (own != nullptr) result.replay = replay_line(*own, options_);
    return result_to_json(own != nullptr ? *own : Case{}, result);
  }

  void show_finished() {
    std::vector<CaseResult>& cases = shown_.cases;
    while (cases.size() < finished_.size() && !finished_[cases.size()].is_null()) {
      cases.push_back(case_from_json(finished_[cases.size()]));
      observer_.case_ended(shown_, cases.back());
    }
    if (cases.size() < finished_.size()) {
      observer_.case_begins(cases.size(), names_.size(), names_[cases.size()]);
    }
  }

  const RunOptions& options_;
  const RunObserver& observer_;
  std::map<std::string, const Case*> local_;
  std::vector<std::string> names_;
  std::vector<Json> finished_;            // by position; null until then
  std::map<std::string, Json> headings_;  // by worker
  std::vector<Json> warnings_;
  RunResult shown_;
};

}  // namespace

RunResult run_on_fleet(const RunOptions& options, const FleetOptions& fleet,
                       const RunObserver& observer) {
  const Stopwatch watch;
  const ChosenSuite suite = choose_suite(options.suite, {});
  FleetResults gathered(options, suite, observer);
  bool interrupted = false;
  try {
    Dispatcher dispatcher(fleet_request(options, fleet, suite));
    Json message;
    while (!(message = dispatcher.receive()).is_null() && !message.contains("error")) {
      gathered.take(std::move(message));
    }
    const std::string ending = message.is_null() ? "the Python process that talks to Dask has ended"
                                                 : message["error"].get<std::string>();
    if (!gathered.has_begun()) fail("--scheduler: {}", ending);
    gathered.give_up(ending);
  } catch (const Interrupted&) {
    if (!gathered.has_begun()) throw;
    interrupted = true;
  }
  RunResult results = gathered.finish();
  results.interrupted = interrupted;
  results.elapsed_s = watch.milliseconds() / 1000;
  return results;
}

}  // namespace opgauge
