// A child process that answers messages, watched for time, memory and output.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>

#include "worker/channel.hpp"

namespace opgauge {

// The status with which the Python bootstrap exits after saying what the interpreter lacks.
inline constexpr int missing_package_exit = 78;

class Process {
 public:
  // `environment` holds NAME=value settings to add.
  Process(const std::vector<std::string>& command, const std::vector<std::string>& environment);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills it, and all that it started.
  ~Process();

  void send(const Message& request);
  // Throws Failure if it dies or passes a limit; it is of no use after that.
  Message receive(double timeout_s, std::size_t memory_limit_bytes);

  // Takes all CPU from it until the next send: idle thread pools spin.
  void pause();

  // Copies up to this much of what it prints from now on to our standard error.
  void echo_output(std::size_t bytes) { echo_bytes_left_ = bytes; }

 private:
  using Clock = std::chrono::steady_clock;

  void wait_for_answer(Clock::time_point start, double timeout_s, std::size_t memory_limit_bytes);
  bool drain_output();
  bool has_exited() const;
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

}  // namespace opgauge
