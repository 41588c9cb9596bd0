#ifdef OPGAUGE_WITH_OPENCL
#include "device/opencl_function.hpp"

#include "device/launch_log.hpp"
#include "device/opencl_api.hpp"

namespace opgauge {
namespace {

class BuiltOpenClFunction : public OpenClFunction {
 public:
  BuiltOpenClFunction(OpenClObject<cl_kernel> kernel, std::string name)
      : kernel_(std::move(kernel)), name_(std::move(name)) {
    cl_uint count = 0;
    check_opencl(
        api_.clGetKernelInfo(kernel_.get(), CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr),
        "clGetKernelInfo");
    windows_.resize(count);
  }

  std::size_t argument_count() const override { return windows_.size(); }

  std::size_t buffer_alignment() const override {
    cl_uint bits = 0;
    check_opencl(api_.clGetDeviceInfo(opencl_context().device, CL_DEVICE_MEM_BASE_ADDR_ALIGN,
                                      sizeof bits, &bits, nullptr),
                 "clGetDeviceInfo");
    return bits / 8;
  }

  void set_value(std::size_t position, const void* value, std::size_t bytes) override {
    const cl_int status = api_.clSetKernelArg(kernel_.get(), position, bytes, value);
    if (status != CL_SUCCESS) check_opencl(status, fmt::format("argument {}", position + 1));
  }

  // A kernel's pointer has no offset, so it gets a sub-buffer. That reaches to the end of the
  // memory, so that a stray write lands in the guard bytes.
  void set_buffer(std::size_t position, void* memory, std::size_t offset) override {
    Window& window = windows_.at(position);
    if (window.buffer && window.memory == memory && window.offset == offset) return;
    window = {memory, offset,
              memory != nullptr ? rest_of(static_cast<cl_mem>(memory), offset) : nullptr};
    cl_mem buffer = window.buffer.get();
    set_value(position, &buffer, sizeof(void*));
  }

  void clear() override { windows_.assign(windows_.size(), {}); }

  void launch(void* queue, std::span<const std::size_t> work_items,
              std::span<const std::size_t> group_size) override {
    LaunchLog::note([this] { return resources_of(kernel_.get(), name_); });
    check_opencl(api_.clEnqueueNDRangeKernel(static_cast<cl_command_queue>(queue), kernel_.get(),
                                             work_items.size(), nullptr, work_items.data(),
                                             group_size.empty() ? nullptr : group_size.data(), 0,
                                             nullptr, nullptr),
                 "clEnqueueNDRangeKernel");
  }

 private:
  struct Window {
    void* memory = nullptr;
    std::size_t offset = 0;
    OpenClObject<cl_mem> buffer;
  };

  OpenClObject<cl_mem> rest_of(cl_mem memory, std::size_t offset) const {
    std::size_t bytes = 0;
    check_opencl(api_.clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr),
                 "clGetMemObjectInfo");
    const cl_buffer_region region{offset, bytes - offset};
    cl_int status = CL_SUCCESS;
    cl_mem rest = api_.clCreateSubBuffer(memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    check_opencl(status, "clCreateSubBuffer");
    return {rest, api_.clReleaseMemObject};
  }

  const OpenClApi& api_ = opencl_api();
  OpenClObject<cl_kernel> kernel_;
  std::string name_;
  std::vector<Window> windows_;  // by argument
};

}  // namespace

std::unique_ptr<OpenClFunction> build_opencl_function(const std::string& text,
                                                      const std::string& options,
                                                      const std::string& name) {
  return std::make_unique<BuiltOpenClFunction>(
      make_opencl_kernel(build_opencl_program(text, options).get(), name.c_str()), name);
}

}  // namespace opgauge
#endif
