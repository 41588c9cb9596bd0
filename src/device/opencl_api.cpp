#ifdef OPGAUGE_WITH_OPENCL
#include "device/opencl_api.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "core/text.hpp"

namespace opgauge {
namespace {

std::string opencl_text(cl_device_id device, cl_device_info what) {
  std::size_t size = 0;
  check_opencl(opencl_api().clGetDeviceInfo(device, what, 0, nullptr, &size), "clGetDeviceInfo");
  std::vector<char> text(size + 1);
  check_opencl(opencl_api().clGetDeviceInfo(device, what, size, text.data(), nullptr),
               "clGetDeviceInfo");
  return std::string(trim(text.data()));
}

std::string short_vendor(const std::string& full_name) {
  std::string name = lower_case(full_name);
  if (name.starts_with("advanced micro")) return "amd";
  for (const char* known : {"nvidia", "intel", "amd", "apple", "arm"}) {
    if (name.find(known) != std::string::npos) return known;
  }
  return name;
}

// GPUs, then accelerators, then CPUs.
std::vector<OpenClContext> list_opencl_devices() {
  constexpr cl_uint most = 64;
  const OpenClApi& api = opencl_api();
  cl_platform_id platforms[most];
  cl_uint platform_count = 0;
  if (api.clGetPlatformIDs(most, platforms, &platform_count) != CL_SUCCESS) return {};

  std::vector<OpenClContext> found;
  for (const cl_device_type type :
       {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU}) {
    for (cl_platform_id platform : std::span(platforms, std::min(platform_count, most))) {
      cl_device_id devices[most];
      cl_uint count = 0;
      if (api.clGetDeviceIDs(platform, type, most, devices, &count) != CL_SUCCESS) continue;
      for (cl_device_id device : std::span(devices, std::min(count, most))) {
        const std::string extensions = opencl_text(device, CL_DEVICE_EXTENSIONS);
        cl_uint compute_units = 1;
        check_opencl(api.clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof compute_units,
                                         &compute_units, nullptr),
                     "clGetDeviceInfo");
        found.push_back({.device = device,
                         .name = opencl_text(device, CL_DEVICE_NAME),
                         .vendor = short_vendor(opencl_text(device, CL_DEVICE_VENDOR)),
                         .driver = opencl_text(device, CL_DRIVER_VERSION),
                         .language = opencl_text(device, CL_DEVICE_OPENCL_C_VERSION),
                         .compute_units = static_cast<int>(compute_units),
                         .is_cpu = type == CL_DEVICE_TYPE_CPU,
                         .has_float64 = extensions.find("cl_khr_fp64") != std::string::npos});
      }
    }
  }
  return found;
}

OpenClContext choose_opencl_device() {
  const std::vector<OpenClContext> devices = list_opencl_devices();
  if (devices.empty()) {
    fail<Declined>(
        "no OpenCL driver offers one; install a driver (pocl-opencl-icd runs on the CPU)");
  }
  const char* wanted = std::getenv("OPGAUGE_OPENCL_DEVICE");
  if (wanted == nullptr) return devices.front();
  std::string names;
  for (const OpenClContext& device : devices) {
    if (lower_case(device.name).find(lower_case(wanted)) != std::string::npos) return device;
    names += (names.empty() ? "" : ", ") + device.name;
  }
  fail<Declined>("OPGAUGE_OPENCL_DEVICE is '{}', which is in none of the names: {}", wanted, names);
}

std::string_view opencl_status_name(cl_int status) {
  switch (status) {
#define OPGAUGE_NAME(code) \
  case code:               \
    return #code
    OPGAUGE_NAME(CL_DEVICE_NOT_AVAILABLE);
    OPGAUGE_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    OPGAUGE_NAME(CL_OUT_OF_RESOURCES);
    OPGAUGE_NAME(CL_OUT_OF_HOST_MEMORY);
    OPGAUGE_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    OPGAUGE_NAME(CL_INVALID_VALUE);
    OPGAUGE_NAME(CL_INVALID_COMMAND_QUEUE);
    OPGAUGE_NAME(CL_INVALID_MEM_OBJECT);
    OPGAUGE_NAME(CL_INVALID_BUFFER_SIZE);
    OPGAUGE_NAME(CL_INVALID_KERNEL_NAME);
    OPGAUGE_NAME(CL_INVALID_ARG_VALUE);
    OPGAUGE_NAME(CL_INVALID_ARG_SIZE);
    OPGAUGE_NAME(CL_INVALID_WORK_ITEM_SIZE);
    OPGAUGE_NAME(CL_INVALID_WORK_GROUP_SIZE);
#undef OPGAUGE_NAME
    default:
      return "an error";
  }
}

}  // namespace

const OpenClApi& opencl_api() {
  static const OpenClApi api;
  return api;
}

const OpenClContext& opencl_context() {
  static const OpenClContext shared = [] {
    OpenClContext chosen = choose_opencl_device();
    cl_int status = CL_SUCCESS;
    chosen.context =
        opencl_api().clCreateContext(nullptr, 1, &chosen.device, nullptr, nullptr, &status);
    check_opencl(status, "clCreateContext");
    return chosen;
  }();
  return shared;
}

OpenClObject<cl_command_queue> make_opencl_queue() {
  const OpenClContext& shared = opencl_context();
  cl_int status = CL_SUCCESS;
  cl_command_queue queue = opencl_api().clCreateCommandQueue(shared.context, shared.device,
                                                             CL_QUEUE_PROFILING_ENABLE, &status);
  check_opencl(status, "clCreateCommandQueue");
  return {queue, [](cl_command_queue done) {
            opencl_api().clFinish(done);
            opencl_api().clReleaseCommandQueue(done);
          }};
}

OpenClObject<cl_program> build_opencl_program(const std::string& text, const std::string& options) {
  const OpenClApi& api = opencl_api();
  const OpenClContext& shared = opencl_context();
  cl_int status = CL_SUCCESS;
  const char* source = text.c_str();
  cl_program created = api.clCreateProgramWithSource(shared.context, 1, &source, nullptr, &status);
  check_opencl(status, "clCreateProgramWithSource");
  OpenClObject<cl_program> program(created, api.clReleaseProgram);
  if (api.clBuildProgram(created, 1, &shared.device, options.c_str(), nullptr, nullptr) !=
      CL_SUCCESS) {
    std::size_t size = 0;
    api.clGetProgramBuildInfo(created, shared.device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    std::vector<char> log(size + 1);
    api.clGetProgramBuildInfo(created, shared.device, CL_PROGRAM_BUILD_LOG, size, log.data(),
                              nullptr);
    fail("a kernel does not compile for {}:\n{}", shared.name, log.data());
  }
  return program;
}

OpenClObject<cl_kernel> make_opencl_kernel(cl_program program, const char* name) {
  const OpenClApi& api = opencl_api();
  cl_int status = CL_SUCCESS;
  cl_kernel kernel = api.clCreateKernel(program, name, &status);
  check_opencl(status, "clCreateKernel");
  return {kernel, api.clReleaseKernel};
}

KernelResources resources_of(cl_kernel kernel, const std::string& name) {
  const auto bytes = [kernel](cl_kernel_work_group_info what) -> std::optional<std::uint64_t> {
    cl_ulong value = 0;
    const cl_int status = opencl_api().clGetKernelWorkGroupInfo(
        kernel, opencl_context().device, what, sizeof value, &value, nullptr);
    return status == CL_SUCCESS ? std::optional(value) : std::nullopt;
  };
  return {.name = name,
          .local_bytes = bytes(CL_KERNEL_PRIVATE_MEM_SIZE),
          .shared_bytes = bytes(CL_KERNEL_LOCAL_MEM_SIZE)};
}

void check_opencl(cl_int status, std::string_view function) {
  if (status != CL_SUCCESS) fail("{} gave {} ({})", function, opencl_status_name(status), status);
}

}  // namespace opgauge
#endif
