// An OpenCL layer (see OPENCL_LAYERS) that shows the CPU device as a GPU, and makes it slow or
// faulty on request. The driver below it still does all the work.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <algorithm>
#include <cstring>

#include "settings.hpp"

namespace {

const cl_icd_dispatch* driver = nullptr;
cl_icd_dispatch layer{};
// The device's own queue. Later ones only serve to finish a compilation.
cl_command_queue first_queue = nullptr;

cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                   cl_device_id* devices, cl_uint* count) {
  if (type == CL_DEVICE_TYPE_CPU) return CL_DEVICE_NOT_FOUND;
  if (type == CL_DEVICE_TYPE_GPU) type = CL_DEVICE_TYPE_CPU;
  return driver->clGetDeviceIDs(platform, type, capacity, devices, count);
}

cl_command_queue create_queue(cl_context context, cl_device_id device,
                              cl_command_queue_properties properties, cl_int* status) {
  cl_command_queue queue = driver->clCreateCommandQueue(context, device, properties, status);
  if (first_queue == nullptr) {
    first_queue = queue;
    delay_by("GPU_START_MS");
  }
  return queue;
}

cl_int finish(cl_command_queue queue) {
  static long calls = 0;
  const cl_int status = driver->clFinish(queue);
  const bool fails = queue == first_queue && ++calls == setting("GPU_FAILING_FINISH");
  return fails ? CL_OUT_OF_RESOURCES : status;
}

// Returns at once, like any launch: the delay is in the queue.
cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
              const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_list,
              cl_event* event) {
  if (queue == first_queue) {
    if (setting("GPU_REFUSES_LAUNCHES") != 0) return CL_OUT_OF_RESOURCES;
    driver->clEnqueueNativeKernel(
        queue, [](void*) { delay_by("GPU_KERNEL_MS"); }, nullptr, 0, 0, nullptr, nullptr, 0,
        nullptr, nullptr);
  }
  return driver->clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, waits,
                                        wait_list, event);
}

cl_int read_buffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset,
                   size_t bytes, void* to, cl_uint waits, const cl_event* wait_list,
                   cl_event* event) {
  delay_by("GPU_DOWNLOAD_MS");
  const cl_int status = driver->clEnqueueReadBuffer(queue, memory, blocks, offset, bytes, to, waits,
                                                    wait_list, event);
  if (const auto at = static_cast<size_t>(setting("GPU_SPOILED_BYTE")); at > 0 && at < bytes) {
    static_cast<unsigned char*>(to)[at] ^= 0x80;
  }
  return status;
}

}  // namespace

extern "C" {

__attribute__((visibility("default"))) cl_int clGetLayerInfo(cl_layer_info what, size_t capacity,
                                                             void* value, size_t* size) {
  const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (what != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value != nullptr) std::memcpy(value, &version, std::min(capacity, sizeof version));
  if (size != nullptr) *size = sizeof version;
  return CL_SUCCESS;
}

__attribute__((visibility("default"))) cl_int clInitLayer(cl_uint entries,
                                                          const cl_icd_dispatch* target,
                                                          cl_uint* entries_given,
                                                          const cl_icd_dispatch** table) {
  driver = target;
  *entries_given = std::min<cl_uint>(entries, sizeof layer / sizeof(void*));
  std::memcpy(&layer, target, *entries_given * sizeof(void*));
  layer.clGetDeviceIDs = get_devices;
  layer.clCreateCommandQueue = create_queue;
  layer.clFinish = finish;
  layer.clEnqueueNDRangeKernel = launch;
  layer.clBuildProgram = [](auto... arguments) {
    delay_by("GPU_COMPILE_MS");
    return driver->clBuildProgram(arguments...);
  };
  layer.clEnqueueWriteBuffer = [](auto... arguments) {
    delay_by("GPU_UPLOAD_MS");
    return driver->clEnqueueWriteBuffer(arguments...);
  };
  layer.clEnqueueReadBuffer = read_buffer;
  *table = &layer;
  return CL_SUCCESS;
}
}
