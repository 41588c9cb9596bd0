#include "core/packing.hpp"

namespace opgauge {
namespace {

bool shares_bytes(const Layout& layout, Packing packing) {
  return packing == Packing::packed && is_sub_byte(layout.dtype);
}

// All of a layout's bytes, with each element in a byte of its own.
struct UnpackedSpan {
  UnpackedSpan(const Layout& layout, const void* packed_origin)
      : bits(bit_size_of(layout.dtype)),
        span(byte_span_of(layout, Packing::packed)),
        elements(span.bytes * 8 / bits) {
    unpack_bytes(bits, static_cast<const std::uint8_t*>(packed_origin) - span.origin, span.bytes,
                 elements.data());
  }

  std::uint8_t* origin() { return elements.data() + span.origin * 8 / bits; }

  int bits;
  ByteSpan span;
  std::vector<std::uint8_t> elements;
};

// Blocks of a fixed length, with no aliasing, are what compilers vectorise at -O2.
template <class Step>
void in_blocks(std::size_t count, Step step) {
  constexpr std::size_t block = 64;
  std::size_t first = 0;
  for (; first + block <= count; first += block) {
#pragma GCC ivdep
    for (std::size_t i = 0; i < block; ++i) step(first + i);
  }
  for (; first < count; ++first) step(first);
}

}  // namespace

ByteSpan byte_span_of(const Layout& layout, Packing packing) {
  const auto [elements, origin] = footprint_of(layout);
  const std::size_t bits =
      shares_bytes(layout, packing) ? bit_size_of(layout.dtype) : 8 * size_of(layout.dtype);
  const auto bytes_of = [bits](std::size_t count) {
    return bits < 8 ? (count * bits + 7) / 8 : count * (bits / 8);
  };
  return {bytes_of(origin) + bytes_of(elements - origin), bytes_of(origin)};
}

void scatter(const Tensor& values, const Layout& layout, void* origin, Packing packing) {
  if (!shares_bytes(layout, packing)) return scatter(values, layout, origin);
  UnpackedSpan memory(layout, origin);
  scatter(values, layout, memory.origin());
  pack_bytes(memory.bits, memory.elements.data(), memory.span.bytes,
             static_cast<std::uint8_t*>(origin) - memory.span.origin);
}

Tensor gather(const Layout& layout, const void* origin, Packing packing) {
  if (shares_bytes(layout, packing)) return gather(layout, UnpackedSpan(layout, origin).origin());
  Tensor values = gather(layout, origin);
  clear_unused_bits(values);
  return values;
}

void unpack_bytes(int bits, const std::uint8_t* packed, std::size_t count, std::uint8_t* elements) {
  if (bits == 4) {
    return in_blocks(count, [=](std::size_t i) {
      const std::uint8_t byte = packed[i];
      elements[2 * i] = byte & 15;
      elements[2 * i + 1] = byte >> 4;
    });
  }
  in_blocks(count, [=](std::size_t i) {
    const std::uint8_t byte = packed[i];
    elements[4 * i] = byte & 3;
    elements[4 * i + 1] = byte >> 2 & 3;
    elements[4 * i + 2] = byte >> 4 & 3;
    elements[4 * i + 3] = byte >> 6;
  });
}

void pack_bytes(int bits, const std::uint8_t* elements, std::size_t count, std::uint8_t* packed) {
  if (bits == 4) {
    return in_blocks(count, [=](std::size_t i) {
      packed[i] = (elements[2 * i] & 15) | elements[2 * i + 1] << 4;
    });
  }
  in_blocks(count, [=](std::size_t i) {
    packed[i] = (elements[4 * i] & 3) | (elements[4 * i + 1] & 3) << 2 |
                (elements[4 * i + 2] & 3) << 4 | elements[4 * i + 3] << 6;
  });
}

void clear_unused_bits(Tensor& tensor) {
  if (!is_sub_byte(tensor.dtype())) return;
  const std::uint8_t used = (1 << bit_size_of(tensor.dtype())) - 1;
  for (std::uint8_t& element : std::span(tensor.data<std::uint8_t>(), tensor.bytes())) {
    element &= used;
  }
}

}  // namespace opgauge
