// Sort and scan on a device: by CUB where it can run, and else by our own kernels.
#pragma once

#include <array>

#include "gpu_kernels/tensor.hpp"

namespace opgauge::gpu_kernels {

#include "gpu_kernels/sort/sums.cl"

// The sizes of a program's Key and Position, both unsigned. A key can always hold a position.
enum class Widths { narrow, wide_keys, wide };

inline constexpr std::array all_widths = {Widths::narrow, Widths::wide_keys, Widths::wide};

constexpr i64 key_bytes(Widths widths) {
  return widths == Widths::narrow ? 4 : 8;
}
constexpr i64 position_bytes(Widths widths) {
  return widths == Widths::wide ? 8 : 4;
}

// Defines the two types, and adds sums.cl.
std::string text_for(Widths widths);

// An array and a spare one of its size, as offsets into one buffer.
struct Twin {
  i64 current = 0;
  i64 spare = 0;

  void flip() { std::swap(current, spare); }
};

// Stable, by the keys' low `bits`; the others must be 0. The results are the current arrays.
// `payloads` may be null. Unless positions are wide, `count` must be below 2^31.
void sort(Queue& queue, Widths widths, void* memory, Twin& keys, Twin* payloads, i64 count,
          int bits);

// Replaces each of `count` positions by the sum of those before it.
void scan(Queue& queue, Widths widths, DeviceAddress entries, i64 count);

GroupProgram scan_program(Widths widths);
GroupProgram radix_program(Widths widths);

}  // namespace opgauge::gpu_kernels
