// The CUDA device through the driver API, and kernels built for it by NVRTC.
#ifdef OPGAUGE_WITH_CUDA
#include <cuda.h>
#include <nvrtc.h>

#include <memory>

#include "device/backend.hpp"
#include "device/shared_library.hpp"

namespace opgauge {
namespace {

struct CudaApi {
  // The driver's name. Plain libcuda.so may be the toolkit's stub, which is only for linking.
  SharedLibrary library{{"libcuda.so.1"}, "install NVIDIA's driver"};
  OPGAUGE_IMPORT(cuGetErrorString);
  OPGAUGE_IMPORT(cuInit);
  OPGAUGE_IMPORT(cuDriverGetVersion);
  OPGAUGE_IMPORT(cuDeviceGet);
  OPGAUGE_IMPORT(cuDeviceGetName);
  OPGAUGE_IMPORT(cuDeviceGetAttribute);
  OPGAUGE_IMPORT(cuDevicePrimaryCtxRetain);
  OPGAUGE_IMPORT(cuCtxSetCurrent);
  OPGAUGE_IMPORT(cuCtxSynchronize);
  OPGAUGE_IMPORT(cuStreamCreate);
  OPGAUGE_IMPORT(cuStreamDestroy);
  OPGAUGE_IMPORT(cuStreamSynchronize);
  OPGAUGE_IMPORT(cuMemAlloc);
  OPGAUGE_IMPORT(cuMemFree);
  OPGAUGE_IMPORT(cuMemcpyHtoDAsync);
  OPGAUGE_IMPORT(cuMemcpyDtoHAsync);
  OPGAUGE_IMPORT(cuEventCreate);
  OPGAUGE_IMPORT(cuEventDestroy);
  OPGAUGE_IMPORT(cuEventRecord);
  OPGAUGE_IMPORT(cuEventSynchronize);
  OPGAUGE_IMPORT(cuModuleLoadData);
  OPGAUGE_IMPORT(cuModuleGetFunction);
  OPGAUGE_IMPORT(cuLaunchKernel);
  // New headers rename this to a version that older drivers lack; the signature is the same.
  decltype(&::cuEventElapsedTime) elapsed_time =
      library.find<decltype(&::cuEventElapsedTime)>("cuEventElapsedTime");

  template <class Exception = Error>
  void check(CUresult result, std::string_view function) const {
    if (result == CUDA_SUCCESS) return;
    if (result == CUDA_ERROR_STUB_LIBRARY) {
      fail<Declined>("libcuda.so.1 is the toolkit's stub; take its folder off LD_LIBRARY_PATH");
    }
    const char* text = nullptr;
    cuGetErrorString(result, &text);
    fail<Exception>("{} gave error {} ({})", function, static_cast<int>(result),
                    text != nullptr ? text : "unknown");
  }
};

const CudaApi& cuda_api() {
  static const CudaApi api;
  return api;
}

// The primary context of device 0, which the runtime API and PyTorch also use. It is never
// released, so loaded kernels stay valid.
struct CudaContext {
  CUcontext context = nullptr;
  std::string name;
  std::string architecture;
};

CudaContext retain_cuda_context() {
  const CudaApi& api = cuda_api();
  api.check<Declined>(api.cuInit(0), "cuInit");
  CUdevice device = 0;
  api.check<Declined>(api.cuDeviceGet(&device, 0), "cuDeviceGet");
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
                          attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))};
  api.check(api.cuDevicePrimaryCtxRetain(&primary.context, device), "cuDevicePrimaryCtxRetain");
  return primary;
}

// Also makes the context current, since an engine may have set another on this thread.
const CudaContext& enter_cuda_context() {
  static const CudaContext primary = retain_cuda_context();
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
  std::vector<std::string> names;
  for (int major = version / 1000; major >= 12; --major) {
    names.push_back(fmt::format("libnvrtc.so.{}", major));
  }
  names.emplace_back("libnvrtc.so.11.2");
  return names;
}

struct NvrtcApi {
  SharedLibrary library{nvrtc_names(), "put the CUDA toolkit's lib64 on LD_LIBRARY_PATH"};
  OPGAUGE_IMPORT(nvrtcGetErrorString);
  OPGAUGE_IMPORT(nvrtcCreateProgram);
  OPGAUGE_IMPORT(nvrtcDestroyProgram);
  OPGAUGE_IMPORT(nvrtcCompileProgram);
  OPGAUGE_IMPORT(nvrtcGetProgramLogSize);
  OPGAUGE_IMPORT(nvrtcGetProgramLog);
  OPGAUGE_IMPORT(nvrtcGetCUBINSize);
  OPGAUGE_IMPORT(nvrtcGetCUBIN);

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) fail("NVRTC gave {}", nvrtcGetErrorString(result));
  }
};

}  // namespace

const opgauge_device& cuda_device() {
  static constexpr opgauge_device table = DeviceTable<CudaBackend>::of("cuda");
  return table;
}

std::string compile_with_nvrtc(const std::string& text, const std::string& architecture) {
  static const NvrtcApi api;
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
  const std::string image = compile_with_nvrtc(text, enter_cuda_context().architecture);
  CUmodule module = nullptr;
  api.check(api.cuModuleLoadData(&module, image.data()), "cuModuleLoadData");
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
