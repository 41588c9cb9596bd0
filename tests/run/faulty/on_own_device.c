/* The faults on a plugin's own device, whose memory lies behind handles. Work on its stream is done
 * when something waits for it. DEVICE_FAULT gives the device itself a false wait or a false timer.
 */
#define _GNU_SOURCE
#define DEVICE "card"
#include "faults.h"
#include "straggler.h"

static long pending_calls;

static int has_fault(const char* name) {
  const char* fault = getenv("DEVICE_FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

static void drain(void) {
  if (pending_calls > 0) usleep(20 * pending_calls);
  pending_calls = 0;
}

static char* address(void* handle, size_t offset) {
  return *(char**)handle + offset;
}

static void run(Fault fault, const opgauge_call* call) {
  const opgauge_tensor* x = call->inputs[0];
  const opgauge_tensor* y = call->outputs[0];
  ++pending_calls;
  fault(task_for(call, address(x->data, x->byte_offset), address(y->data, y->byte_offset),
                 address(call->workspace, 0)));
}

static opgauge_status open_card(opgauge_device_info* info, const opgauge_message* message) {
  (void)message;
  info->opaque_handles = 1;
  return OPGAUGE_OK;
}

static opgauge_status allocate(void* self, size_t bytes, void** memory) {
  (void)self;
  *memory = malloc(sizeof(char*));
  *(char**)*memory = malloc(bytes);
  return OPGAUGE_OK;
}

static void release(void* self, void* memory) {
  wait_for_stragglers(self);
  free(address(memory, 0));
  free(memory);
}

static opgauge_status upload(void* self, void* memory, size_t at, const void* from, size_t bytes) {
  (void)self;
  drain();
  memcpy(address(memory, at), from, bytes);
  return OPGAUGE_OK;
}

static opgauge_status download(void* self, void* memory, size_t at, void* to, size_t bytes) {
  (void)self;
  drain();
  memcpy(to, address(memory, at), bytes);
  return OPGAUGE_OK;
}

static opgauge_status synchronize(void* self) {
  (void)self;
  if (!has_fault("wait")) drain();
  return OPGAUGE_OK;
}

static opgauge_status stop_false_timer(void* self, double* milliseconds) {
  *milliseconds = 1e-6 * (double)pending_calls;
  return synchronize(self);
}

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  static opgauge_device card = {.struct_size = sizeof card,
                                .kind = DEVICE,
                                .open = open_card,
                                .allocate = allocate,
                                .release = release,
                                .upload = upload,
                                .download = download,
                                .synchronize = synchronize};
  (void)host_abi_version;
  if (has_fault("timer")) {
    card.start_timer = synchronize;
    card.stop_timer = stop_false_timer;
  }
  return faulty_engine(&card);
}
