#include "device/accelerator.hpp"

#include <utility>

namespace opgauge {

bool Accelerator::hold(double limit_ms) {
  let_go();
  if (!watcher_.joinable())
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  std::function<void()> unblock = block_stream();
  if (!unblock) return false;
  const std::scoped_lock lock(mutex_);
  unblock_ = std::move(unblock);
  lapsed_ = false;
  deadline_ = std::chrono::steady_clock::now() +
              std::chrono::microseconds(static_cast<std::int64_t>(1000 * limit_ms));
  changed_.notify_one();
  return true;
}

void Accelerator::let_go() {
  const std::scoped_lock lock(mutex_);
  if (unblock_) std::exchange(unblock_, nullptr)();
}

bool Accelerator::last_hold_lapsed() {
  const std::scoped_lock lock(mutex_);
  return lapsed_;
}

void Accelerator::watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return unblock_ != nullptr; }) &&
         !stop.stop_requested()) {
    const auto deadline = deadline_;
    const bool is_newer =
        changed_.wait_until(lock, stop, deadline, [&] { return deadline_ != deadline; });
    if (is_newer || !unblock_) continue;
    lapsed_ = true;
    std::exchange(unblock_, nullptr)();
  }
}

}  // namespace opgauge
