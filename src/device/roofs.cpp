#include "device/roofs.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "device/kernel.hpp"
#include "device/tensor_cores.hpp"

namespace opgauge {
namespace dialect {
#include "device/roofs.cl"
}  // namespace dialect

namespace {

constexpr std::size_t largest_cache_bytes = 128 << 20;  // a B200's L2 has 126 MB
constexpr std::size_t least_cache_bytes = 256 << 10;

// Queues `steps` of some work.
using RoofWork = std::function<void(std::int64_t steps)>;

// The best of several, each long enough that starting it does not count.
double steps_per_ms(Device& device, const RoofWork& work, std::int64_t most_steps) {
  constexpr double enough_ms = 2;
  constexpr double hold_limit_ms = 100;
  constexpr int samples = 5;
  work(1);  // compiles
  device.synchronize();
  double best = 0;
  std::int64_t steps = 1;
  for (int sample = 0; sample < samples;) {
    device.accelerator()->hold(hold_limit_ms);
    device.start_timer();
    work(steps);
    const double milliseconds = std::max(device.stop_timer_ms(), 1e-6);
    if (milliseconds < enough_ms && steps < most_steps) {
      steps = std::min(most_steps, steps * (milliseconds < enough_ms / 8 ? 8 : 2));
      continue;
    }
    best = std::max(best, static_cast<double>(steps) / milliseconds);
    ++sample;
  }
  return best;
}

class RoofBench {
 public:
  RoofBench(Device& device, std::size_t bytes)
      : device_(device), queue_(device.accelerator()->queue()), memory_(device.allocate(bytes)) {
    const std::array<std::byte, 8> zero{};
    // Some drivers map memory only once it is written.
    if (!device.fill({memory_.get()}, bytes, 0))
      device.upload(memory_.get(), 0, zero.data(), zero.size());
  }

  // Enough to fill every multiprocessor.
  std::int64_t groups() const { return 8 * queue_->traits().processors; }

  void launch(const GroupProgram& program, const char* kernel,
              const dialect::RoofArguments& arguments) {
    void* const buffers[] = {memory_.get()};
    queue_->launch(program, kernel, arguments.groups, std::as_bytes(std::span(&arguments, 1)),
                   buffers);
  }

  double gflops_of(const GroupProgram& program, double flops_per_step) {
    const auto work = [&](std::int64_t steps) {
      launch(program, "products", {0, 0, steps, groups()});
    };
    return 1e-6 * flops_per_step * static_cast<double>(groups()) *
           steps_per_ms(device_, work, 1 << 20);
  }

  double gb_per_s_of_kernel(std::int64_t bytes, double written) {
    const std::int64_t words = bytes / 16;
    // Both parts start on a line.
    const std::int64_t read = std::llround(static_cast<double>(words) * (1 - written)) / 8 * 8;
    const auto work = [&](std::int64_t steps) {
      launch(roof_program(0), "traffic", {read, words - read, steps, groups()});
    };
    return 16e-6 * static_cast<double>(words) * steps_per_ms(device_, work, 1 << 16);
  }

  double gb_per_s_of_copy(std::int64_t bytes) {
    const std::int64_t half = bytes / 2 / 128 * 128;
    const auto work = [&](std::int64_t steps) {
      for (std::int64_t i = 0; i < steps; ++i)
        queue_->copy_bytes({memory_.get()}, {memory_.get(), half}, half);
    };
    return 2e-6 * static_cast<double>(half) * steps_per_ms(device_, work, 64);
  }

 private:
  Device& device_;
  std::unique_ptr<Queue> queue_;
  std::shared_ptr<void> memory_;
};

}  // namespace

GroupProgram roof_program(int variant) {
  return {[](int is_wide) -> std::string {
            return std::string("#define REAL ") + (is_wide != 0 ? "double\n" : "float\n") +
#include "roofs.cl.inc"
                ;
          },
          variant};
}

std::size_t flushing_bytes(const Device& device) {
  const std::size_t told =
      device.accelerator() != nullptr ? device.accelerator()->cache_bytes() : 0;
  return 2 * (told > 0 ? std::max(told, least_cache_bytes) : largest_cache_bytes);
}

Roof measure_bandwidth_roof(Device& device, std::size_t working_set_bytes, double written) {
  // A smaller set would show what the multiprocessors' own caches do, or what launching costs.
  const std::size_t told = device.accelerator()->cache_bytes();
  const std::size_t least = told > 0 ? std::max(told, least_cache_bytes) / 4 : 1 << 20;
  const std::size_t vast = told > 0 ? 4 * flushing_bytes(device) : flushing_bytes(device);
  const auto bytes = static_cast<std::int64_t>(std::clamp(working_set_bytes, least, vast));
  RoofBench bench(device, bytes);
  Roof roof{bench.gb_per_s_of_copy(bytes)};
  try {
    roof.rate = std::max(roof.rate, bench.gb_per_s_of_kernel(bytes, written));
  } catch (const Error& error) {
    device.synchronize();
    roof.doubt =
        fmt::format("the bandwidth roof is that of the driver's copy alone: {}", error.what());
  }
  // Without a size to go by, only a comparison with the memory's own roof can name the level.
  if (told > 0) roof.name = working_set_bytes <= told ? "l2" : "memory";
  return roof;
}

Roof measure_flops_roof(Device& device, ProductKind arithmetic) {
  RoofBench bench(device, 256);
  Roof best;
  if (arithmetic <= ProductKind::float32) {
    constexpr double flops_per_step =
        2.0 * group_size * int{dialect::ROOF_CHAINS} * int{dialect::ROOF_CHAINS};
    best = {
        bench.gflops_of(roof_program(arithmetic == ProductKind::float64 ? 1 : 0), flops_per_step),
        fmt::format("{} fma", name_of(arithmetic))};
  }
  const bool is_cuda = device.info().device_type == OPGAUGE_CUDA;
  const int capability = is_cuda ? std::stoi(device.info().architecture + 3) : 0;
  if (const auto loop = tensor_core_loop(arithmetic, capability)) {
    const double rate = bench.gflops_of(loop->program, loop->flops_per_step);
    if (rate > best.rate)
      best = {rate, fmt::format("{} {}", name_of(arithmetic), loop->instruction)};
  }
  if (best.rate == 0) {
    best.doubt = fmt::format(
        "there is no compute roof for {}: opgauge does not know this device's instructions for it",
        name_of(arithmetic));
  }
  return best;
}

double measure_empty_launch_ms(Device& device) {
  RoofBench bench(device, 256);
  const auto work = [&](std::int64_t steps) {
    for (std::int64_t i = 0; i < steps; ++i)
      bench.launch(roof_program(0), "nothing", {.groups = 1});
  };
  return 1 / steps_per_ms(device, work, 64);
}

}  // namespace opgauge
