// Sub-byte elements as engines get them, by DLPack's and ONNX's rule: element i of a run takes the
// bits from i * bits upward. The harness itself holds one element in each byte.
#pragma once

#include "core/layout.hpp"

namespace opgauge {

enum class Packing { packed, one_per_byte };

// Of the memory that a layout spans. Element [0, ..., 0] begins a byte.
struct ByteSpan {
  std::size_t bytes = 0;
  std::size_t origin = 0;
};

ByteSpan byte_span_of(const Layout& layout, Packing packing);

// As scatter and gather, for any dtype. Bits that belong to no element are kept.
void scatter(const Tensor& values, const Layout& layout, void* origin, Packing packing);
Tensor gather(const Layout& layout, const void* origin, Packing packing);

// Between `count` whole bytes and the elements in them, one per byte.
void unpack_bytes(int bits, const std::uint8_t* packed, std::size_t count, std::uint8_t* elements);
void pack_bytes(int bits, const std::uint8_t* elements, std::size_t count, std::uint8_t* packed);

// Clears the bits above each sub-byte element, which others may have left there.
void clear_unused_bits(Tensor& tensor);

}  // namespace opgauge
