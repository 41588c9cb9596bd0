// The CUDA device through the driver API, and kernels built for it.
#ifdef OPGAUGE_WITH_CUDA
#include <memory>

#include "device/backend.hpp"
#include "device/cuda_api.hpp"
#include "device/nvml.hpp"
#include "device/nvrtc.hpp"

namespace opgauge {
namespace {

// Makes device 0's context current, since an engine may have set another on this thread.
const CudaContext& enter_cuda_context() {
  const CudaContext& primary = cuda_context(0);
  cuda_api().check(cuda_api().cuCtxSetCurrent(primary.context), "cuCtxSetCurrent");
  return primary;
}

class CudaBackend : public Accelerator {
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
    let_go();
    api_.check(api_.cuEventSynchronize(stop_.get()), "cuEventSynchronize");
    float elapsed = 0;
    api_.check(api_.elapsed_time(&elapsed, start_.get(), stop_.get()), "cuEventElapsedTime");
    *milliseconds = elapsed;
  }

  std::unique_ptr<Queue> queue() override { return queue_on_cuda(0, stream_.get()); }

  bool fill(DeviceAddress where, std::size_t bytes, std::uint8_t byte) override {
    if (api_.cuMemsetD8Async == nullptr) return false;
    enter_cuda_context();
    api_.check(
        api_.cuMemsetD8Async(address(where.memory, where.offset), byte, bytes, stream_.get()),
        "cuMemsetD8Async");
    return true;
  }

  std::size_t cache_bytes() const override { return cuda_context(0).l2_bytes; }

  DeviceVersions versions() override {
    int release = 0;
    api_.check(api_.cuDriverGetVersion(&release), "cuDriverGetVersion");
    DeviceVersions found{fmt::format("CUDA {}.{}", release / 1000, release % 1000 / 10)};
    if (const std::string number = nvidia_driver_version(); !number.empty()) {
      found.driver = fmt::format("{} ({})", number, found.driver);
    }
    try {
      found.toolkit = "NVRTC " + nvrtc_version(cuda_context(0).architecture);
    } catch (const Declined&) {
      found.toolkit.clear();  // An engine need not use it.
    }
    return found;
  }

  DeviceCondition condition() override {
    std::array<char, 32> bus{};
    if (api_.cuDeviceGetPCIBusId == nullptr ||
        api_.cuDeviceGetPCIBusId(bus.data(), bus.size() - 1, cuda_context(0).device) !=
            CUDA_SUCCESS) {
      return {};
    }
    return nvidia_condition(bus.data());
  }

 private:
  // The device waits for a word of the host's memory, so no kernel and no compiler is needed.
  std::function<void()> block_stream() override {
    if (api_.cuStreamWaitValue32 == nullptr) return nullptr;
    enter_cuda_context();
    static const MappedWord gate = allocate_mapped_word();  // One stream is held at a time.
    const auto next = static_cast<cuuint32_t>(*gate.word + 1);
    const CUresult result =
        api_.cuStreamWaitValue32(stream_.get(), gate.address, next, CU_STREAM_WAIT_VALUE_GEQ);
    if (result == CUDA_ERROR_NOT_SUPPORTED) return nullptr;
    api_.check(result, "cuStreamWaitValue32");
    return [word = gate.word, next] { *word = next; };
  }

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

}  // namespace

const opgauge_device& cuda_device() {
  static constexpr opgauge_device table = DeviceTable<CudaBackend>::of("cuda");
  return table;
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
