// Queue on a CUDA stream.
#ifdef OPGAUGE_WITH_CUDA
#include <algorithm>
#include <map>
#include <mutex>

#include "core/text.hpp"
#include "device/cuda_api.hpp"
#include "device/launch_log.hpp"
#include "device/queue.hpp"

namespace opgauge {
namespace {

// Mapping fresh device memory takes far longer than most calls, so this much scratch is kept.
constexpr cuuint64_t kept_scratch_bytes = 1 << 30;

// Leaves the caller's context, and so its current device, as it was.
class PushedContext {
 public:
  explicit PushedContext(const CudaContext& primary) {
    cuda_api().check(cuda_api().cuCtxPushCurrent(primary.context), "cuCtxPushCurrent");
  }
  PushedContext(const PushedContext&) = delete;
  PushedContext& operator=(const PushedContext&) = delete;
  ~PushedContext() {
    CUcontext popped = nullptr;
    cuda_api().cuCtxPopCurrent(&popped);
  }
};

// What all queues of one device share. Its functions need the device's context to be current.
class CudaResources {
 public:
  static CudaResources& of(int ordinal) {
    static std::mutex mutex;
    // Never destroyed: at exit the driver may be gone first.
    static auto& all = *new std::map<int, CudaResources>;
    const std::scoped_lock lock(mutex);
    return all.try_emplace(ordinal, ordinal).first->second;
  }

  explicit CudaResources(int ordinal) : primary_(cuda_context(ordinal)) {
    if (!primary_.has_memory_pools) return;
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = ordinal;
    api_.check<Declined>(api_.cuMemPoolCreate(&pool_, &properties), "cuMemPoolCreate");
    cuuint64_t kept = kept_scratch_bytes;
    api_.check(api_.cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept),
               "cuMemPoolSetAttribute");
  }

  // Null on a device that has none.
  CUmemoryPool pool() const { return pool_; }

  CUfunction function(const GroupProgram& program, const char* name) {
    const std::scoped_lock lock(mutex_);
    Module& loaded = modules_[{reinterpret_cast<void*>(program.text), program.variant}];
    if (loaded.module == nullptr)
      loaded.module = load_cuda_module(primary_, complete_text(program));
    CUfunction& function = loaded.functions[name];
    if (function == nullptr) {
      api_.check(api_.cuModuleGetFunction(&function, loaded.module, name), "cuModuleGetFunction");
    }
    return function;
  }

  MappedWord take_mailbox() {
    const std::scoped_lock lock(mutex_);
    if (mailboxes_.empty()) return allocate_mapped_word();
    const MappedWord mailbox = mailboxes_.back();
    mailboxes_.pop_back();
    return mailbox;
  }

  void give_back(const MappedWord& mailbox) {
    const std::scoped_lock lock(mutex_);
    mailboxes_.push_back(mailbox);
  }

 private:
  struct Module {
    CUmodule module = nullptr;
    std::map<std::string_view, CUfunction> functions;
  };

  const CudaApi& api_ = cuda_api();
  const CudaContext& primary_;
  CUmemoryPool pool_ = nullptr;
  std::mutex mutex_;
  std::map<std::pair<void*, int>, Module> modules_;
  std::vector<MappedWord> mailboxes_;
};

class CudaQueue : public Queue {
 public:
  CudaQueue(int ordinal, const CudaContext& primary, void* stream, ScratchSource scratch)
      : Queue({true, stream, primary.multiprocessors}),
        pushed_(primary),
        resources_(CudaResources::of(ordinal)),
        stream_(static_cast<CUstream>(stream)),
        scratch_(std::move(scratch)) {
    if (!scratch_ && resources_.pool() == nullptr) {
      scratch_ = [ordinal](std::size_t bytes) { return allocate_on_cuda(ordinal, bytes); };
    }
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    if (scratch_) return scratch_(std::max<std::size_t>(bytes, 1));
    CUdeviceptr pointer = 0;
    const CUresult result = api_.cuMemAllocFromPoolAsync(&pointer, std::max<std::size_t>(bytes, 1),
                                                         resources_.pool(), stream_);
    if (result != CUDA_SUCCESS) {
      api_.check(result, "allocating " + format_bytes(static_cast<double>(bytes)) + " of scratch");
    }
    return {reinterpret_cast<void*>(pointer),
            [this, pointer](void*) { api_.cuMemFreeAsync(pointer, stream_); }};
  }

  void copy_bytes(DeviceAddress from, DeviceAddress to, std::size_t bytes) override {
    api_.check(api_.cuMemcpyDtoDAsync(reinterpret_cast<CUdeviceptr>(to.memory) + to.offset,
                                      reinterpret_cast<CUdeviceptr>(from.memory) + from.offset,
                                      bytes, stream_),
               "cuMemcpyDtoDAsync");
  }

  void launch(const GroupProgram& program, const char* kernel, std::int64_t tasks,
              std::span<const std::byte> arguments, std::span<void* const> buffers) override {
    if (tasks == 0) return;
    parameters_.assign(1, arguments.data());
    for (void* const& buffer : buffers) parameters_.push_back(&buffer);
    const auto groups = static_cast<unsigned>(std::min<std::int64_t>(tasks, INT32_MAX));
    CUfunction function = resources_.function(program, kernel);
    LaunchLog::note([&] { return resources_of(function, kernel); });
    api_.check(api_.cuLaunchKernel(function, groups, 1, 1, group_size, 1, 1, 0, stream_,
                                   const_cast<void**>(parameters_.data()), nullptr),
               kernel);
  }

  // After a failure the mailbox is not given back, since a kernel may yet write to it.
  void* open_mailbox() override {
    mailbox_ = resources_.take_mailbox();
    *mailbox_.word = 0;
    return reinterpret_cast<void*>(mailbox_.address);
  }

  // Watching the word spares a copy and the wait for the kernel's end.
  std::uint64_t wait_for_mail() override {
    constexpr unsigned looks_per_query = 1 << 16;
    for (unsigned looks = 1; *mailbox_.word == 0; ++looks) {
      if (looks % looks_per_query != 0) continue;
      const CUresult state = api_.cuStreamQuery(stream_);
      if (state == CUDA_ERROR_NOT_READY) continue;
      api_.check(state, "cuStreamQuery");
      if (*mailbox_.word == 0) fail("the device's work ended without an answer");
    }
    const std::uint64_t word = *mailbox_.word;
    resources_.give_back(mailbox_);
    return word;
  }

  void finish() override { api_.check(api_.cuStreamSynchronize(stream_), "cuStreamSynchronize"); }

 private:
  const CudaApi& api_ = cuda_api();
  PushedContext pushed_;
  CudaResources& resources_;
  CUstream stream_;
  ScratchSource scratch_;
  MappedWord mailbox_;
  std::vector<const void*> parameters_;
};

}  // namespace

std::unique_ptr<Queue> queue_on_cuda(int ordinal, void* stream, ScratchSource scratch) {
  return std::make_unique<CudaQueue>(ordinal, cuda_context(ordinal), stream, std::move(scratch));
}

std::shared_ptr<void> allocate_on_cuda(int ordinal, std::size_t bytes) {
  const CudaApi& api = cuda_api();
  const CudaContext& primary = cuda_context(ordinal);
  const PushedContext pushed(primary);
  CUdeviceptr pointer = 0;
  api.check(api.cuMemAlloc(&pointer, std::max<std::size_t>(bytes, 1)), "cuMemAlloc");
  return {reinterpret_cast<void*>(pointer), [&api, context = primary.context, pointer](void*) {
            // This fails only once the driver has shut down, and the memory with it.
            if (api.cuCtxPushCurrent(context) != CUDA_SUCCESS) return;
            api.cuCtxSynchronize();
            api.cuMemFree(pointer);
            CUcontext popped = nullptr;
            api.cuCtxPopCurrent(&popped);
          }};
}

}  // namespace opgauge
#endif
