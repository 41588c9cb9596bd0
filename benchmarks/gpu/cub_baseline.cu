// A baseline for Unique: CUB's radix sort, then its selection of unique neighbours. It gives sorted
// values alone. All its memory is allocated ahead, so a call is its kernels and one read-back.
#include <opgauge/engine.h>

#include <algorithm>
#include <climits>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>

namespace {

struct State {
  cudaError_t (*run)(State& state, const void* input, cudaStream_t stream);
  int count;
  bool is_column;  // of shape [count, 1], along axis 0
  size_t scratch_bytes;
  void* scratch;
  void* sorted;
  void* values;
  int* distinct;  // in the host's memory, which the device writes
};

// Without scratch memory it only says how much it needs.
template <class Key>
cudaError_t sort_and_select(State& state, const void* input, cudaStream_t stream) {
  Key* const sorted = static_cast<Key*>(state.sorted);
  size_t sort_bytes = state.scratch_bytes;
  size_t select_bytes = state.scratch_bytes;
  cudaError_t error =
      cub::DeviceRadixSort::SortKeys(state.scratch, sort_bytes, static_cast<const Key*>(input),
                                     sorted, state.count, 0, 8 * sizeof(Key), stream);
  if (error != cudaSuccess) return error;
  error = cub::DeviceSelect::Unique(state.scratch, select_bytes, sorted,
                                    static_cast<Key*>(state.values), state.distinct, state.count,
                                    stream);
  state.scratch_bytes = std::max(sort_bytes, select_bytes);
  return error;
}

void destroy(void* held) {
  State* const state = static_cast<State*>(held);
  for (void* memory : {state->scratch, state->sorted, state->values}) cudaFree(memory);
  cudaFreeHost(state->distinct);
  delete state;
}

opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  const opgauge_tensor* x = problem->inputs[0];
  const opgauge_node* node = problem->nodes[0];
  const int64_t count = opgauge_element_count(x);
  const int64_t axis = opgauge_int_attribute(node, "axis", INT_MAX);
  const bool is_column = axis == 0 && x->ndim == 2 && x->shape[1] == 1;
  bool values_alone = problem->outputs[0] != nullptr;
  for (size_t i = 1; i < problem->output_count; ++i) values_alone &= problem->outputs[i] == nullptr;
  if (!values_alone || opgauge_int_attribute(node, "sorted", 1) == 0 ||
      (axis != INT_MAX && !is_column) || !opgauge_is_dense(x) || count == 0 || count > INT_MAX) {
    return opgauge_decline(problem->message, "CUB gives the sorted values of dense elements alone");
  }
  State blank{nullptr, static_cast<int>(count), is_column};
  if (opgauge_has_dtype(x, OPGAUGE_INT, 32)) blank.run = sort_and_select<int32_t>;
  if (opgauge_has_dtype(x, OPGAUGE_INT, 64)) blank.run = sort_and_select<int64_t>;
  if (opgauge_has_dtype(x, OPGAUGE_FLOAT, 32)) blank.run = sort_and_select<float>;
  if (opgauge_has_dtype(x, OPGAUGE_FLOAT, 64)) blank.run = sort_and_select<double>;
  if (blank.run == nullptr) return opgauge_decline(problem->message, "not built for this dtype");

  State* const state = new State(blank);
  const size_t bytes = count * x->dtype.bits / 8;
  cudaError_t error = state->run(*state, nullptr, nullptr);
  if (error == cudaSuccess) error = cudaMalloc(&state->scratch, state->scratch_bytes);
  if (error == cudaSuccess) error = cudaMalloc(&state->sorted, bytes);
  if (error == cudaSuccess) error = cudaMalloc(&state->values, bytes);
  if (error == cudaSuccess) error = cudaMallocHost(&state->distinct, sizeof(int));
  if (error != cudaSuccess) {
    destroy(state);
    return opgauge_fail(problem->message, cudaGetErrorString(error));
  }
  plan->state = state;
  return OPGAUGE_OK;
}

opgauge_status execute(void* held, const opgauge_call* call) {
  State& state = *static_cast<State*>(held);
  const auto stream = static_cast<cudaStream_t>(call->stream);
  cudaError_t error = state.run(state, call->inputs[0]->data, stream);
  if (error == cudaSuccess) error = cudaStreamSynchronize(stream);
  if (error != cudaSuccess) return opgauge_fail(call->message, cudaGetErrorString(error));
  int64_t shape[] = {*state.distinct, 1};
  opgauge_tensor values = *call->outputs[0];
  values.data = state.values;
  values.ndim = state.is_column ? 2 : 1;
  values.shape = shape;
  values.strides = nullptr;
  return call->adopt_output(call, 0, &values, nullptr, nullptr);
}

}  // namespace

const opgauge_engine* opgauge_plugin(uint32_t /*host_abi_version*/) {
  static const opgauge_variant variant = {sizeof variant, "ai.onnx.Unique", "sort+unique", "cuda",
                                          nullptr,        prepare,          execute,       destroy};
  static const opgauge_engine engine = {sizeof engine, OPGAUGE_ABI_VERSION, "cub", nullptr, 1,
                                        &variant};
  return &engine;
}
