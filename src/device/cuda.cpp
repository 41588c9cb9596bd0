// The CUDA device through the driver API, and kernels built for it by NVRTC.
#ifdef OPGAUGE_WITH_CUDA
#include <nvrtc.h>

#include <cstdlib>
#include <memory>

#include "device/backend.hpp"
#include "device/cuda_api.hpp"
#include "device/queue.hpp"

namespace opgauge {
namespace {

// Makes device 0's context current, since an engine may have set another on this thread.
const CudaContext& enter_cuda_context() {
  const CudaContext& primary = cuda_context(0);
  cuda_api().check(cuda_api().cuCtxSetCurrent(primary.context), "cuCtxSetCurrent");
  return primary;
}

class CudaBackend {
 public:
  explicit CudaBackend(opgauge_device_info& info) {
    const CudaContext& primary = enter_cuda_context();
    // A blocking stream is ordered with the legacy default stream, so its events also enclose the
    // work of engines that ignore the stream they are given, as PyTorch does.
    CUstream stream = nullptr;
    api_.check(api_.cuStreamCreate(&stream, CU_STREAM_DEFAULT), "cuStreamCreate");
    stream_.reset(stream, api_.cuStreamDestroy);
    for (std::shared_ptr<CUevent_st>* owner : {&start_, &stop_}) {
      CUevent event = nullptr;
      api_.check(api_.cuEventCreate(&event, CU_EVENT_DEFAULT), "cuEventCreate");
      owner->reset(event, api_.cuEventDestroy);
    }
    info.vendor = "nvidia";
    info.architecture = primary.architecture.c_str();
    info.name = primary.name.c_str();
    info.device_type = OPGAUGE_CUDA;
    info.context = primary.context;
    info.stream = stream;
  }

  void allocate(std::size_t bytes, void** memory) {
    enter_cuda_context();
    CUdeviceptr pointer = 0;
    api_.check(api_.cuMemAlloc(&pointer, bytes), "cuMemAlloc");
    *memory = reinterpret_cast<void*>(pointer);
  }
  void release(void* memory) { api_.cuMemFree(address(memory, 0)); }

  void upload(void* memory, std::size_t offset, const void* from, std::size_t bytes) {
    enter_cuda_context();
    api_.check(api_.cuMemcpyHtoDAsync(address(memory, offset), from, bytes, stream_.get()),
               "cuMemcpyHtoDAsync");
    api_.check(api_.cuStreamSynchronize(stream_.get()), "cuStreamSynchronize");
  }
  void download(void* memory, std::size_t offset, void* to, std::size_t bytes) {
    enter_cuda_context();
    api_.check(api_.cuMemcpyDtoHAsync(to, address(memory, offset), bytes, stream_.get()),
               "cuMemcpyDtoHAsync");
    api_.check(api_.cuStreamSynchronize(stream_.get()), "cuStreamSynchronize");
  }
  void synchronize() {
    enter_cuda_context();
    api_.check(api_.cuCtxSynchronize(), "cuCtxSynchronize");
  }

  void start_timer() { record(start_.get()); }
  void stop_timer(double* milliseconds) {
    record(stop_.get());
    api_.check(api_.cuEventSynchronize(stop_.get()), "cuEventSynchronize");
    float elapsed = 0;
    api_.check(api_.elapsed_time(&elapsed, start_.get(), stop_.get()), "cuEventElapsedTime");
    *milliseconds = elapsed;
  }

 private:
  static CUdeviceptr address(void* memory, std::size_t offset) {
    return reinterpret_cast<CUdeviceptr>(memory) + offset;
  }
  void record(CUevent event) {
    api_.check(api_.cuEventRecord(event, stream_.get()), "cuEventRecord");
  }

  const CudaApi& api_ = cuda_api();
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<CUevent_st> start_;
  std::shared_ptr<CUevent_st> stop_;
};

// Newest first, but none newer than the driver, which could not load its code.
std::vector<std::string> nvrtc_names() {
  int version = CUDA_VERSION;
  try {
    cuda_api().check(cuda_api().cuDriverGetVersion(&version), "cuDriverGetVersion");
  } catch (const Declined&) {
    version = CUDA_VERSION;  // Compiling alone needs no driver.
  }
  const char* toolkit = std::getenv("CUDA_HOME");
  std::vector<std::string> names;
  for (int major = version / 1000; major >= 12; --major) {
    names.push_back(fmt::format("libnvrtc.so.{}", major));
    names.push_back(
        fmt::format("{}/lib64/{}", toolkit != nullptr ? toolkit : "/usr/local/cuda", names.back()));
  }
  names.emplace_back("libnvrtc.so.11.2");
  return names;
}

struct NvrtcApi {
  SharedLibrary library{nvrtc_names(), "install the CUDA toolkit, and set CUDA_HOME"};
  OPGAUGE_IMPORT(nvrtcGetErrorString);
  OPGAUGE_IMPORT(nvrtcCreateProgram);
  OPGAUGE_IMPORT(nvrtcDestroyProgram);
  OPGAUGE_IMPORT(nvrtcCompileProgram);
  OPGAUGE_IMPORT(nvrtcGetProgramLogSize);
  OPGAUGE_IMPORT(nvrtcGetProgramLog);
  OPGAUGE_IMPORT(nvrtcGetCUBINSize);
  OPGAUGE_IMPORT(nvrtcGetCUBIN);

  // NVRTC opens its built-ins by name alone, which fails in a folder off the loader's path.
  NvrtcApi() {
    const std::size_t slash = library.name().rfind('/');
    if (slash == std::string::npos) return;
    int major = 0;
    int minor = 0;
    check(library.find<decltype(&::nvrtcVersion)>("nvrtcVersion")(&major, &minor));
    const std::string folder = library.name().substr(0, slash);
    ::dlopen(fmt::format("{}/libnvrtc-builtins.so.{}.{}", folder, major, minor).c_str(), RTLD_NOW);
  }

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) fail("NVRTC gave {}", nvrtcGetErrorString(result));
  }
};

const NvrtcApi& nvrtc_api() {
  static const NvrtcApi api;
  return api;
}

}  // namespace

void require_nvrtc() {
  nvrtc_api();
}

const opgauge_device& cuda_device() {
  static constexpr opgauge_device table = DeviceTable<CudaBackend>::of("cuda");
  return table;
}

std::string compile_with_nvrtc(const std::string& text, const std::string& architecture) {
  const NvrtcApi& api = nvrtc_api();
  nvrtcProgram program = nullptr;
  api.check(api.nvrtcCreateProgram(&program, text.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::shared_ptr<nvrtcProgram> owner(&program, api.nvrtcDestroyProgram);

  const std::string target = "--gpu-architecture=" + architecture;
  const char* options[] = {target.c_str(), "--fmad=false"};
  std::size_t size = 0;
  if (api.nvrtcCompileProgram(program, std::size(options), options) != NVRTC_SUCCESS) {
    api.check(api.nvrtcGetProgramLogSize(program, &size));
    std::vector<char> log(size + 1);
    api.check(api.nvrtcGetProgramLog(program, log.data()));
    fail("a kernel does not compile for {}:\n{}", architecture, log.data());
  }
  api.check(api.nvrtcGetCUBINSize(program, &size));
  std::string image(size, '\0');
  api.check(api.nvrtcGetCUBIN(program, image.data()));
  return image;
}

DeviceKernel::Launcher build_for_cuda(const std::string& text) {
  const CudaApi& api = cuda_api();
  CUmodule module = load_cuda_module(enter_cuda_context(), text);
  CUfunction function = nullptr;
  api.check(api.cuModuleGetFunction(&function, module, "run"), "cuModuleGetFunction");

  return [&api, function](const Launch& launch) {
    std::vector<const void*> parameters = {&launch.count, launch.arguments.data()};
    for (void* const& buffer : launch.buffers) parameters.push_back(&buffer);
    enter_cuda_context();
    api.check(api.cuLaunchKernel(function, group_count(launch.count, 1 << 16), 1, 1,
                                 work_group_size, 1, 1, 0, static_cast<CUstream>(launch.stream),
                                 const_cast<void**>(parameters.data()), nullptr),
              "cuLaunchKernel");
  };
}

}  // namespace opgauge
#endif
