// The dialect's words for kernels whose threads cooperate in groups. They follow dialect.cl.

#define GROUP_SIZE 256

#ifdef __CUDACC__
#define GROUP_KERNEL extern "C" __global__ void __launch_bounds__(GROUP_SIZE)
#define INLINE static __device__ __forceinline__
#define SHARED __shared__
#define IN_SHARED
#define THREAD ((int)threadIdx.x)
#define GROUP ((i64)blockIdx.x)
#define GROUP_COUNT ((i64)gridDim.x)
#define BARRIER() __syncthreads()
// Without this, taking the arguments' address could copy them to each thread's stack.
#if __CUDA_ARCH__ >= 700 && __CUDACC_VER_MAJOR__ >= 12
#define ARGUMENTS(Type) const __grid_constant__ Type
#else
#define ARGUMENTS(Type) const Type
#endif
#define atom_add atomicAdd
#define atom_min atomicMin
#define atom_or atomicOr
#define atom_cmpxchg atomicCAS
#define mul_hi __umulhi
#define clz __clz
// Reads a word that other groups change with atomics. A volatile read is a relaxed atomic one.
#define PEEK(Type, address) (*(volatile Type*)(address))
#define FENCE_FOR_HOST() __threadfence_system()
#else
#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_global_int32_extended_atomics : enable
#pragma OPENCL EXTENSION cl_khr_local_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_local_int32_extended_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define GROUP_KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
#define SHARED __local
#define IN_SHARED __local
#define THREAD ((int)get_local_id(0))
#define GROUP ((i64)get_group_id(0))
#define GROUP_COUNT ((i64)get_num_groups(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ARGUMENTS(Type) const Type
#define PEEK(Type, address) atom_or((GLOBAL Type*)(address), (Type)0)
#define FENCE_FOR_HOST()
#endif

// A launch may have fewer groups than tasks. A group's threads take the same turns, so the body may
// hold barriers.
#define FOR_EACH_TASK(task, count) for (i64 task = GROUP; task < (count); task += GROUP_COUNT)

// Unrolled, so that arrays indexed by `i` stay in registers.
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

#define AT(Type, buffer, offset) ((GLOBAL Type*)((buffer) + (offset)))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define DIVIDE_UP(count, size) (((count) + (size) - 1) / (size))

INLINE void post(BUFFER mailbox, u64 word) {
  *(volatile GLOBAL u64*)mailbox = word;
  FENCE_FOR_HOST();
}
