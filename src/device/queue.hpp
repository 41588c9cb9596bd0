// A caller's stream on OpenCL or CUDA, with what the tuned kernels need: scratch memory, launches
// of cooperating groups (see groups.cl), and one word that comes back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace opgauge {

inline constexpr int group_size = 256;  // GROUP_SIZE in groups.cl

// Each variant of a text is compiled once in a process, when one of its kernels is first launched.
struct GroupProgram {
  std::string (*text)(int variant);
  int variant = 0;
};

// With the dialect in front.
std::string complete_text(const GroupProgram& program);

// An OpenCL buffer is a handle, so the offset travels apart.
struct DeviceAddress {
  void* memory = nullptr;
  std::int64_t offset = 0;  // in bytes
};

// For one call, on one thread. Failures throw Error. Only the last two functions wait.
class Queue {
 public:
  struct Traits {
    bool is_cuda = false;
    void* stream = nullptr;
    std::int64_t processors = 1;
  };

  explicit Queue(const Traits& traits) : traits_(traits) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  const Traits& traits() const { return traits_; }

  // Aligned to 128 bytes. It may be dropped while work on it is queued, but not after the queue.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  virtual void copy_bytes(DeviceAddress from, DeviceAddress to, std::size_t bytes) = 0;
  // Starts up to `tasks` groups of `GROUP_KERNEL kernel(ARGUMENTS(Type) arguments, BUFFER...)`.
  // The name must last as long as the process.
  virtual void launch(const GroupProgram& program, const char* kernel, std::int64_t tasks,
                      std::span<const std::byte> arguments, std::span<void* const> buffers) = 0;

  // A buffer to which one kernel must then post a word other than 0.
  virtual void* open_mailbox() = 0;
  // On CUDA it returns as soon as the word is posted, while the kernel may still run.
  virtual std::uint64_t wait_for_mail() = 0;
  virtual void finish() = 0;

 private:
  Traits traits_;
};

// A library's own allocator, whose memory is reused in the order of the queue's stream.
using ScratchSource = std::function<std::shared_ptr<void>(std::size_t bytes)>;

// All three throw Declined if the machine has no such device.
std::unique_ptr<Queue> queue_on_opencl(void* command_queue);
// The device's primary context is current until the queue is destroyed.
std::unique_ptr<Queue> queue_on_cuda(int ordinal, void* stream, ScratchSource scratch = {});
// Memory that belongs to no stream: freeing it, on any thread, waits for the device.
std::shared_ptr<void> allocate_on_cuda(int ordinal, std::size_t bytes);

}  // namespace opgauge
