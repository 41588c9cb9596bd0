// The mock driver's streams. Work is held back until something waits for it, and then runs in the
// order, and at the times, that a device working beside the host would have given it.
#pragma once

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <thread>

namespace mock {

inline double now_us() {
  return std::chrono::duration<double, std::micro>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

struct Work {
  std::function<void(double start_us)> run;
  std::optional<double> device_us;  // else as long as `run` takes
  std::function<bool()> is_ready;   // if set, the stream waits for it
  double queued_us = now_us();
};

class Timeline {
 public:
  void add(const void* stream, Work work) { streams_[stream].queued.push_back(std::move(work)); }

  bool is_idle(const void* stream) {
    return streams_[stream].queued.empty() && streams_[stream].busy_until_us <= now_us();
  }

  // Runs all that is not held.
  void advance() {
    while (Stream* next = earliest()) {
      const double start_us = next->next_start_us();
      const Work work = std::move(next->queued.front());
      next->queued.pop_front();
      const double before_us = now_us();
      if (work.run) work.run(start_us);
      next->busy_until_us = start_us + work.device_us.value_or(now_us() - before_us);
    }
  }

  void wait_for(const void* stream) {
    for (advance(); !is_idle(stream); advance()) {
      if (!streams_[stream].queued.empty()) std::this_thread::yield();
    }
  }

  void wait_for_all() {
    for (const auto& [stream, state] : streams_) wait_for(stream);
  }

 private:
  struct Stream {
    std::deque<Work> queued;
    double busy_until_us = 0;

    double next_start_us() const { return std::max(busy_until_us, queued.front().queued_us); }
  };

  Stream* earliest() {
    Stream* found = nullptr;
    for (auto& [key, stream] : streams_) {
      if (stream.queued.empty()) continue;
      if (Work& first = stream.queued.front(); first.is_ready) {
        if (!first.is_ready()) continue;
        first = {.device_us = 0};
      }
      if (found == nullptr || stream.next_start_us() < found->next_start_us()) found = &stream;
    }
    return found;
  }

  std::map<const void*, Stream> streams_;
};

}  // namespace mock
