// Queue on an in-order OpenCL command queue of the process's context.
#ifdef OPGAUGE_WITH_OPENCL
#include <algorithm>
#include <map>
#include <mutex>

#include "device/launch_log.hpp"
#include "device/opencl_api.hpp"
#include "device/queue.hpp"

namespace opgauge {
namespace {

cl_kernel compiled_kernel(const GroupProgram& program, const char* name) {
  struct Built {
    OpenClObject<cl_program> program;
    std::map<std::string_view, OpenClObject<cl_kernel>> kernels;
  };
  // Never destroyed: at exit the driver may be gone first.
  static auto& programs = *new std::map<std::pair<void*, int>, Built>;
  Built& built = programs[{reinterpret_cast<void*>(program.text), program.variant}];
  if (!built.program) built.program = build_opencl_program(complete_text(program));
  OpenClObject<cl_kernel>& kernel = built.kernels[name];
  if (!kernel) kernel = make_opencl_kernel(built.program.get(), name);
  return kernel.get();
}

class OpenClQueue : public Queue {
 public:
  explicit OpenClQueue(void* queue)
      : Queue({false, queue, opencl_context().compute_units}),
        queue_(static_cast<cl_command_queue>(queue)) {}

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    cl_int status = CL_SUCCESS;
    cl_mem memory = api_.clCreateBuffer(opencl_context().context, CL_MEM_READ_WRITE,
                                        std::max<std::size_t>(bytes, 1), nullptr, &status);
    check_opencl(status, "clCreateBuffer");
    return OpenClObject<cl_mem>(memory, api_.clReleaseMemObject);
  }

  void copy_bytes(DeviceAddress from, DeviceAddress to, std::size_t bytes) override {
    check_opencl(api_.clEnqueueCopyBuffer(queue_, static_cast<cl_mem>(from.memory),
                                          static_cast<cl_mem>(to.memory), from.offset, to.offset,
                                          bytes, 0, nullptr, nullptr),
                 "clEnqueueCopyBuffer");
  }

  void launch(const GroupProgram& program, const char* name, std::int64_t tasks,
              std::span<const std::byte> arguments, std::span<void* const> buffers) override {
    if (tasks == 0) return;
    // A kernel object holds its arguments, so one thread at a time may use it.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    cl_kernel kernel = compiled_kernel(program, name);
    check_opencl(api_.clSetKernelArg(kernel, 0, arguments.size(), arguments.data()), name);
    for (cl_uint i = 0; i < buffers.size(); ++i) {
      check_opencl(api_.clSetKernelArg(kernel, i + 1, sizeof(void*), &buffers[i]), name);
    }
    LaunchLog::note([&] { return resources_of(kernel, name); });
    // PoCL would compile a second form of the kernel for 65,535 threads or more.
    const std::int64_t most_groups = opencl_context().is_cpu ? 255 : 1 << 20;
    const std::size_t local = group_size;
    const std::size_t global = local * std::min(tasks, most_groups);
    check_opencl(api_.clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &global, &local, 0,
                                             nullptr, nullptr),
                 name);
  }

  void* open_mailbox() override {
    mailbox_ = allocate(sizeof(std::uint64_t));
    return mailbox_.get();
  }

  std::uint64_t wait_for_mail() override {
    std::uint64_t word = 0;
    check_opencl(api_.clEnqueueReadBuffer(queue_, static_cast<cl_mem>(mailbox_.get()), CL_TRUE, 0,
                                          sizeof word, &word, 0, nullptr, nullptr),
                 "clEnqueueReadBuffer");
    return word;
  }

  void finish() override { check_opencl(api_.clFinish(queue_), "clFinish"); }

 private:
  const OpenClApi& api_ = opencl_api();
  cl_command_queue queue_;
  std::shared_ptr<void> mailbox_;
};

}  // namespace

std::unique_ptr<Queue> queue_on_opencl(void* command_queue) {
  return std::make_unique<OpenClQueue>(command_queue);
}

}  // namespace opgauge
#endif
