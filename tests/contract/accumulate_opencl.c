/* my.Accumulate on OpenCL: r += w, in place, from a copy of w that prepare makes on the device. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <opgauge/engine.h>

static const char* source =
    "kernel void add(global float* r, ulong first, global const float* w) {"
    "  r[first + get_global_id(0)] += w[get_global_id(0)];"
    "}";
static cl_kernel kernel;

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  const opgauge_tensor* w = problem->inputs[1];
  const size_t bytes = (size_t)opgauge_element_count(w) * sizeof(float);
  if (!opgauge_is_dense(problem->inputs[0]) || !opgauge_is_dense(w)) {
    return opgauge_decline(problem->message, "dense tensors only");
  }
  if (kernel == NULL) {
    cl_program program = clCreateProgramWithSource(problem->device_context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    kernel = clCreateKernel(program, "add", NULL);
    clReleaseProgram(program);
  }
  plan->state = clCreateBuffer(problem->device_context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
  const cl_int status = clEnqueueCopyBuffer(problem->stream, w->data, plan->state, w->byte_offset,
                                            0, bytes, 0, NULL, NULL);
  return status == CL_SUCCESS ? OPGAUGE_OK : opgauge_fail(problem->message, "the copy failed");
}

static opgauge_status execute(void* packed, const opgauge_call* call) {
  const opgauge_tensor* r = call->outputs[0];
  const cl_ulong first = r->byte_offset / sizeof(float);
  const size_t count = (size_t)opgauge_element_count(r);
  const size_t group = 1;
  clSetKernelArg(kernel, 0, sizeof(void*), &r->data);
  clSetKernelArg(kernel, 1, sizeof first, &first);
  clSetKernelArg(kernel, 2, sizeof(void*), &packed);
  const cl_int status =
      clEnqueueNDRangeKernel(call->stream, kernel, 1, NULL, &count, &group, 0, NULL, NULL);
  return status == CL_SUCCESS ? OPGAUGE_OK : opgauge_fail(call->message, "the launch failed");
}

static void destroy(void* packed) {
  clReleaseMemObject(packed);
}

static const opgauge_variant variant = {.struct_size = sizeof variant,
                                        .op = "my.Accumulate",
                                        .device = "opencl",
                                        .prepare = prepare,
                                        .execute = execute,
                                        .destroy = destroy};

static const opgauge_engine engine = {.struct_size = sizeof engine,
                                      .abi_version = OPGAUGE_ABI_VERSION,
                                      .name = "on-opencl",
                                      .variant_count = 1,
                                      .variants = &variant};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
