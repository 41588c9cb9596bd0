// A plugin that brings its own device: memory behind handles, and a queue that a thread serves.
#include <cmath>
#include <future>
#include <map>
#include <vector>

#include "opgauge/engine.h"
#include "settings.hpp"

namespace {

class Abacus {
 public:
  explicit Abacus(const opgauge_message* where) : message(where) {}

  // Handles are small numbers, so a host that took one for an address would crash.
  void* allocate(std::size_t bytes) {
    void* handle = reinterpret_cast<void*>(++handles_);
    memory_[handle].resize(bytes);
    return handle;
  }
  void release(void* handle) {
    drain();
    memory_.erase(handle);
  }
  char* address(void* handle, std::size_t offset) { return memory_.at(handle).data() + offset; }

  template <class Task>
  void enqueue(Task task) {
    last_ = std::async(std::launch::async, [before = std::move(last_), task]() mutable {
      if (before.valid()) before.get();
      task();
    });
  }
  void drain() {
    if (last_.valid()) last_.get();
  }

  const opgauge_message* message;

 private:
  std::uintptr_t handles_ = 0;
  std::map<void*, std::vector<char>> memory_;
  std::future<void> last_;
};

Abacus& abacus(void* self) {
  return *static_cast<Abacus*>(self);
}

opgauge_status open(opgauge_device_info* info, const opgauge_message* message) {
  if (setting("ABACUS_ABSENT") != 0) return opgauge_decline(message, "no card is fitted");
  info->vendor = "acme";
  info->architecture = "beads9";
  info->name = "Acme Abacus";
  info->opaque_handles = 1;
  info->self = info->stream = new Abacus(message);
  return OPGAUGE_OK;
}

constexpr opgauge_device device{
    .struct_size = sizeof(opgauge_device),
    .kind = "abacus",
    .open = open,
    .close = [](void* self) { delete &abacus(self); },
    .allocate = [](void* self, std::size_t bytes, void** memory) -> opgauge_status {
      *memory = abacus(self).allocate(bytes);
      return OPGAUGE_OK;
    },
    .release = [](void* self, void* memory) { abacus(self).release(memory); },
    .upload = [](void* self, void* memory, std::size_t offset, const void* from,
                 std::size_t bytes) -> opgauge_status {
      abacus(self).drain();
      memcpy(abacus(self).address(memory, offset), from, bytes);
      return OPGAUGE_OK;
    },
    .download = [](void* self, void* memory, std::size_t offset, void* to,
                   std::size_t bytes) -> opgauge_status {
      abacus(self).drain();
      memcpy(to, abacus(self).address(memory, offset), bytes);
      return OPGAUGE_OK;
    },
    .synchronize = [](void* self) -> opgauge_status {
      abacus(self).drain();
      if (setting("ABACUS_JAMS") != 0) return opgauge_fail(abacus(self).message, "a bead is stuck");
      return OPGAUGE_OK;
    }};

opgauge_status prepare(const opgauge_problem* problem, opgauge_plan*) {
  const opgauge_tensor* x = problem->inputs[0];
  if (opgauge_has_dtype(x, OPGAUGE_FLOAT, 32) && opgauge_is_dense(x) &&
      opgauge_is_dense(problem->outputs[0])) {
    return OPGAUGE_OK;
  }
  return opgauge_decline(problem->message, "dense float32 only");
}

opgauge_status execute(void*, const opgauge_call* call) {
  Abacus& card = abacus(call->stream);
  const auto floats = [&](const opgauge_tensor* tensor) {
    return reinterpret_cast<float*>(card.address(tensor->data, tensor->byte_offset));
  };
  card.enqueue([x = floats(call->inputs[0]), y = floats(call->outputs[0]),
                count = opgauge_element_count(call->inputs[0]) + setting("ABACUS_EXTRA_ELEMENTS")] {
    delay_by("ABACUS_WORK_MS");
    for (std::int64_t i = 0; i < count; ++i) y[i] = std::fabs(x[i]);
  });
  return OPGAUGE_OK;
}

constexpr opgauge_variant variant{.struct_size = sizeof(opgauge_variant),
                                  .op = "ai.onnx.Abs",
                                  .device = "abacus",
                                  .prepare = prepare,
                                  .execute = execute};

constexpr opgauge_engine engine{.struct_size = sizeof(opgauge_engine),
                                .abi_version = OPGAUGE_ABI_VERSION,
                                .name = "abacus",
                                .variant_count = 1,
                                .variants = &variant,
                                .device = &device};

}  // namespace

const opgauge_engine* opgauge_plugin(std::uint32_t) {
  return &engine;
}
