// Which kernels this thread launches through opgauge.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "core/kernel_resources.hpp"

namespace opgauge {

// Listens for as long as it lives.
class LaunchLog {
 public:
  LaunchLog() : outer_(std::exchange(current(), this)) {}
  LaunchLog(const LaunchLog&) = delete;
  LaunchLog& operator=(const LaunchLog&) = delete;
  ~LaunchLog() { current() = outer_; }

  // `describe` is called only if a log listens.
  template <class Describe>
  static void note(Describe describe) {
    if (current() == nullptr) return;
    KernelResources kernel = describe();
    std::vector<KernelResources>& kernels = current()->kernels_;
    if (std::ranges::count(kernels, kernel.name, &KernelResources::name) == 0) {
      kernels.push_back(std::move(kernel));
    }
  }

  const std::vector<KernelResources>& kernels() const { return kernels_; }

 private:
  static LaunchLog*& current() {
    thread_local LaunchLog* log = nullptr;
    return log;
  }

  LaunchLog* outer_;
  std::vector<KernelResources> kernels_;
};

}  // namespace opgauge
