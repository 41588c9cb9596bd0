// Stands in for libcuda.so.1, with the real header's signatures. Its memory is the host's, and so
// are its cores. It holds each stream's work back until that stream is waited for, and insists on a
// current context.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <vector>

#include "mock_kernels.hpp"

struct CUctx_st {};
struct CUstream_st {};
struct CUmemPoolHandle_st {};
struct CUfunc_st {
  void* library;
  std::string name;
};
struct CUevent_st {
  std::chrono::steady_clock::time_point time;
};

namespace {

CUctx_st primary;
CUmemPoolHandle_st pool;
thread_local std::vector<CUcontext> contexts;
std::map<CUstream, std::vector<std::function<void()>>> queued;

CUresult in_context() {
  return !contexts.empty() && contexts.back() == &primary ? CUDA_SUCCESS
                                                          : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult enqueue(CUstream stream, std::function<void()> work) {
  queued[stream].push_back(std::move(work));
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
  return give(version, 99000);
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return give(device, ordinal);
}
CUresult cuDeviceGetName(char* name, int capacity, CUdevice) {
  std::snprintf(name, capacity, "Mock GPU");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  if (which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return give(value, 2);
  return give(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return give(context, &primary);
}
CUresult cuCtxSetCurrent(CUcontext context) {
  if (!contexts.empty()) contexts.pop_back();
  return cuCtxPushCurrent(context);
}
CUresult cuCtxPushCurrent(CUcontext context) {
  contexts.push_back(context);
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  if (contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  *context = contexts.back();
  contexts.pop_back();
  return CUDA_SUCCESS;
}
CUresult cuCtxSynchronize() {
  while (!queued.empty()) cuStreamSynchronize(queued.begin()->first);
  return in_context();
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  *stream = new CUstream_st;
  return in_context();
}
CUresult cuStreamDestroy(CUstream stream) {
  cuStreamSynchronize(stream);
  delete stream;
  return CUDA_SUCCESS;
}
CUresult cuStreamSynchronize(CUstream stream) {
  for (const auto& work : queued[stream]) work();
  queued.erase(stream);
  return in_context();
}
CUresult cuStreamQuery(CUstream stream) {
  if (!queued.contains(stream)) return in_context();
  cuStreamSynchronize(stream);
  return CUDA_ERROR_NOT_READY;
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
CUresult cuMemPoolCreate(CUmemoryPool* created, const CUmemPoolProps*) {
  return give(created, &pool);
}
CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, void*) {
  return CUDA_SUCCESS;
}
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* pointer, size_t bytes, CUmemoryPool, CUstream) {
  return cuMemAlloc(pointer, bytes);
}
CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
  return enqueue(stream, [=] { cuMemFree(pointer); });
}
CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
  *memory = std::malloc(bytes);
  return in_context();
}
CUresult cuMemHostGetDevicePointer(CUdeviceptr* pointer, void* memory, unsigned) {
  return give(pointer, reinterpret_cast<CUdeviceptr>(memory));
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return enqueue(stream, [=] { std::memcpy(reinterpret_cast<void*>(to), from, bytes); });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return enqueue(stream, [=] { std::memcpy(to, reinterpret_cast<void*>(from), bytes); });
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return cuMemcpyDtoHAsync(reinterpret_cast<void*>(to), from, bytes, stream);
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  *event = new CUevent_st;
  return in_context();
}
CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
  const auto stamp = [event] { event->time = std::chrono::steady_clock::now(); };
  if (queued.contains(stream)) return enqueue(stream, stamp);
  stamp();
  return in_context();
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

// The image is the text, which the mock NVRTC passes on.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const std::string text = static_cast<const char*>(image);
  if (text.find("GROUP_KERNEL") == std::string::npos) return CUDA_ERROR_NOT_SUPPORTED;
  *module = static_cast<CUmodule>(mock::compile(text));
  return *module != nullptr ? in_context() : CUDA_ERROR_INVALID_IMAGE;
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  if (::dlsym(module, name) == nullptr) return CUDA_ERROR_NOT_FOUND;
  return give(function, new CUfunc_st{module, name});
}
CUresult cuLaunchKernel(CUfunction function, unsigned groups, unsigned, unsigned, unsigned threads,
                        unsigned, unsigned, unsigned, CUstream stream, void** parameters, void**) {
  if (groups == 0 || groups > INT32_MAX || threads > 1024) return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream,
                 mock::bind(function->library, function->name, groups, threads, parameters));
}
