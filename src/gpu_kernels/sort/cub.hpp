// CUB's sort and scan, which nvcc compiles. They run in the current context.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opgauge::gpu_kernels {

// False if the driver is older than the toolkit of the build, or the device older than sm_80.
bool cub_can_run();

struct CubSort {
  void* keys[2];               // the input, and a spare array
  std::uint32_t* payloads[2];  // null for none
  bool wide_keys;
  int count;
  int bits;
  void* stream;
  bool keys_moved;  // whether the result is in the spare array
  bool payloads_moved;
};

// With null scratch they only set `bytes`. They give null, or the text of an error.
const char* cub_sort(void* scratch, std::size_t& bytes, CubSort& job);
const char* cub_scan(void* scratch, std::size_t& bytes, std::uint32_t* entries, int count,
                     void* stream);

}  // namespace opgauge::gpu_kernels
