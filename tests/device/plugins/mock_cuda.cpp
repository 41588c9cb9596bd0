// Stands in for libcuda.so.1, with the real header's signatures. Its memory is the host's, and it
// runs no kernel. It holds copies back until they are waited for, and insists on a current context.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

struct CUctx_st {};
struct CUstream_st {};
struct CUevent_st {
  std::chrono::steady_clock::time_point time;
};

namespace {

CUctx_st primary;
thread_local CUcontext current = nullptr;
std::vector<std::function<void()>> queued;

CUresult in_context() {
  return current == &primary ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult enqueue(std::function<void()> work) {
  queued.push_back(std::move(work));
  return in_context();
}

template <class T, class Value>
CUresult give(T* result, Value value) {
  *result = value;
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuGetErrorString(CUresult, const char** text) {
  return give(text, "from the mock driver");
}
CUresult cuInit(unsigned) {
  return CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int* version) {
  return give(version, CUDA_VERSION);
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return give(device, ordinal);
}
CUresult cuDeviceGetName(char* name, int capacity, CUdevice) {
  std::snprintf(name, capacity, "Mock GPU");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  return give(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return give(context, &primary);
}
CUresult cuCtxSetCurrent(CUcontext context) {
  return give(&current, context);
}
CUresult cuCtxSynchronize() {
  for (const auto& work : queued) work();
  queued.clear();
  return in_context();
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  *stream = new CUstream_st;
  return in_context();
}
CUresult cuStreamDestroy(CUstream stream) {
  delete stream;
  return CUDA_SUCCESS;
}
CUresult cuStreamSynchronize(CUstream) {
  return cuCtxSynchronize();
}

CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  if (bytes == 0 || bytes > size_t{1} << 32) return CUDA_ERROR_OUT_OF_MEMORY;
  *pointer = reinterpret_cast<CUdeviceptr>(std::malloc(bytes));
  return in_context();
}
CUresult cuMemFree(CUdeviceptr pointer) {
  std::free(reinterpret_cast<void*>(pointer));
  return CUDA_SUCCESS;
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) {
  return enqueue([=] { std::memcpy(reinterpret_cast<void*>(to), from, bytes); });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream) {
  return enqueue([=] { std::memcpy(to, reinterpret_cast<void*>(from), bytes); });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  *event = new CUevent_st;
  return in_context();
}
CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}
CUresult cuEventRecord(CUevent event, CUstream) {
  const auto now = std::chrono::steady_clock::now();
  return enqueue([=] { event->time = now; });
}
CUresult cuEventSynchronize(CUevent) {
  return cuCtxSynchronize();
}
#undef cuEventElapsedTime
extern "C" __attribute__((visibility("default"))) CUresult cuEventElapsedTime(float* milliseconds,
                                                                              CUevent start,
                                                                              CUevent end) {
  if (!queued.empty()) return CUDA_ERROR_NOT_READY;
  return give(milliseconds,
              std::chrono::duration<float, std::milli>(end->time - start->time).count());
}

CUresult cuModuleLoadData(CUmodule*, const void*) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char*) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, CUstream, void**, void**) {
  return CUDA_ERROR_NOT_SUPPORTED;
}
