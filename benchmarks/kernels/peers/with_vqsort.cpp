// Unique's values by Highway's vqsort and std::unique. Needs LDLIBS="-lhwy_contrib -lhwy".
#include <hwy/contrib/sort/vqsort.h>
#include <opgauge/engine.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace {

template <class T>
std::int64_t sort_and_drop_repeats(void* data, std::int64_t count) {
  static const hwy::Sorter sorter;
  auto* const values = static_cast<T*>(data);
  sorter(values, count, hwy::SortAscending());
  return std::unique(values, values + count) - values;
}

auto method_for(const opgauge_tensor* x) -> std::int64_t (*)(void*, std::int64_t) {
  if (opgauge_has_dtype(x, OPGAUGE_INT, 32)) return sort_and_drop_repeats<std::int32_t>;
  if (opgauge_has_dtype(x, OPGAUGE_INT, 64)) return sort_and_drop_repeats<std::int64_t>;
  if (opgauge_has_dtype(x, OPGAUGE_FLOAT, 32)) return sort_and_drop_repeats<float>;
  if (opgauge_has_dtype(x, OPGAUGE_FLOAT, 64)) return sort_and_drop_repeats<double>;
  return nullptr;
}

opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  const opgauge_tensor* const x = problem->inputs[0];
  const auto others = std::count_if(problem->outputs + 1, problem->outputs + problem->output_count,
                                    [](const opgauge_tensor* output) { return output != nullptr; });
  if (method_for(x) == nullptr || !opgauge_is_dense(x) || others > 0 ||
      opgauge_int_attribute(problem->nodes[0], "axis", INT64_MAX) != INT64_MAX ||
      opgauge_int_attribute(problem->nodes[0], "sorted", 1) == 0) {
    return opgauge_decline(problem->message,
                           "only the sorted values of dense numbers of 32 or 64 bits");
  }
  plan->workspace_bytes = opgauge_element_count(x) * x->dtype.bits / 8;
  return OPGAUGE_OK;
}

// The result stays in the workspace, so the peer pays for no allocation and no second copy.
opgauge_status execute(void* /*state*/, const opgauge_call* call) {
  const opgauge_tensor* const x = call->inputs[0];
  std::int64_t count = opgauge_element_count(x);
  std::memcpy(call->workspace, x->data, count * x->dtype.bits / 8);
  count = method_for(x)(call->workspace, count);
  opgauge_tensor y = *call->outputs[0];
  y.data = call->workspace;
  y.shape = &count;
  y.strides = nullptr;
  return call->adopt_output(
      call, 0, &y, [](void*) {}, nullptr);
}

const opgauge_variant variant = {
    .struct_size = sizeof variant, .op = "ai.onnx.Unique", .prepare = prepare, .execute = execute};
const opgauge_engine engine = {.struct_size = sizeof engine,
                               .abi_version = OPGAUGE_ABI_VERSION,
                               .name = "vqsort",
                               .variant_count = 1,
                               .variants = &variant};

}  // namespace

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : nullptr;
}
