#include "device/digest.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "device/kernel.hpp"

namespace opgauge {
namespace dialect {
#include "device/digest.cl"
}  // namespace dialect

const GroupProgram& digest_program() {
  static constexpr GroupProgram program{[](int /*variant*/) -> std::string {
    return
#include "digest.cl.inc"
        ;
  }};
  return program;
}

std::uint64_t digest_on_device(Device& device, DeviceAddress where, std::size_t bytes) {
  static const std::int64_t seed = std::random_device()();
  const std::unique_ptr<Queue> queue = device.accelerator()->queue();
  const auto base = queue->traits().is_cuda ? reinterpret_cast<std::intptr_t>(where.memory) : 0;
  const auto size = static_cast<std::int64_t>(bytes);
  const std::int64_t head = std::min(size, -(base + where.offset) & 7);
  const dialect::DigestArguments arguments{where.offset, head, (size - head) / 8, (size - head) % 8,
                                           seed};

  std::vector<std::uint64_t> sums(8 * queue->traits().processors);
  const std::size_t sum_bytes = std::span(sums).size_bytes();
  const std::shared_ptr<void> on_device = queue->allocate(sum_bytes);
  // A launch may have fewer groups than it was asked for.
  device.upload(on_device.get(), 0, sums.data(), sum_bytes);
  void* const buffers[] = {where.memory, on_device.get()};
  queue->launch(digest_program(), "digest", std::ssize(sums),
                std::as_bytes(std::span(&arguments, 1)), buffers);
  device.download(on_device.get(), 0, sums.data(), sum_bytes);
  return std::accumulate(sums.begin(), sums.end(), std::uint64_t{bytes});
}

}  // namespace opgauge
