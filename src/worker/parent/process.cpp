#include "worker/parent/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <set>

#include "core/text.hpp"
#include "worker/building/sanitizers.hpp"
#include "worker/installation.hpp"
#include "worker/interrupt.hpp"
#include "worker/link/crash_report.hpp"
#include "worker/link/failure.hpp"

namespace opgauge {
namespace {

constexpr std::size_t flood_bytes = 64 << 20;
constexpr std::size_t tail_bytes = 16 << 10;  // holds a sanitizer's report
constexpr std::size_t crash_report_bytes = 64 << 10;
constexpr int watch_interval_ms = 50;

// Runs in the child, between fork and exec.
[[noreturn]] void become_worker(const std::vector<std::string>& command,
                                const std::vector<std::string>& environment, pid_t parent,
                                WorkerDescriptors descriptors) {
  // Its own group: Ctrl-C reaches the parent alone, and one signal reaches all that it starts.
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  // Moved out of the way first, as a source may have the number of a target.
  for (int& descriptor : descriptors) descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 10);
  for (int target = 0; target < std::ssize(descriptors); ++target) {
    dup2(descriptors[target], target);
  }
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  for (const std::string& setting : environment) {
    putenv(const_cast<char*>(setting.c_str()));
    // Older sanitizers cannot start where addresses are as random as newer kernels make them.
    if (setting.starts_with("TSAN_OPTIONS=")) personality(ADDR_NO_RANDOMIZE);
  }
  try {
    execute_command(command);
  } catch (const Error& error) {
    std::fputs(error.what(), stderr);
  }
  _exit(127);
}

pid_t start_command(const std::vector<std::string>& command,
                    const std::vector<std::string>& environment,
                    const WorkerDescriptors& descriptors) {
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) fail("cannot start a worker: {}", std::strerror(errno));
  if (child == 0) become_worker(command, environment, parent, descriptors);
  setpgid(child, child);
  return child;
}

std::set<pid_t>& worker_processes() {
  static std::set<pid_t> processes;
  return processes;
}

// A pipe that kills the group when either end closes, as both do if we are killed. The death
// signal above reaches the worker alone, and not what it has started.
std::array<Descriptor, 2> lifeline_to(pid_t group) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  for (const int end : ends) {
    fcntl(end, F_SETOWN, -group);
    fcntl(end, F_SETSIG, SIGKILL);
    fcntl(end, F_SETFL, O_ASYNC);
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void check_resident_bytes(pid_t pid, std::size_t limit) {
  std::size_t total = 0;
  std::size_t resident = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid)) >> total >> resident;
  if (resident * getpagesize() <= limit) return;
  fail_as(Status::crashed, "exhausted memory: stopped at the limit of {}",
          format_bytes(static_cast<double>(limit)));
}

std::string last_lines(const std::string& output) {
  const std::vector<std::string> lines = split(output, '\n');
  std::string text;
  for (std::size_t i = lines.size() - std::min<std::size_t>(lines.size(), 2); i < lines.size();
       ++i) {
    text += (text.empty() ? "" : " ") + lines[i].substr(0, 300);
  }
  return text;
}

std::string signal_name(int signal) {
  constexpr std::array<std::pair<int, const char*>, 7> names = {{{SIGSEGV, "SIGSEGV"},
                                                                 {SIGABRT, "SIGABRT"},
                                                                 {SIGBUS, "SIGBUS"},
                                                                 {SIGILL, "SIGILL"},
                                                                 {SIGFPE, "SIGFPE"},
                                                                 {SIGKILL, "SIGKILL"},
                                                                 {SIGTERM, "SIGTERM"}}};
  for (const auto& [number, name] : names) {
    if (number == signal) return name;
  }
  return fmt::format("signal {}", signal);
}

}  // namespace

bool is_worker_process(pid_t pid) {
  return worker_processes().contains(pid);
}

Process::Process(const std::vector<std::string>& command,
                 const std::vector<std::string>& environment)
    : Process([&](const WorkerDescriptors& descriptors) {
        return start_command(command, environment, descriptors);
      }) {}

Process::Process(const std::function<pid_t(const WorkerDescriptors&)>& start) {
  std::array<int, 2> sockets{-1, -1};
  std::array<int, 2> pipe{-1, -1};
  const bool linked = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) == 0 &&
                      pipe2(pipe.data(), O_CLOEXEC) == 0;
  Descriptor our_socket(sockets[0]);
  const Descriptor its_socket(sockets[1]);
  output_ = Descriptor(pipe[0]);
  const Descriptor its_output(pipe[1]);
  const Descriptor window = make_channel_window();
  crash_report_ = Descriptor(memfd_create("opgauge-crash", MFD_CLOEXEC));
  const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));

  if (!linked || !crash_report_ || !no_input) {
    fail("cannot start a worker: {}", std::strerror(errno));
  }
  channel_ = std::make_unique<Channel>(std::move(our_socket), window);
  pid_ = start({no_input.get(), pipe[1], pipe[1], sockets[1], window.get(), crash_report_.get()});
  worker_processes().insert(pid_);
  lifeline_ = lifeline_to(pid_);
  fcntl(output_.get(), F_SETFL, O_NONBLOCK);
}

Process::~Process() {
  if (pid_ > 0) reap();
}

void Process::send(const Message& request) {
  if (std::exchange(paused_, false)) kill(-pid_, SIGCONT);
  output_bytes_ = 0;
  // If it is gone, receive says how it ended.
  channel_->send(request);
}

Message Process::receive(double timeout_s, std::size_t memory_limit_bytes) {
  const auto start = Clock::now();
  auto answer = channel_->receive([&] { wait_for_answer(start, timeout_s, memory_limit_bytes); });
  if (!answer) report_death();
  check_resident_bytes(pid_, memory_limit_bytes);
  drain_output();
  output_tail_.clear();
  return std::move(*answer);
}

void Process::finish(double timeout_s) {
  shutdown(socket(), SHUT_RDWR);
  for (int waited_ms = 0; waited_ms < 1000 * timeout_s && !has_exited(); ++waited_ms) {
    throw_if_interrupted();
    drain_output();
    poll(nullptr, 0, 1);
  }
}

void Process::pause() {
  if (std::exchange(paused_, true)) return;
  kill(-pid_, SIGSTOP);
  siginfo_t info{};
  waitid(P_PID, pid_, &info, WSTOPPED | WEXITED | WNOWAIT);
}

void Process::wait_for_answer(Clock::time_point start, double timeout_s,
                              std::size_t memory_limit_bytes) {
  std::array<pollfd, 2> watched = {{{channel_->socket(), POLLIN, 0}, {output_.get(), POLLIN, 0}}};
  while (true) {
    throw_if_interrupted();
    const bool ready = poll(watched.data(), watched.size(), watch_interval_ms) > 0;
    if (ready && watched[0].revents != 0) return;
    if (ready && !drain_output()) watched[1].fd = -1;
    // A child of the worker may keep the socket open.
    if (has_exited()) report_death();
    if (output_bytes_ > flood_bytes) {
      fail_as(Status::error, "flooded its output: printed over {} in one step",
              format_bytes(flood_bytes));
    }
    check_resident_bytes(pid_, memory_limit_bytes);
    if (std::chrono::duration<double>(Clock::now() - start).count() > timeout_s) {
      fail_as(Status::timeout, "no answer within the time limit of {:g} s", timeout_s);
    }
  }
}

// False once the pipe is closed.
bool Process::drain_output() {
  std::array<char, 1 << 16> block;
  const ssize_t count = read(output_.get(), block.data(), block.size());
  if (count <= 0) return count < 0;
  output_bytes_ += count;
  output_tail_.append(block.data(), count);
  output_tail_.erase(0, output_tail_.size() - std::min(output_tail_.size(), tail_bytes));
  if (echo_bytes_left_ > 0) {
    echo_bytes_left_ -=
        std::fwrite(block.data(), 1, std::min<std::size_t>(count, echo_bytes_left_), stderr);
    if (echo_bytes_left_ == 0) std::fputs("\n(more output of this case is left out)\n", stderr);
  }
  return true;
}

bool Process::has_exited() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

int Process::reap() {
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  int status = 0;
  waitpid(pid_, &status, 0);
  // Those of its group that have come to us as orphans.
  while (waitpid(-pid_, nullptr, 0) > 0) continue;
  worker_processes().erase(std::exchange(pid_, -1));
  return status;
}

void Process::report_death() {
  // The socket closes a moment before the exit status exists, and our kill must not replace it.
  for (int waited_ms = 0; waited_ms < 2000 && !has_exited(); ++waited_ms) poll(nullptr, 0, 1);
  const int status = reap();
  drain_output();
  if (auto report = sanitizer_report_in(output_tail_)) throw Failure(*report);
  const std::string output = last_lines(output_tail_);
  if (WIFEXITED(status) && WEXITSTATUS(status) == missing_package_exit) {
    throw Failure(Status::error, output);
  }
  std::string written(crash_report_bytes, '\0');
  written.resize(
      std::max<ssize_t>(0, pread(crash_report_.get(), written.data(), written.size(), 0)));
  const FailureRecord record =
      WIFSIGNALED(status) ? read_crash_report(written, WTERMSIG(status)) : FailureRecord{};
  std::string how =
      WIFSIGNALED(status)
          ? fmt::format("killed by {} ({})", signal_name(WTERMSIG(status)),
                        strsignal(WTERMSIG(status)))
          : fmt::format("exited with status {} without an answer", WEXITSTATUS(status));
  if (!record.access.empty()) how += " " + record.access;
  if (!record.source_line.empty()) how += ", at " + record.source_line;
  if (!output.empty()) how += "; last output: " + output;
  throw Failure(Status::crashed, how, record);
}

}  // namespace opgauge
