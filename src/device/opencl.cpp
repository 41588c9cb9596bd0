// The OpenCL device, and kernels built for it.
#ifdef OPGAUGE_WITH_OPENCL
#include <algorithm>

#include "device/backend.hpp"
#include "device/device.hpp"
#include "device/opencl_api.hpp"

namespace opgauge {
namespace {

class OpenClBackend : public Accelerator {
 public:
  explicit OpenClBackend(opgauge_device_info& info) {
    // OpenCL has no query for it, but AMD's GPUs have it as their name ("gfx942:xnack-").
    architecture_ = shared_.is_cpu ? Device(host_device()).info().architecture
                                   : shared_.name.substr(0, shared_.name.find(':'));
    info.vendor = shared_.vendor.c_str();
    info.architecture = architecture_.c_str();
    info.name = shared_.name.c_str();
    info.device_type = OPGAUGE_OPENCL;
    info.opaque_handles = 1;
    info.is_host_cpu = shared_.is_cpu;
    info.context = shared_.context;
    info.stream = queue_.get();
  }

  void allocate(std::size_t bytes, void** memory) {
    cl_int status = CL_SUCCESS;
    *memory = api_.clCreateBuffer(shared_.context, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    check_opencl(status, "clCreateBuffer");
  }
  void release(void* memory) { api_.clReleaseMemObject(static_cast<cl_mem>(memory)); }

  void upload(void* memory, std::size_t offset, const void* from, std::size_t bytes) {
    check_opencl(api_.clEnqueueWriteBuffer(queue_.get(), static_cast<cl_mem>(memory), CL_TRUE,
                                           offset, bytes, from, 0, nullptr, nullptr),
                 "clEnqueueWriteBuffer");
    // A blocking write promises only that `from` may be reused, not that the data has arrived.
    wait_for(marker().get());
  }
  void download(void* memory, std::size_t offset, void* to, std::size_t bytes) {
    check_opencl(api_.clEnqueueReadBuffer(queue_.get(), static_cast<cl_mem>(memory), CL_TRUE,
                                          offset, bytes, to, 0, nullptr, nullptr),
                 "clEnqueueReadBuffer");
  }
  void synchronize() { check_opencl(api_.clFinish(queue_.get()), "clFinish"); }

  void start_timer() { start_ = stamp(); }
  void stop_timer(double* milliseconds) {
    const OpenClObject<cl_event> stop = stamp();
    let_go();
    wait_for(stop.get());
    const std::int64_t elapsed = nanoseconds_of(stop.get(), CL_PROFILING_COMMAND_START) -
                                 nanoseconds_of(start_.get(), CL_PROFILING_COMMAND_END);
    *milliseconds = 1e-6 * static_cast<double>(std::max<std::int64_t>(elapsed, 0));
  }

  std::unique_ptr<Queue> queue() override { return queue_on_opencl(queue_.get()); }

  bool fill(DeviceAddress where, std::size_t bytes, std::uint8_t byte) override {
    // A driver may store one pattern at a time.
    std::array<std::uint8_t, 64> pattern{};
    pattern.fill(byte);
    const bool is_aligned = (bytes | where.offset) % pattern.size() == 0;
    check_opencl(api_.clEnqueueFillBuffer(queue_.get(), static_cast<cl_mem>(where.memory),
                                          pattern.data(), is_aligned ? pattern.size() : 1,
                                          where.offset, bytes, 0, nullptr, nullptr),
                 "clEnqueueFillBuffer");
    return true;
  }

  // Drivers disagree on which cache CL_DEVICE_GLOBAL_MEM_CACHE_SIZE means.
  std::size_t cache_bytes() const override { return 0; }

  DeviceVersions versions() override { return {shared_.driver, shared_.language}; }

 private:
  std::function<void()> block_stream() override {
    cl_int status = CL_SUCCESS;
    cl_event event = api_.clCreateUserEvent(shared_.context, &status);
    check_opencl(status, "clCreateUserEvent");
    const OpenClObject<cl_event> gate(event, api_.clReleaseEvent);
    check_opencl(api_.clEnqueueBarrierWithWaitList(queue_.get(), 1, &event, nullptr),
                 "clEnqueueBarrierWithWaitList");
    return [gate] { opencl_api().clSetUserEventStatus(gate.get(), CL_COMPLETE); };
  }

  // A fill, since Intel's driver stamps a marker before the work ahead of it has ended.
  OpenClObject<cl_event> stamp() {
    const cl_uint word = 0;
    if (!stamped_) {
      void* memory = nullptr;
      allocate(sizeof word, &memory);
      stamped_.reset(static_cast<cl_mem>(memory), api_.clReleaseMemObject);
    }
    cl_event event = nullptr;
    check_opencl(api_.clEnqueueFillBuffer(queue_.get(), stamped_.get(), &word, sizeof word, 0,
                                          sizeof word, 0, nullptr, &event),
                 "clEnqueueFillBuffer");
    return {event, api_.clReleaseEvent};
  }

  OpenClObject<cl_event> marker() {
    cl_event event = nullptr;
    check_opencl(api_.clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &event),
                 "clEnqueueMarkerWithWaitList");
    return {event, api_.clReleaseEvent};
  }

  void wait_for(cl_event event) {
    check_opencl(api_.clWaitForEvents(1, &event), "clWaitForEvents");
  }

  std::int64_t nanoseconds_of(cl_event event, cl_profiling_info moment) {
    cl_ulong time = 0;
    check_opencl(api_.clGetEventProfilingInfo(event, moment, sizeof time, &time, nullptr),
                 "clGetEventProfilingInfo");
    return static_cast<std::int64_t>(time);
  }

  const OpenClApi& api_ = opencl_api();
  const OpenClContext& shared_ = opencl_context();
  OpenClObject<cl_command_queue> queue_ = make_opencl_queue();
  OpenClObject<cl_mem> stamped_;
  OpenClObject<cl_event> start_;
  std::string architecture_;
};

OpenClObject<cl_kernel> compile_opencl(const std::string& text) {
  const OpenClContext& shared = opencl_context();
  if (!shared.has_float64) fail<Declined>("{} has no float64 (cl_khr_fp64)", shared.name);
  return make_opencl_kernel(build_opencl_program(text).get(), "run");
}

void launch_opencl(cl_kernel kernel, const Launch& launch) {
  const OpenClApi& api = opencl_api();
  cl_uint position = 0;
  const auto pass = [&](std::size_t bytes, const void* value) {
    check_opencl(api.clSetKernelArg(kernel, position++, bytes, value), "clSetKernelArg");
  };
  pass(sizeof launch.count, &launch.count);
  pass(launch.arguments.size(), launch.arguments.data());
  for (void* const& buffer : launch.buffers) pass(sizeof buffer, &buffer);

  // PoCL would compile a second form of the kernel for 65,535 items or more.
  const std::int64_t most_groups = opencl_context().is_cpu ? 1000 : 1 << 16;
  const std::size_t local = work_group_size;
  const std::size_t global = local * group_count(launch.count, most_groups);
  check_opencl(api.clEnqueueNDRangeKernel(static_cast<cl_command_queue>(launch.stream), kernel, 1,
                                          nullptr, &global, &local, 0, nullptr, nullptr),
               "clEnqueueNDRangeKernel");
}

}  // namespace

const opgauge_device& opencl_device() {
  static constexpr opgauge_device table = DeviceTable<OpenClBackend>::of("opencl");
  return table;
}

DeviceKernel::Launcher build_for_opencl(const std::string& text, std::size_t argument_bytes) {
  const OpenClObject<cl_kernel> kernel = compile_opencl(text);

  // Drivers put off code generation until the first launch, so an empty one ends the compilation.
  cl_uint parameters = 0;
  check_opencl(opencl_api().clGetKernelInfo(kernel.get(), CL_KERNEL_NUM_ARGS, sizeof parameters,
                                            &parameters, nullptr),
               "clGetKernelInfo");
  const std::vector<std::byte> arguments(argument_bytes);
  const std::vector<void*> buffers(std::max(parameters, 2U) - 2);
  launch_opencl(kernel.get(), {make_opencl_queue().get(), 0, arguments, buffers});

  return [kernel](const Launch& launch) { launch_opencl(kernel.get(), launch); };
}

}  // namespace opgauge
#endif
