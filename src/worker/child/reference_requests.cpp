// What a worker does as a reference: one call in timed phases, and comparisons on its device.
#include "worker/child/responder.hpp"
#include "worker/link/failure.hpp"

namespace opgauge {
namespace {

// Each lap ends with the device idle. Compiling kernels is counted apart.
class PhaseClock {
 public:
  // Empty if the device failed to synchronize; `failure` then says how.
  std::optional<double> lap(Device& device) {
    try {
      device.synchronize();
    } catch (const Error& error) {
      failure.header["unsynchronized"] = error.what();
      return std::nullopt;
    }
    const double now = watch_.milliseconds() - kernel_compilation_ms();
    return now - std::exchange(last_, now);
  }

  Message failure;

 private:
  Stopwatch watch_;
  double last_ = 0;
};

}  // namespace

Message Responder::evaluate(const Message& request) {
  release();
  const double compiled_before = kernel_compilation_ms();
  PhaseClock clock;
  if (!clock.lap(open_device(description_.device.kind))) return clock.failure;

  prepare(request);
  Job& job = *job_;
  job.stage(request.tensors, {});
  job.kernel().bind(job.binding());
  const auto prepare_ms = clock.lap(job.device());
  if (!prepare_ms) return clock.failure;

  job.kernel().execute(job.binding());
  const auto execute_ms = clock.lap(job.device());
  if (!execute_ms) return clock.failure;

  const bool stays =
      request.header.at("stay") == true && job.device().kind() == description_.device.kind;
  Tensors outputs;
  job.kernel().collect(job.binding());
  if (!stays) outputs = job.binding().read_outputs();
  const auto materialize_ms = clock.lap(job.device());
  if (!materialize_ms) return clock.failure;

  if (stays) {
    // Error budgets are worked out on the host, from a copy. That is part of the comparison.
    outputs = job.binding().read_outputs();
    held_.resize(outputs.size());
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      if (!outputs[slot]) continue;
      const opgauge_tensor& tensor = *job.binding().call()->outputs[slot];
      // The job owns this memory, and both are released together.
      held_[slot] = {{std::shared_ptr<void>(), tensor.data},
                     tensor.byte_offset,
                     outputs[slot]->dtype(),
                     outputs[slot]->size()};
    }
  }
  const Tensors errors = job.kernel().allowed_errors();
  outputs.insert(outputs.end(), errors.begin(), errors.end());
  return {{{"prepare_ms", *prepare_ms},
           {"execute_ms", *execute_ms},
           {"materialize_ms", *materialize_ms},
           {"compile_ms", kernel_compilation_ms() - compiled_before},
           {"stayed", stays}},
          std::move(outputs)};
}

Message Responder::follow(const Message& request) {
  release();
  const auto middle = request.tensors.begin() + request.header.at("inputs").get<int>();
  const Message with_inputs{request.header, {request.tensors.begin(), middle}};
  prepare(with_inputs);
  Job& job = *job_;
  job.stage(with_inputs.tensors, {});
  job.kernel().bind(job.binding());
  return {{}, job.kernel().follow({middle, request.tensors.end()})};
}

Message Responder::hold(const Message& request) {
  release();
  Device& device = open_device(description_.device.kind);
  const Stopwatch watch;
  for (const auto& tensor : request.tensors) {
    held_.push_back(tensor ? upload_tensor(device, *tensor) : DeviceTensor{});
  }
  device.synchronize();
  return {{{"milliseconds", watch.milliseconds()}}};
}

Message Responder::compare(const Message& request) {
  const Json& header = request.header;
  const ElementRule rule{header.at("by_bits"), header.at("absolute"), header.at("relative"),
                         request.tensors.at(1)};
  const double share =
      largest_error_share(open_device(description_.device.kind), request.tensors.at(0).value(),
                          held_.at(header.at("slot")), rule);
  // As a tensor, because JSON has no infinity.
  return {{}, {Tensor::from_doubles(DType::float64, {}, std::span(&share, 1))}};
}

}  // namespace opgauge
