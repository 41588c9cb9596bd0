// For tests of the GPU kernels: a queue that shows which way a call went, and guarded memory.
#pragma once

#include <gmock/gmock.h>

#include <set>
#include <vector>

#include "core/random.hpp"
#include "device/open_device.hpp"
#include "gpu_kernels/tensor.hpp"

namespace opgauge::gpu_kernels {

using Bytes = std::vector<unsigned char>;
using Extents = std::vector<i64>;

// Also fills scratch memory with rubbish, which a kernel must not take for its own.
class WatchedQueue : public Queue {
 public:
  WatchedQueue(std::unique_ptr<Queue> real, Device& device)
      : Queue(real->traits()), real_(std::move(real)), device_(device) {}

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    std::shared_ptr<void> memory = real_->allocate(bytes);
    device_.upload(memory.get(), 0, Bytes(bytes, 0x5a).data(), bytes);
    return memory;
  }
  void copy_bytes(DeviceAddress from, DeviceAddress to, std::size_t bytes) override {
    launched.insert("bytes");
    real_->copy_bytes(from, to, bytes);
  }
  void launch(const GroupProgram& program, const char* kernel, i64 tasks,
              std::span<const std::byte> arguments, std::span<void* const> buffers) override {
    launched.insert(kernel);
    real_->launch(program, kernel, std::min(tasks, most_groups), arguments, buffers);
  }
  void* open_mailbox() override { return real_->open_mailbox(); }
  u64 wait_for_mail() override {
    ++waits;
    return real_->wait_for_mail();
  }
  void finish() override {
    ++waits;
    real_->finish();
  }

  std::multiset<std::string> launched;
  int waits = 0;
  i64 most_groups = INT64_MAX;  // few make each group take several tasks

 private:
  std::unique_ptr<Queue> real_;
  Device& device_;
};

class OnQueue : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    void* stream = device().info().stream;
    const bool is_cuda = device().kind() == "cuda";
    queue_ = std::make_unique<WatchedQueue>(
        is_cuda ? queue_on_cuda(0, stream) : queue_on_opencl(stream), device());
  }

  WatchedQueue& queue() { return *queue_; }
  // With nothing on its record.
  WatchedQueue& fresh_queue() {
    queue_->launched.clear();
    queue_->waits = 0;
    return *queue_;
  }

  std::shared_ptr<void> upload(const Bytes& bytes) {
    std::shared_ptr<void> memory = device().allocate(bytes.size());
    device().upload(memory.get(), 0, bytes.data(), bytes.size());
    return memory;
  }
  Bytes download(void* memory, std::size_t count) {
    Bytes bytes(count);
    device().download(memory, 0, bytes.data(), count);
    return bytes;
  }

  // Each test draws the same numbers in every run.
  u64 draw() { return random_bits(8, drawn_++); }
  i64 below(i64 limit) { return static_cast<i64>(draw() % limit); }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

 private:
  std::unique_ptr<WatchedQueue> queue_;
  u64 drawn_ = 0;
};

}  // namespace opgauge::gpu_kernels
