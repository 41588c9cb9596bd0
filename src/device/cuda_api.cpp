#ifdef OPGAUGE_WITH_CUDA
#include "device/cuda_api.hpp"

#include <map>
#include <mutex>

#include "device/nvrtc.hpp"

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
  CudaContext primary{
      .device = device,
      .name = name,
      .architecture =
          fmt::format("sm_{}{}", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                      attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
      .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .l2_bytes = static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
      .has_memory_pools = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0};
  const CUresult result = api.cuDevicePrimaryCtxRetain(&primary.context, device);
  if (result == CUDA_ERROR_DEVICE_UNAVAILABLE) {
    fail(
        "another process has it; in exclusive mode use --in-process, which baselines share, or "
        "MPS");
  }
  api.check(result, "cuDevicePrimaryCtxRetain");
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

MappedWord allocate_mapped_word() {
  const CudaApi& api = cuda_api();
  void* memory = nullptr;
  api.check(api.cuMemHostAlloc(&memory, sizeof(std::uint64_t), CU_MEMHOSTALLOC_DEVICEMAP),
            "cuMemHostAlloc");
  MappedWord mapped{static_cast<std::uint64_t*>(memory)};
  api.check(api.cuMemHostGetDevicePointer(&mapped.address, memory, 0), "cuMemHostGetDevicePointer");
  *mapped.word = 0;
  return mapped;
}

KernelResources resources_of(CUfunction function, const char* name) {
  const auto attribute = [function](CUfunction_attribute which) -> std::optional<std::uint64_t> {
    int value = 0;
    const auto ask = cuda_api().cuFuncGetAttribute;
    if (ask == nullptr || ask(&value, which, function) != CUDA_SUCCESS) return std::nullopt;
    return value;
  };
  return {.name = name,
          .registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
          .local_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
          .shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)};
}

}  // namespace opgauge
#endif
