// What opgauge's own OpenCL and CUDA devices offer beyond opgauge_device.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "device/queue.hpp"

namespace opgauge {

struct DeviceVersions {
  std::string driver;
  std::string toolkit;
};

// Zero and empty where the driver does not tell.
struct DeviceCondition {
  double clock_mhz = 0;
  double memory_clock_mhz = 0;
  std::vector<std::string> throttling;
};

// Failures throw Error.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  // On the device's stream.
  virtual std::unique_ptr<Queue> queue() = 0;
  // Queues it. False if the driver cannot.
  virtual bool fill(DeviceAddress where, std::size_t bytes, std::uint8_t byte) = 0;
  // Of the cache before its memory; 0 if the driver's word on that means nothing.
  virtual std::size_t cache_bytes() const = 0;
  virtual DeviceVersions versions() = 0;
  virtual DeviceCondition condition() { return {}; }

  // Keeps the stream from starting what is queued next, until stop_timer has queued its event or
  // `let_go` is called. After `limit_ms` the hold lapses, so a caller that waits for the stream is
  // not stuck. False if the driver cannot hold.
  bool hold(double limit_ms);
  void let_go();
  bool last_hold_lapsed();

 protected:
  // Gives what unblocks it, which any thread may call; or nothing if the driver cannot.
  virtual std::function<void()> block_stream() = 0;

 private:
  void watch(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::function<void()> unblock_;  // set while the stream is held
  std::chrono::steady_clock::time_point deadline_;
  bool lapsed_ = false;
  std::jthread watcher_;
};

}  // namespace opgauge
