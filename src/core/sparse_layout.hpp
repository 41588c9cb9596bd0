// Layouts whose strides span far more memory than their elements take.
#pragma once

#include "core/layout.hpp"

namespace opgauge {

struct ByteRange {
  std::size_t begin = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - begin; }
};

// The few parts of a vast span that hold elements: in order, from the span's first byte, and more
// than `sparse_gap_bytes` apart. Empty for any other layout, whose span is to be held whole.
inline constexpr std::size_t sparse_gap_bytes = 1 << 20;
std::vector<ByteRange> islands_of(const Layout& layout);

// The bytes of its islands, or else of its whole span, with a byte for each sub-byte element.
std::size_t occupied_bytes(const Layout& layout);

}  // namespace opgauge
