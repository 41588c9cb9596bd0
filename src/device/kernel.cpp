#include "device/kernel.hpp"

#include <chrono>
#include <map>

#include "core/tensor.hpp"
#include "device/backend.hpp"
#include "device/nvrtc.hpp"

namespace opgauge {
namespace {

std::chrono::duration<double, std::milli> time_spent_compiling{};

std::string complete_text(const KernelSource& source) {
  const std::string dialect_text =
#include "dialect.cl.inc"
#include "view.cl.inc"
      ;
  return dialect_text + source.text;
}

}  // namespace

DeviceKernel::DeviceKernel(int device_type, const KernelSource& source) {
  // Never destroyed: at exit the driver may be gone first.
  static auto& compiled = *new std::map<std::pair<int, const char*>, Launcher>;
  Launcher& launcher = compiled[{device_type, source.text}];
  launcher_ = &launcher;
  if (launcher) return;

  const auto start = std::chrono::steady_clock::now();
  if (device_type == OPGAUGE_OPENCL) {
    launcher = build_for_opencl(complete_text(source), source.argument_bytes);
  } else if (device_type == OPGAUGE_CUDA) {
    launcher = build_for_cuda(complete_text(source));
  } else {
    fail<Declined>("opgauge's kernels run only on OpenCL and CUDA devices");
  }
  time_spent_compiling += std::chrono::steady_clock::now() - start;
}

void DeviceKernel::launch(const Launch& launch) const {
  if (launch.count > 0) (*launcher_)(launch);
}

double kernel_compilation_ms() {
  return time_spent_compiling.count();
}

std::string compile_for_cuda(const KernelSource& source, const std::string& architecture) {
  return compile_with_nvrtc(complete_text(source), architecture);
}

dialect::View view_of(DType dtype, std::span<const std::int64_t> shape,
                      std::span<const std::int64_t> strides, std::size_t byte_offset) {
  if (shape.size() > dialect::MAX_RANK ||
      std::ranges::any_of(shape, [](std::int64_t extent) { return extent > INT32_MAX; })) {
    fail<Declined>("shape {} has more than {} axes, or an extent of 2^31 or more",
                   format_shape(shape), static_cast<int>(dialect::MAX_RANK));
  }
  if (!is_basic(dtype)) fail<Declined>("there is no kernel for {}", name_of(dtype));
  const opgauge_dtype type = to_abi(dtype);
  static_assert(dialect::SIGNED == +OPGAUGE_INT && dialect::UNSIGNED == +OPGAUGE_UINT &&
                dialect::FLOAT == +OPGAUGE_FLOAT && dialect::BFLOAT == +OPGAUGE_BFLOAT &&
                dialect::BOOLEAN == +OPGAUGE_BOOL);
  dialect::View view{.code = type.code,
                     .width = static_cast<short>(size_of(dtype)),
                     .rank = static_cast<int>(shape.size()),
                     .origin = static_cast<std::int64_t>(byte_offset)};
  std::ranges::copy(shape, view.shape);
  std::ranges::copy(strides, view.strides);
  return view;
}

}  // namespace opgauge
