#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "gpu_kernels/sort/cub.hpp"

namespace opgauge::gpu_kernels {
namespace {

__global__ void probe() {}

const char* text_of(cudaError_t error) {
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

template <class Key>
cudaError_t sort_as(void* scratch, std::size_t& bytes, CubSort& job) {
  cub::DoubleBuffer<Key> keys(static_cast<Key*>(job.keys[0]), static_cast<Key*>(job.keys[1]));
  cub::DoubleBuffer<std::uint32_t> payloads(job.payloads[0], job.payloads[1]);
  const auto stream = static_cast<cudaStream_t>(job.stream);
  const cudaError_t error =
      job.payloads[0] != nullptr
          ? cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, payloads, job.count, 0, job.bits,
                                            stream)
          : cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, job.count, 0, job.bits, stream);
  job.keys_moved = keys.selector != 0;
  job.payloads_moved = payloads.selector != 0;
  return error;
}

}  // namespace

bool cub_can_run() {
  cudaFuncAttributes attributes;
  if (cudaFuncGetAttributes(&attributes, probe) == cudaSuccess) return true;
  cudaGetLastError();  // or CUB would take it for its own, on another device
  return false;
}

const char* cub_sort(void* scratch, std::size_t& bytes, CubSort& job) {
  return text_of(job.wide_keys ? sort_as<std::uint64_t>(scratch, bytes, job)
                               : sort_as<std::uint32_t>(scratch, bytes, job));
}

const char* cub_scan(void* scratch, std::size_t& bytes, std::uint32_t* entries, int count,
                     void* stream) {
  return text_of(cub::DeviceScan::ExclusiveSum(scratch, bytes, entries, entries, count,
                                               static_cast<cudaStream_t>(stream)));
}

}  // namespace opgauge::gpu_kernels
