// Copies of sub-byte elements, which the CPU's copy and the GPU's make in the same two ways.
#pragma once

#include "core/packing.hpp"
#include "opgauge/copy.hpp"

namespace opgauge::kernels {

// One side of a copy, in bytes. Element [0, ..., 0] lies `offset` from the side's own data.
struct ByteSide {
  Layout layout;
  std::int64_t offset = 0;
};

// Where the elements that share a byte stay together, the bytes themselves move. Otherwise each
// side is unpacked into bytes, and the destination is packed again.
struct PackedCopy {
  // The source's [0, ..., 0] lies `first` elements from its data. Throws as opgauge::copy does.
  PackedCopy(const TensorView& source, std::int64_t first, const MutableTensorView& destination);

  bool moves_whole_bytes = false;
  ByteSide from;  // of the packed bytes if they move whole, else of the unpacked ones
  ByteSide to;

  // The packed bytes that each side spans, from its data on.
  struct Span {
    std::int64_t offset = 0;
    std::size_t bytes = 0;
  };
  Span read;
  Span written;
  // Whether some bits of the written bytes belong to no element, and so must be kept.
  bool keeps_other_bits = false;
};

// As opgauge::copy, for a source of any dtype whose [0, ..., 0] lies `first` elements from its
// data.
void copy_from(const TensorView& source, std::int64_t first, const MutableTensorView& destination,
               const CopyOptions& options);

}  // namespace opgauge::kernels
