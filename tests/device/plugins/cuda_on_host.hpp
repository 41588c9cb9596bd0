// What the mock driver puts before a kernel's text, so that the host's compiler takes its CUDA
// form. A group's threads take turns on one core, so plain code serves for the atomics.
#pragma once

#define __CUDACC__
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

// The driver sets these.
extern "C" {
struct Coordinate {
  unsigned x;
} threadIdx, blockIdx, blockDim, gridDim;
void (*__syncthreads)();
}

template <class Real>
Real fma(Real a, Real b, Real c) {
  return a * b + c;
}
inline void __threadfence_system() {}
inline int __clz(unsigned x) {
  return x == 0 ? 32 : __builtin_clz(x);
}
inline unsigned __umulhi(unsigned a, unsigned b) {
  return 1ULL * a * b >> 32;
}

template <class T>
T exchange_word(T* word, T next) {
  const T old = *word;
  *word = next;
  return old;
}
template <class T>
T atomicAdd(T* word, T value) {
  return exchange_word(word, *word + value);
}
template <class T>
T atomicOr(T* word, T value) {
  return exchange_word(word, *word | value);
}
template <class T>
T atomicMin(T* word, T value) {
  return exchange_word(word, value < *word ? value : *word);
}
template <class T>
T atomicCAS(T* word, T expected, T value) {
  return exchange_word(word, *word == expected ? value : *word);
}

// The driver adds ENTRIES for each kernel, which takes a struct and then
// pointers.
template <class Arguments, class... Buffers>
void describe(void (*)(Arguments, Buffers...), unsigned long* bytes, unsigned long* buffers) {
  *bytes = sizeof(Arguments);
  *buffers = sizeof...(Buffers);
}

template <class Arguments, class... Buffers>
void call(void (*kernel)(Arguments, Buffers...), const void* arguments, void* const* buffers) {
  // Braces evaluate from left to right.
  struct InOrder {
    InOrder(void (*kernel)(Arguments, Buffers...), const Arguments& arguments, Buffers... each) {
      kernel(arguments, each...);
    }
  } in_order{kernel, *static_cast<const Arguments*>(arguments),
             static_cast<Buffers>(*buffers++)...};
}

#define ENTRIES(name)                                                             \
  extern "C" void describe_##name(unsigned long* bytes, unsigned long* buffers) { \
    describe(name, bytes, buffers);                                               \
  }                                                                               \
  extern "C" void call_##name(const void* arguments, void* const* buffers) {      \
    call(name, arguments, buffers);                                               \
  }
