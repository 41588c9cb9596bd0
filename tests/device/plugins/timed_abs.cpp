// Abs on the mock driver, whose costs and habits are parameters.
#include <dlfcn.h>

#include <cmath>
#include <cstdint>
#include <functional>

#include "opgauge/engine.h"

namespace {

struct Habits {
  std::int64_t host_us, device_us, launches, waits, strays, faults_at, spoils_after;
  void* own_stream = nullptr;
  std::int64_t calls = 0;
};

template <class Function>
Function* in_driver(const char* name) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<Function*>(::dlsym(driver, name));
}

opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  const auto value = [problem](const char* name) {
    return opgauge_int_parameter(problem, name, 0);
  };
  auto* habits =
      new Habits{value("HOST_US"), value("DEVICE_US"), value("LAUNCHES"),    value("WAITS"),
                 value("STRAYS"),  value("FAULTS_AT"), value("SPOILS_AFTER")};
  if (habits->strays != 0)
    in_driver<int(void**, unsigned)>("cuStreamCreate")(&habits->own_stream, 1);
  plan->state = habits;
  return OPGAUGE_OK;
}

opgauge_status execute(void* state, const opgauge_call* call) {
  static const auto launch =
      in_driver<void(void*, double, double, std::function<bool()>)>("mock_launch");
  Habits& habits = *static_cast<Habits*>(state);
  void* stream = habits.strays != 0 ? habits.own_stream : call->stream;
  const auto* x = static_cast<const float*>(call->inputs[0]->data);
  auto* y = static_cast<float*>(call->outputs[0]->data);
  const std::int64_t count = opgauge_element_count(call->inputs[0]);
  const bool faults = count == habits.faults_at && reinterpret_cast<std::uintptr_t>(x) % 16 != 0;
  const bool spoils = habits.spoils_after > 0 && ++habits.calls > habits.spoils_after;
  const auto share = [&](std::int64_t us) {
    return static_cast<double>(us) / static_cast<double>(habits.launches);
  };
  for (std::int64_t i = 0; i < habits.launches; ++i) {
    launch(stream, share(habits.host_us), share(habits.device_us), [=] {
      for (std::int64_t j = 0; j < count; ++j) y[j] = std::fabs(x[j]);
      if (spoils) y[count / 3] += 1;
      return !faults;
    });
  }
  if (habits.waits != 0) in_driver<int(void*)>("cuStreamSynchronize")(stream);
  return OPGAUGE_OK;
}

constexpr opgauge_variant variant(std::size_t alignment) {
  return {
      .struct_size = sizeof(opgauge_variant),
      .op = "ai.onnx.Abs",
      .device = "cuda",
      .prepare = prepare,
      .execute = execute,
      .destroy = [](void* state) { delete static_cast<Habits*>(state); },
      .alignment = alignment,
      .parameters = "HOST_US=3 DEVICE_US=8 LAUNCHES=1 WAITS=0 STRAYS=0 FAULTS_AT=0 SPOILS_AFTER=0"};
}

constexpr opgauge_variant any_address = variant(0);
constexpr opgauge_variant aligned = variant(16);
constexpr opgauge_engine aligned_engine{
    sizeof(opgauge_engine), OPGAUGE_ABI_VERSION, "aligned", nullptr, 1, &aligned};
constexpr opgauge_engine engine{
    sizeof(opgauge_engine), OPGAUGE_ABI_VERSION, "timed", nullptr, 1, &any_address, nullptr,
    &aligned_engine};

}  // namespace

const opgauge_engine* opgauge_plugin(std::uint32_t /*host_abi_version*/) {
  return &engine;
}
