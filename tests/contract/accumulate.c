/* my.Accumulate: r += w, in place, with constant w, on the host or on a device of its own. The
 * attribute `fault` makes it misbehave. */
#include <opgauge/engine.h>
#include <stdlib.h>

enum { HONEST, PACKS_ONCE, SPOILS_IN_PREPARE, SPOILS_IN_CALL, WRITES_PAST_END };
enum { MOST_ELEMENTS = 4096, MOST_BLOCKS = 4096 };

/* The device's handles are small numbers, so a host that took one for an address would crash. */
static char* blocks[MOST_BLOCKS];
static float packed[MOST_ELEMENTS];
static int64_t fault;

static float* floats(const opgauge_tensor* tensor) {
  if (tensor->device.device_type == OPGAUGE_CPU) return tensor->data;
  return (float*)(blocks[(size_t)tensor->data] + tensor->byte_offset);
}

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  static int has_packed;
  const opgauge_tensor *r = problem->inputs[0], *w = problem->inputs[1];
  (void)plan;
  if (!opgauge_is_dense(r) || !opgauge_is_dense(w) || opgauge_element_count(w) > MOST_ELEMENTS) {
    return opgauge_decline(problem->message, "small dense tensors only");
  }
  if (opgauge_alias_of(problem, 0) != 0) return opgauge_decline(problem->message, "in place only");
  if (opgauge_is_constant(problem, 0) || r->data != NULL) {
    return opgauge_fail(problem->message, "it sees data that is not constant");
  }
  if (!opgauge_is_constant(problem, 1)) {
    return opgauge_decline(problem->message, w->data ? "w has data" : "w has no data");
  }
  fault = opgauge_int_attribute(problem->nodes[0], "fault", HONEST);
  if (fault != PACKS_ONCE || !has_packed) {
    memcpy(packed, floats(w), (size_t)opgauge_element_count(w) * sizeof(float));
  }
  has_packed = fault == PACKS_ONCE;
  if (fault == SPOILS_IN_PREPARE) floats(w)[0] = -floats(w)[0];
  return OPGAUGE_OK;
}

static opgauge_status execute(void* state, const opgauge_call* call) {
  float* r = floats(call->outputs[0]);
  const int64_t count = opgauge_element_count(call->outputs[0]);
  (void)state;
  if (r != floats(call->inputs[0])) return opgauge_fail(call->message, "the alias lies elsewhere");
  for (int64_t i = 0; i < count; ++i) r[i] += packed[i];
  if (fault == SPOILS_IN_CALL) floats(call->inputs[1])[0] = -packed[0];
  if (fault == WRITES_PAST_END) r[count] = 1;
  return OPGAUGE_OK;
}

static opgauge_status open_card(opgauge_device_info* info, const opgauge_message* message) {
  (void)message;
  info->vendor = info->architecture = info->name = "card";
  info->opaque_handles = 1;
  return OPGAUGE_OK;
}

static opgauge_status allocate(void* self, size_t bytes, void** memory) {
  size_t handle = 1;
  (void)self;
  while (handle < MOST_BLOCKS && blocks[handle] != NULL) ++handle;
  if (handle == MOST_BLOCKS) return OPGAUGE_ERROR;
  blocks[handle] = malloc(bytes + sizeof(float));
  *memory = (void*)handle;
  return OPGAUGE_OK;
}

static void release(void* self, void* memory) {
  (void)self;
  free(blocks[(size_t)memory]);
  blocks[(size_t)memory] = NULL;
}

static opgauge_status upload(void* self, void* memory, size_t at, const void* from, size_t bytes) {
  (void)self;
  memcpy(blocks[(size_t)memory] + at, from, bytes);
  return OPGAUGE_OK;
}

static opgauge_status download(void* self, void* memory, size_t at, void* to, size_t bytes) {
  (void)self;
  memcpy(to, blocks[(size_t)memory] + at, bytes);
  return OPGAUGE_OK;
}

static opgauge_status synchronize(void* self) {
  (void)self;
  return OPGAUGE_OK;
}

static const opgauge_device card = {.struct_size = sizeof card,
                                    .kind = "card",
                                    .open = open_card,
                                    .allocate = allocate,
                                    .release = release,
                                    .upload = upload,
                                    .download = download,
                                    .synchronize = synchronize};

#define VARIANT(kind)                                                              \
  {                                                                                \
    .struct_size = sizeof(opgauge_variant), .op = "my.Accumulate", .device = kind, \
    .prepare = prepare, .execute = execute                                         \
  }
static const opgauge_variant variants[] = {VARIANT("card"), VARIANT("cpu")};

static const opgauge_engine on_card = {.struct_size = sizeof on_card,
                                       .abi_version = OPGAUGE_ABI_VERSION,
                                       .name = "on-card",
                                       .variant_count = 1,
                                       .variants = &variants[0],
                                       .device = &card};

static const opgauge_engine on_host = {.struct_size = sizeof on_host,
                                       .abi_version = OPGAUGE_ABI_VERSION,
                                       .name = "on-host",
                                       .variant_count = 1,
                                       .variants = &variants[1],
                                       .next = &on_card};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &on_host : NULL;
}
