#ifdef OPGAUGE_WITH_CUDA
#include "device/cuda_api.hpp"

#include <map>
#include <mutex>

#include "device/backend.hpp"

namespace opgauge {
namespace {

CudaContext retain_cuda_context(int ordinal) {
  const CudaApi& api = cuda_api();
  api.check<Declined>(api.cuInit(0), "cuInit");
  CUdevice device = 0;
  api.check<Declined>(api.cuDeviceGet(&device, ordinal), "cuDeviceGet");
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    api.check(api.cuDeviceGetAttribute(&value, which, device), "cuDeviceGetAttribute");
    return value;
  };
  char name[256] = {};
  api.check(api.cuDeviceGetName(name, sizeof name - 1, device), "cuDeviceGetName");
  CudaContext primary{.name = name,
                      .architecture = fmt::format(
                          "sm_{}{}", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                          attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
                      .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
  api.check(api.cuDevicePrimaryCtxRetain(&primary.context, device), "cuDevicePrimaryCtxRetain");
  return primary;
}

}  // namespace

const CudaApi& cuda_api() {
  static const CudaApi api;
  return api;
}

const CudaContext& cuda_context(int ordinal) {
  static std::mutex mutex;
  // Never destroyed, since a tensor may be freed while the process exits.
  static auto& retained = *new std::map<int, CudaContext>;
  const std::scoped_lock lock(mutex);
  const auto found = retained.find(ordinal);
  if (found != retained.end()) return found->second;
  return retained.emplace(ordinal, retain_cuda_context(ordinal)).first->second;
}

CUmodule load_cuda_module(const CudaContext& primary, const std::string& text) {
  const std::string image = compile_with_nvrtc(text, primary.architecture);
  CUmodule module = nullptr;
  cuda_api().check(cuda_api().cuModuleLoadData(&module, image.data()), "cuModuleLoadData");
  return module;
}

}  // namespace opgauge
#endif
