/* Kernels that show what the ABI hands over: packed elements, alignment, booleans, precision. */
#include <opgauge/engine.h>

/* Of element `index` in row-major order, in bits from element [0, ..., 0]. */
static int64_t bit_offset(const opgauge_tensor* tensor, int64_t index) {
  int64_t offset = 0;
  for (int32_t axis = tensor->ndim - 1; axis >= 0; --axis) {
    offset += index % tensor->shape[axis] * tensor->strides[axis];
    index /= tensor->shape[axis];
  }
  return offset * tensor->dtype.bits;
}

/* Copies each element's bits between any two types of up to 8 bits. */
static opgauge_status repack(void* state, const opgauge_call* call) {
  const opgauge_tensor *x = call->inputs[0], *y = call->outputs[0];
  const unsigned mask = (1u << y->dtype.bits) - 1;
  (void)state;
  for (int64_t i = 0; i < opgauge_element_count(x); ++i) {
    const int64_t from = bit_offset(x, i), to = bit_offset(y, i);
    const unsigned bits = ((const uint8_t*)x->data)[from >> 3] >> (from & 7);
    const unsigned code = bits & ((1u << x->dtype.bits) - 1) & mask;
    uint8_t* byte = (uint8_t*)y->data + (to >> 3);
    *byte = (uint8_t)((*byte & ~(mask << (to & 7))) | code << (to & 7));
  }
  return OPGAUGE_OK;
}

static opgauge_status accept_dense(const opgauge_problem* problem, opgauge_plan* plan) {
  (void)plan;
  const int is_dense =
      opgauge_is_dense(problem->inputs[0]) && opgauge_is_dense(problem->outputs[0]);
  return is_dense ? OPGAUGE_OK : opgauge_decline(problem->message, "dense tensors only");
}

static opgauge_status copy_aligned(void* state, const opgauge_call* call) {
  if (((uintptr_t)call->inputs[0]->data | (uintptr_t)call->outputs[0]->data) % 256 != 0) {
    return opgauge_fail(call->message, "not aligned");
  }
  return repack(state, call);
}

static opgauge_status copy_blindly(void* state, const opgauge_call* call) {
  (void)state;
  memcpy(call->outputs[0]->data, call->inputs[0]->data,
         (size_t)opgauge_element_count(call->inputs[0]));
  return OPGAUGE_OK;
}

/* Declines, and gives what it was told as the reason. */
static opgauge_status tell(const opgauge_problem* problem, opgauge_plan* plan) {
  const opgauge_node* node = problem->nodes[0];
  (void)plan;
  if (node->attribute_count == 0) {
    return opgauge_decline(problem->message, opgauge_precision(problem));
  }
  return opgauge_decline(problem->message, node->attributes[0]->is_bool ? "a bool" : "a number");
}

#define VARIANT .struct_size = sizeof(opgauge_variant)
static const opgauge_variant variants[] = {
    {VARIANT, .op = "my.Repack", .execute = repack},
    {VARIANT, .op = "my.Aligned", .execute = copy_aligned, .alignment = 256},
    {VARIANT, .op = "my.Undeclared", .execute = copy_aligned},
    {VARIANT, .op = "my.Blind", .prepare = accept_dense, .execute = copy_blindly},
    {VARIANT, .op = "my.Narrow", .execute = repack, .precision = "tf32"},
    {VARIANT, .op = "my.Tell", .prepare = tell, .execute = repack},
};

static const opgauge_engine engine = {.struct_size = sizeof engine,
                                      .abi_version = OPGAUGE_ABI_VERSION,
                                      .name = "small-kernels",
                                      .variant_count = sizeof variants / sizeof *variants,
                                      .variants = variants};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
