// Kernels written once, in the dialect of dialect.cl, and compiled at run time for OpenCL or CUDA.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "core/dtype.hpp"

namespace opgauge {

// The host's side of the dialect: enough to include a kernel's file for its arguments' struct.
namespace dialect {
using i64 = std::int64_t;
#include "device/view.cl"
}  // namespace dialect

// Defines `KERNEL run(i64 count, ARGUMENTS arguments, BUFFER first, BUFFER second, ...)`.
struct KernelSource {
  const char* text;
  std::size_t argument_bytes;  // sizeof(ARGUMENTS)
};

struct Launch {
  void* stream;
  std::int64_t count;  // of work items
  std::span<const std::byte> arguments;
  std::span<void* const> buffers;  // null where an operand is absent
};

class DeviceKernel {
 public:
  using Launcher = std::function<void(const Launch&)>;

  // `device_type` is OPGAUGE_OPENCL or OPGAUGE_CUDA. Each source is compiled once in a process.
  // Throws Declined if the machine cannot run it, and Error with the compiler's log.
  DeviceKernel(int device_type, const KernelSource& source);

  // Queues the work and returns.
  void launch(const Launch& launch) const;

 private:
  const Launcher* launcher_;
};

// The time that this process has spent compiling kernels, so that callers can leave it out.
double kernel_compilation_ms();

// Machine code for `architecture` ("sm_90"). Needs NVRTC, but no GPU or driver.
std::string compile_for_cuda(const KernelSource& source, const std::string& architecture);

// Throws Declined for a shape that a View cannot hold.
dialect::View view_of(DType dtype, std::span<const std::int64_t> shape,
                      std::span<const std::int64_t> strides, std::size_t byte_offset);

}  // namespace opgauge
