// A child process that answers messages, watched for time, memory and output.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>

#include "worker/link/channel.hpp"

namespace opgauge {

// The status with which the Python bootstrap exits after saying what the interpreter lacks.
inline constexpr int missing_package_exit = 78;

// What a worker gets as its descriptors 0 to 5.
using WorkerDescriptors = std::array<int, 6>;

class Process {
 public:
  // `start` gives a child of ours that leads a process group.
  explicit Process(const std::function<pid_t(const WorkerDescriptors&)>& start);
  // `environment` holds NAME=value settings to add.
  Process(const std::vector<std::string>& command, const std::vector<std::string>& environment);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills it, and all that it started.
  ~Process();

  void send(const Message& request);
  // Throws Failure if it dies or passes a limit; it is of no use after that.
  Message receive(double timeout_s, std::size_t memory_limit_bytes);

  pid_t id() const { return pid_; }
  int socket() const { return channel_->socket(); }
  bool has_exited() const;
  // Lets it end by itself, for up to this long.
  void finish(double timeout_s);

  // Takes all CPU from it until the next send: idle thread pools spin.
  void pause();

  // Copies up to this much of what it prints from now on to our standard error.
  void echo_output(std::size_t bytes) { echo_bytes_left_ = bytes; }

 private:
  using Clock = std::chrono::steady_clock;

  void wait_for_answer(Clock::time_point start, double timeout_s, std::size_t memory_limit_bytes);
  bool drain_output();
  int reap();
  [[noreturn]] void report_death();

  pid_t pid_ = -1;
  std::unique_ptr<Channel> channel_;
  Descriptor output_;
  Descriptor crash_report_;
  std::array<Descriptor, 2> lifeline_;
  std::string output_tail_;
  std::size_t output_bytes_ = 0;
  std::size_t echo_bytes_left_ = 0;
  bool paused_ = false;
};

// Whether a Process holds this one.
bool is_worker_process(pid_t pid);

}  // namespace opgauge
