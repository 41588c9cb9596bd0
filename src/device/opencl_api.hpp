// The OpenCL 1.2 functions that we use, and the process's one context.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>

#include "core/kernel_resources.hpp"
#include "device/shared_library.hpp"

namespace opgauge {

struct OpenClApi {
  SharedLibrary library{{"libOpenCL.so.1"},
                        "install an OpenCL driver (pocl-opencl-icd runs on the CPU)"};
  OPGAUGE_IMPORT(clGetPlatformIDs);
  OPGAUGE_IMPORT(clGetDeviceIDs);
  OPGAUGE_IMPORT(clGetDeviceInfo);
  OPGAUGE_IMPORT(clCreateContext);
  OPGAUGE_IMPORT(clCreateCommandQueue);
  OPGAUGE_IMPORT(clReleaseCommandQueue);
  OPGAUGE_IMPORT(clCreateBuffer);
  OPGAUGE_IMPORT(clCreateSubBuffer);
  OPGAUGE_IMPORT(clGetMemObjectInfo);
  OPGAUGE_IMPORT(clReleaseMemObject);
  OPGAUGE_IMPORT(clEnqueueWriteBuffer);
  OPGAUGE_IMPORT(clEnqueueReadBuffer);
  OPGAUGE_IMPORT(clEnqueueCopyBuffer);
  OPGAUGE_IMPORT(clEnqueueFillBuffer);
  OPGAUGE_IMPORT(clEnqueueBarrierWithWaitList);
  OPGAUGE_IMPORT(clEnqueueMarkerWithWaitList);
  OPGAUGE_IMPORT(clEnqueueNDRangeKernel);
  OPGAUGE_IMPORT(clFinish);
  OPGAUGE_IMPORT(clCreateUserEvent);
  OPGAUGE_IMPORT(clSetUserEventStatus);
  OPGAUGE_IMPORT(clWaitForEvents);
  OPGAUGE_IMPORT(clGetEventProfilingInfo);
  OPGAUGE_IMPORT(clReleaseEvent);
  OPGAUGE_IMPORT(clCreateProgramWithSource);
  OPGAUGE_IMPORT(clBuildProgram);
  OPGAUGE_IMPORT(clGetProgramBuildInfo);
  OPGAUGE_IMPORT(clReleaseProgram);
  OPGAUGE_IMPORT(clCreateKernel);
  OPGAUGE_IMPORT(clGetKernelInfo);
  OPGAUGE_IMPORT(clGetKernelWorkGroupInfo);
  OPGAUGE_IMPORT(clSetKernelArg);
  OPGAUGE_IMPORT(clReleaseKernel);
};

// Like CUDA's primary context it lasts as long as the process, so compiled kernels stay valid.
struct OpenClContext {
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  std::string name;
  std::string vendor;
  std::string driver;
  std::string language;  // "OpenCL C 1.2"
  int compute_units = 1;
  bool is_cpu = false;
  bool has_float64 = false;
};

template <class Handle>
using OpenClObject = std::shared_ptr<std::remove_pointer_t<Handle>>;

// Both throw Declined if the machine lacks what they need.
const OpenClApi& opencl_api();
const OpenClContext& opencl_context();

OpenClObject<cl_command_queue> make_opencl_queue();
// Throws Error with the compiler's log.
OpenClObject<cl_program> build_opencl_program(const std::string& text,
                                              const std::string& options = "-cl-std=CL1.2");
OpenClObject<cl_kernel> make_opencl_kernel(cl_program program, const char* name);
KernelResources resources_of(cl_kernel kernel, const std::string& name);
void check_opencl(cl_int status, std::string_view function);

}  // namespace opgauge
