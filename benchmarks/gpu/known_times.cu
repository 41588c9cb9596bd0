// Abs with a known cost on each side, to check the harness's own timing on a real device.
// With FAULTS_AT, a tensor of that many elements ends in a bad access.
#include <opgauge/engine.h>

#include <chrono>

#ifndef HOST_US
#define HOST_US 0
#endif
#ifndef DEVICE_US
#define DEVICE_US 20
#endif
#ifndef FAULTS_AT
#define FAULTS_AT 0
#endif

namespace {

__device__ unsigned long long device_nanoseconds() {
  unsigned long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void slow_absolute(const float* x, float* y, int64_t count) {
  const unsigned long long end = device_nanoseconds() + 1000 * DEVICE_US;
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) y[i] = fabsf(x[i]);
  while (device_nanoseconds() < end) continue;
}

opgauge_status execute(void*, const opgauge_call* call) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(HOST_US);
  while (std::chrono::steady_clock::now() < end) continue;
  const int64_t count = opgauge_element_count(call->inputs[0]);
  slow_absolute<<<1, 256, 0, static_cast<cudaStream_t>(call->stream)>>>(
      static_cast<const float*>(call->inputs[0]->data),
      count == FAULTS_AT ? nullptr : static_cast<float*>(call->outputs[0]->data), count);
  return OPGAUGE_OK;
}

const opgauge_variant variant = {sizeof variant, "ai.onnx.Abs", nullptr, "cuda",
                                 nullptr,        nullptr,       execute};
const opgauge_engine engine = {sizeof engine, OPGAUGE_ABI_VERSION, "known-times", nullptr, 1,
                               &variant};

}  // namespace

const opgauge_engine* opgauge_plugin(uint32_t) {
  return &engine;
}
