// Stands in for libcuda.so.1, with the real header's signatures. Its memory is the host's, and so
// are its cores. It insists on a current context, and an error of the device stays.
//   MOCK_EXCLUSIVE  a file: the one process that has locked it gets a context
//   MOCK_LOG        a file that gets a line for each allocation, copy and fill
//   MOCK_CAPABILITY, MOCK_RELEASE, MOCK_CANNOT_HOLD, MOCK_NO_POOLS
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <vector>

#include "mock_kernels.hpp"
#include "mock_timeline.hpp"
#include "settings.hpp"

struct CUctx_st {};
struct CUstream_st {};
struct CUmemPoolHandle_st {};
struct CUfunc_st {
  void* library;
  std::string name;
};
struct CUevent_st {
  CUstream stream = nullptr;
  std::optional<double> time_us;
};

namespace {

CUctx_st primary;
CUmemPoolHandle_st pool;
thread_local std::vector<CUcontext> contexts;
mock::Timeline timeline;
CUresult lasting_error = CUDA_SUCCESS;

CUresult in_context() {
  return !contexts.empty() && contexts.back() == &primary ? lasting_error
                                                          : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult enqueue(CUstream stream, std::function<void()> work) {
  timeline.add(stream, {[work = std::move(work)](double /*start_us*/) { work(); }});
  return in_context();
}

void note(const char* what, size_t bytes) {
  static const char* const path = std::getenv("MOCK_LOG");
  static const int file = path != nullptr ? ::open(path, O_WRONLY | O_CREAT | O_APPEND, 0600) : -1;
  if (file >= 0) ::dprintf(file, "%s %zu\n", what, bytes);
}

template <class T, class Value>
CUresult give(T* result, Value value) {
  *result = value;
  return CUDA_SUCCESS;
}

}  // namespace

// For test engines: takes `host_us` of the caller's time, and queues `work` to take `device_us`.
// If that gives false, it has made a misaligned access.
extern "C" __attribute__((visibility("default"))) void mock_launch(CUstream stream, double host_us,
                                                                   double device_us,
                                                                   std::function<bool()> work) {
  const double launched_us = mock::now_us() + host_us;
  const auto run = [work = std::move(work)](double /*start_us*/) {
    if (!work()) lasting_error = CUDA_ERROR_MISALIGNED_ADDRESS;
  };
  while (mock::now_us() < launched_us) continue;
  timeline.add(stream, {run, device_us});
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  return give(
      text, error == CUDA_ERROR_MISALIGNED_ADDRESS ? "misaligned address" : "from the mock driver");
}
CUresult cuGetErrorName(CUresult error, const char** text) {
  return cuGetErrorString(error, text);
}
CUresult cuInit(unsigned) {
  return CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int* version) {
  return give(version, setting("MOCK_RELEASE") != 0 ? setting("MOCK_RELEASE") : 99000);
}
CUresult cuDeviceGetCount(int* count) {
  return give(count, 1);
}
CUresult cuDeviceGetPCIBusId(char* text, int capacity, CUdevice) {
  std::snprintf(text, capacity, "0000:17:00.0");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return give(device, ordinal);
}
CUresult cuDeviceGetName(char* name, int capacity, CUdevice) {
  std::snprintf(name, capacity, "Mock GPU");
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  const long capability = setting("MOCK_CAPABILITY") != 0 ? setting("MOCK_CAPABILITY") : 90;
  const std::map<CUdevice_attribute, long> values = {
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 2},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 256 << 10},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, setting("MOCK_NO_POOLS") == 0},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability % 10}};
  return give(value, values.contains(which) ? values.at(which) : 0);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  static const char* const path = std::getenv("MOCK_EXCLUSIVE");
  static const int lock = path != nullptr ? ::open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
  if (lock >= 0 && ::flock(lock, LOCK_EX | LOCK_NB) != 0) return CUDA_ERROR_DEVICE_UNAVAILABLE;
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
  timeline.wait_for_all();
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
  timeline.wait_for(stream);
  return in_context();
}
CUresult cuStreamQuery(CUstream stream) {
  if (timeline.is_idle(stream)) return in_context();
  timeline.advance();
  return CUDA_ERROR_NOT_READY;
}
CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned) {
  if (setting("MOCK_CANNOT_HOLD") != 0) return CUDA_ERROR_NOT_SUPPORTED;
  const auto* word = reinterpret_cast<const volatile cuuint32_t*>(address);
  timeline.add(stream, {.is_ready = [=] { return static_cast<int>(*word - value) >= 0; }});
  return in_context();
}

CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  if (bytes == 0 || bytes > size_t{1} << 32) return CUDA_ERROR_OUT_OF_MEMORY;
  *pointer = reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  note("allocate", bytes);
  return in_context();
}
CUresult cuMemFree(CUdeviceptr pointer) {
  timeline.wait_for_all();
  std::free(reinterpret_cast<void*>(pointer));
  return CUDA_SUCCESS;
}
CUresult cuMemPoolCreate(CUmemoryPool* created, const CUmemPoolProps*) {
  return setting("MOCK_NO_POOLS") != 0 ? CUDA_ERROR_NOT_SUPPORTED : give(created, &pool);
}
CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, void*) {
  return CUDA_SUCCESS;
}
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* pointer, size_t bytes, CUmemoryPool, CUstream) {
  return cuMemAlloc(pointer, bytes);
}
CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
  return enqueue(stream, [=] { std::free(reinterpret_cast<void*>(pointer)); });
}
CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
  *memory = std::malloc(bytes);
  return in_context();
}
CUresult cuMemHostGetDevicePointer(CUdeviceptr* pointer, void* memory, unsigned) {
  return give(pointer, reinterpret_cast<CUdeviceptr>(memory));
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  note("upload", bytes);
  return enqueue(stream, [=] { std::memcpy(reinterpret_cast<void*>(to), from, bytes); });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  note("download", bytes);
  return enqueue(stream, [=] { std::memcpy(to, reinterpret_cast<void*>(from), bytes); });
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return enqueue(stream, [=] {
    std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), bytes);
  });
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream) {
  note("fill", bytes);
  return enqueue(stream, [=] { std::memset(reinterpret_cast<void*>(to), byte, bytes); });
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
  *event = {stream};
  timeline.add(stream, {[event](double start_us) { event->time_us = start_us; }, 0});
  return in_context();
}
CUresult cuEventSynchronize(CUevent event) {
  return cuStreamSynchronize(event->stream);
}
#undef cuEventElapsedTime
extern "C" __attribute__((visibility("default"))) CUresult cuEventElapsedTime(float* milliseconds,
                                                                              CUevent start,
                                                                              CUevent end) {
  if (!start->time_us || !end->time_us) return CUDA_ERROR_NOT_READY;
  return give(milliseconds, (*end->time_us - *start->time_us) / 1000);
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
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction) {
  return give(value, which == CU_FUNC_ATTRIBUTE_NUM_REGS ? 40 : 0);
}
CUresult cuLaunchKernel(CUfunction function, unsigned groups, unsigned, unsigned, unsigned threads,
                        unsigned, unsigned, unsigned, CUstream stream, void** parameters, void**) {
  if (groups == 0 || groups > INT32_MAX || threads > 1024) return CUDA_ERROR_INVALID_VALUE;
  return enqueue(stream,
                 mock::bind(function->library, function->name, groups, threads, parameters));
}
