// The words that let one source compile as OpenCL C 1.2 and as CUDA C++.

#ifdef __CUDACC__
typedef long long i64;
typedef unsigned long long u64;
#define KERNEL extern "C" __global__ void
#define FUNCTION static __device__
#define GLOBAL
#define FIRST_ITEM ((i64)blockIdx.x * blockDim.x + threadIdx.x)
#define ITEM_STEP ((i64)gridDim.x * blockDim.x)
#define as_double __longlong_as_double
#define as_long __double_as_longlong
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
typedef long i64;
typedef ulong u64;
#define KERNEL __kernel void
#define FUNCTION static
#define GLOBAL __global
#define FIRST_ITEM ((i64)get_global_id(0))
#define ITEM_STEP ((i64)get_global_size(0))
#endif

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

#define BUFFER GLOBAL u8*
#define UNBOUNDED as_double((i64)0x7ff << 52)

// A launch may have fewer threads than items, so each thread takes several.
#define FOR_EACH_ITEM(item, count) for (i64 item = FIRST_ITEM; item < (count); item += ITEM_STEP)
