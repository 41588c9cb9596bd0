// The GPU kernels as an engine: on CUDA, or else on OpenCL.
#include "device/nvrtc.hpp"
#include "engines/adapter.hpp"
#include "engines/builtin.hpp"
#include "gpu_kernels/copy/copy.hpp"
#include "gpu_kernels/unique/unique.hpp"
#include "ops/movement/movement.hpp"

namespace opgauge {
namespace {

std::unique_ptr<Queue> queue_of(const opgauge_call& call) {
  const opgauge_location& device = call.inputs[0]->device;
  return device.device_type == OPGAUGE_CUDA ? queue_on_cuda(device.device_id, call.stream)
                                            : queue_on_opencl(call.stream);
}

gpu_kernels::DeviceView device_view_of(const opgauge_tensor& tensor) {
  return {mutable_view_of(tensor), static_cast<std::int64_t>(tensor.byte_offset)};
}

// Without a compiler the engine can do nothing on a device, and the next one should have its turn.
void check_compiles(const opgauge_problem& abi) {
  if (abi.inputs[0]->device.device_type == OPGAUGE_CUDA) require_nvrtc();
}

class GpuUnique {
 public:
  GpuUnique(const opgauge_problem& abi, opgauge_plan& /*plan*/) : options_(unique_options(abi)) {
    check_compiles(abi);
  }

  void execute(const opgauge_call& call) const {
    const std::unique_ptr<Queue> queue = queue_of(call);
    const gpu_kernels::DeviceView input = device_view_of(*call.inputs[0]);
    std::shared_ptr<void> unwanted_values;
    const auto allocate = [&](gpu_kernels::UniqueOutput output,
                              std::span<const std::int64_t> shape) -> DeviceAddress {
      const auto slot = static_cast<std::size_t>(output);
      if (call.outputs[slot] == nullptr) {
        unwanted_values = queue->allocate(element_count(shape) * size_of(input.view.dtype));
        return {unwanted_values.get()};
      }
      const opgauge_tensor* tensor =
          call.allocate_output(&call, slot, static_cast<std::int32_t>(shape.size()), shape.data());
      if (tensor == nullptr) fail("{}", call.message->text);
      return {tensor->data, static_cast<std::int64_t>(tensor->byte_offset)};
    };
    gpu_kernels::unique(*queue, input, options_, allocate);
  }

 private:
  UniqueOptions options_;
};

class GpuCopy {
 public:
  GpuCopy(const opgauge_problem& abi, opgauge_plan& /*plan*/) {
    check_compiles(abi);
    const Problem problem = problem_from_abi(abi);
    moved_ = moved_view(problem.nodes.at(0), problem.inputs);
  }

  void execute(const opgauge_call& call) const {
    gpu_kernels::DeviceView source = device_view_of(*call.inputs[0]);
    source.view.shape = moved_.layout.shape;
    source.view.strides = moved_.layout.strides;
    gpu_kernels::copy_from(*queue_of(call), source, moved_.offset,
                           device_view_of(*call.outputs[0]));
  }

 private:
  MovedView moved_;
};

}  // namespace

std::vector<opgauge_variant> tuned_gpu_variants() {
  std::vector<opgauge_variant> variants;
  for (const char* device : {"cuda", "opencl"}) {
    variants.push_back(make_variant<GpuUnique>("ai.onnx.Unique", device, device));
    for (const char* op : {"ai.onnx.Transpose", "ai.onnx.Slice", "ai.onnx.Expand"}) {
      variants.push_back(make_variant<GpuCopy>(op, device, device));
    }
  }
  return variants;
}

}  // namespace opgauge
