// The functions of CUDA's driver that we use, and each device's primary context.
#pragma once

#include <cuda.h>

#include "core/kernel_resources.hpp"
#include "device/shared_library.hpp"

namespace opgauge {

struct CudaApi {
  // The driver's name. Plain libcuda.so may be the toolkit's stub, which is only for linking.
  SharedLibrary library{{"libcuda.so.1"}, "install NVIDIA's driver"};
  OPGAUGE_IMPORT(cuGetErrorString);
  OPGAUGE_IMPORT(cuInit);
  OPGAUGE_IMPORT(cuDriverGetVersion);
  OPGAUGE_IMPORT(cuDeviceGet);
  OPGAUGE_IMPORT(cuDeviceGetName);
  OPGAUGE_IMPORT(cuDeviceGetAttribute);
  OPGAUGE_IMPORT(cuDevicePrimaryCtxRetain);
  OPGAUGE_IMPORT(cuCtxSetCurrent);
  OPGAUGE_IMPORT(cuCtxPushCurrent);
  OPGAUGE_IMPORT(cuCtxPopCurrent);
  OPGAUGE_IMPORT(cuCtxSynchronize);
  OPGAUGE_IMPORT(cuStreamCreate);
  OPGAUGE_IMPORT(cuStreamDestroy);
  OPGAUGE_IMPORT(cuStreamQuery);
  OPGAUGE_IMPORT(cuStreamSynchronize);
  OPGAUGE_IMPORT(cuMemAlloc);
  OPGAUGE_IMPORT(cuMemFree);
  OPGAUGE_IMPORT(cuMemPoolCreate);
  OPGAUGE_IMPORT(cuMemPoolSetAttribute);
  OPGAUGE_IMPORT(cuMemAllocFromPoolAsync);
  OPGAUGE_IMPORT(cuMemFreeAsync);
  OPGAUGE_IMPORT(cuMemHostAlloc);
  OPGAUGE_IMPORT(cuMemHostGetDevicePointer);
  OPGAUGE_IMPORT(cuMemcpyDtoDAsync);
  OPGAUGE_IMPORT(cuMemcpyHtoDAsync);
  OPGAUGE_IMPORT(cuMemcpyDtoHAsync);
  OPGAUGE_IMPORT(cuEventCreate);
  OPGAUGE_IMPORT(cuEventDestroy);
  OPGAUGE_IMPORT(cuEventRecord);
  OPGAUGE_IMPORT(cuEventSynchronize);
  OPGAUGE_IMPORT(cuModuleLoadData);
  OPGAUGE_IMPORT(cuModuleGetFunction);
  OPGAUGE_IMPORT(cuLaunchKernel);
  // Each of these may be null, which costs one feature.
  OPGAUGE_IMPORT_IF_PRESENT(cuDeviceGetPCIBusId);
  OPGAUGE_IMPORT_IF_PRESENT(cuFuncGetAttribute);
  OPGAUGE_IMPORT_IF_PRESENT(cuMemsetD8Async);
  OPGAUGE_IMPORT_IF_PRESENT(cuStreamWaitValue32);
  // New headers rename this to a version that older drivers lack; the signature is the same.
  decltype(&::cuEventElapsedTime) elapsed_time =
      library.find<decltype(&::cuEventElapsedTime)>("cuEventElapsedTime");

  template <class Exception = Error>
  void check(CUresult result, std::string_view function) const {
    if (result == CUDA_SUCCESS) return;
    if (result == CUDA_ERROR_STUB_LIBRARY) {
      fail<Declined>("libcuda.so.1 is the toolkit's stub; take its folder off LD_LIBRARY_PATH");
    }
    const char* text = nullptr;
    cuGetErrorString(result, &text);
    fail<Exception>("{} gave error {} ({})", function, static_cast<int>(result),
                    text != nullptr ? text : "unknown");
  }
};

// The primary context, which the runtime API and PyTorch also use. It is never released, so loaded
// kernels stay valid.
struct CudaContext {
  CUcontext context = nullptr;
  CUdevice device = 0;
  std::string name;
  std::string architecture;
  int multiprocessors = 0;
  std::size_t l2_bytes = 0;
  bool has_memory_pools = false;
};

// Both throw Declined if the machine lacks what they need.
const CudaApi& cuda_api();
const CudaContext& cuda_context(int ordinal);

// Compiles `text` for the current context, which must be `primary`'s.
CUmodule load_cuda_module(const CudaContext& primary, const std::string& text);

// A word of the host's memory that the current context's device can reach. It is never freed.
struct MappedWord {
  volatile std::uint64_t* word = nullptr;
  CUdeviceptr address = 0;
};
MappedWord allocate_mapped_word();

KernelResources resources_of(CUfunction function, const char* name);

}  // namespace opgauge
