// Stands in for the devices whose headers were absent at build time.
#include "device/backend.hpp"
#include "device/nvrtc.hpp"
#include "device/opencl_function.hpp"
#include "device/queue.hpp"

namespace opgauge {
namespace {

template <const char* Reason>
const opgauge_device& missing_device(const char* kind) {
  static const opgauge_device table = [kind] {
    opgauge_device declining = host_device();
    declining.kind = kind;
    declining.open = [](opgauge_device_info*, const opgauge_message* message) {
      return opgauge_decline(message, Reason);
    };
    return declining;
  }();
  return table;
}

}  // namespace

#ifndef OPGAUGE_WITH_OPENCL
constexpr char without_opencl[] =
    "opgauge was built without OpenCL; install its headers (opencl-c-headers) and build again";
const opgauge_device& opencl_device() {
  return missing_device<without_opencl>("opencl");
}
DeviceKernel::Launcher build_for_opencl(const std::string&, std::size_t) {
  throw Declined(without_opencl);
}
std::unique_ptr<OpenClFunction> build_opencl_function(const std::string&, const std::string&,
                                                      const std::string&) {
  throw Declined(without_opencl);
}
std::unique_ptr<Queue> queue_on_opencl(void*) {
  throw Declined(without_opencl);
}
#endif

#ifndef OPGAUGE_WITH_CUDA
constexpr char without_cuda[] =
    "opgauge was built without CUDA; install the CUDA toolkit, set CUDA_HOME and build again";
const opgauge_device& cuda_device() {
  return missing_device<without_cuda>("cuda");
}
DeviceKernel::Launcher build_for_cuda(const std::string&) {
  throw Declined(without_cuda);
}
std::unique_ptr<Queue> queue_on_cuda(int, void*, ScratchSource) {
  throw Declined(without_cuda);
}
std::shared_ptr<void> allocate_on_cuda(int, std::size_t) {
  throw Declined(without_cuda);
}
void require_nvrtc(const std::string&) {
  throw Declined(without_cuda);
}
std::string compile_with_nvrtc(const std::string&, const std::string&) {
  throw Declined(without_cuda);
}
#endif

}  // namespace opgauge
