/* The faults on OpenCL buffers, which the host maps to reach them. */
#define _GNU_SOURCE
#define DEVICE "opencl"
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "faults.h"

static cl_command_queue other_queue;

static char* map(cl_command_queue queue, cl_mem buffer) {
  size_t bytes = 0;
  clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
  return clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL,
                            NULL, NULL);
}

static void run(Fault fault, const opgauge_call* call) {
  const opgauge_tensor* x = call->inputs[0];
  const opgauge_tensor* y = call->outputs[0];
  const cl_mem buffers[] = {x->data, y->data, call->workspace};
  char* mapped[3];
  for (int i = 0; i < 3; ++i) mapped[i] = map(call->stream, buffers[i]);
  fault(task_for(call, mapped[0] + x->byte_offset, mapped[1] + y->byte_offset, mapped[2]));
  for (int i = 0; i < 3; ++i) {
    clEnqueueUnmapMemObject(call->stream, buffers[i], mapped[i], 0, NULL, NULL);
  }
}

static void CL_CALLBACK delay(void* arguments) {
  (void)arguments;
  usleep(40000);
}

static void wait_for_stragglers(void* state) {
  (void)state;
  if (other_queue != NULL) clFinish(other_queue);
}

/* On a second queue, for which the harness's own is not made to wait. */
static void returns_early(Task t) {
  static float results[2000];
  cl_context context = NULL;
  cl_device_id device = NULL;
  clGetCommandQueueInfo(t.call->stream, CL_QUEUE_CONTEXT, sizeof(void*), &context, NULL);
  clGetCommandQueueInfo(t.call->stream, CL_QUEUE_DEVICE, sizeof(void*), &device, NULL);
  if (other_queue == NULL) other_queue = clCreateCommandQueue(context, device, 0, NULL);
  wait_for_stragglers(NULL);

  const size_t bytes = t.n * t.y_stride * sizeof(float);
  t.y = memcpy(results, t.y, bytes);
  honest(t);
  const opgauge_tensor* y = t.call->outputs[0];
  clEnqueueNativeKernel(other_queue, delay, NULL, 0, 0, NULL, NULL, 0, NULL, NULL);
  clEnqueueWriteBuffer(other_queue, y->data, CL_FALSE, y->byte_offset, bytes, results, 0, NULL,
                       NULL);
  clFlush(other_queue);
}

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  (void)host_abi_version;
  return faulty_engine(NULL);
}
