/* A plugin that runs its own OpenCL kernel in the host's context and on the host's queue. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "opgauge/engine.h"

static const char* source =
    "kernel void absolute(global const float* x, ulong x_first, global float* y, ulong y_first) {"
    "  y[y_first + get_global_id(0)] = fabs(x[x_first + get_global_id(0)]);"
    "}";

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  const opgauge_tensor* x = problem->inputs[0];
  if (!opgauge_has_dtype(x, OPGAUGE_FLOAT, 32) || !opgauge_is_dense(x) ||
      !opgauge_is_dense(problem->outputs[0])) {
    return opgauge_decline(problem->message, "dense float32 only");
  }
  cl_program program = clCreateProgramWithSource(problem->device_context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
  plan->state = clCreateKernel(program, "absolute", NULL);
  clReleaseProgram(program);
  return plan->state != NULL ? OPGAUGE_OK : opgauge_fail(problem->message, "it does not compile");
}

static opgauge_status execute(void* kernel, const opgauge_call* call) {
  const opgauge_tensor* operands[] = {call->inputs[0], call->outputs[0]};
  for (cl_uint i = 0; i < 2; ++i) {
    const cl_ulong first = operands[i]->byte_offset / sizeof(float);
    clSetKernelArg(kernel, 2 * i, sizeof(void*), &operands[i]->data);
    clSetKernelArg(kernel, 2 * i + 1, sizeof first, &first);
  }
  const size_t count = (size_t)opgauge_element_count(call->inputs[0]);
  const size_t group = 1;
  if (count == 0) return OPGAUGE_OK;
  const cl_int status =
      clEnqueueNDRangeKernel(call->stream, kernel, 1, NULL, &count, &group, 0, NULL, NULL);
  return status == CL_SUCCESS ? OPGAUGE_OK : opgauge_fail(call->message, "the launch failed");
}

static void destroy(void* kernel) {
  clReleaseKernel(kernel);
}

static const opgauge_variant variant = {.struct_size = sizeof variant,
                                        .op = "ai.onnx.Abs",
                                        .device = "opencl",
                                        .prepare = prepare,
                                        .execute = execute,
                                        .destroy = destroy};

static const opgauge_engine engine = {.struct_size = sizeof engine,
                                      .abi_version = OPGAUGE_ABI_VERSION,
                                      .name = "opencl-abs",
                                      .variant_count = 1,
                                      .variants = &variant};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
