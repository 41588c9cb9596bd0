// A strided copy on the host, in the one form that both its cost model and its kernel take.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "machine/host.hpp"

namespace opgauge::model {

inline constexpr std::int64_t widest_element = 16;

struct CopyAxis {
  std::int64_t extent = 1;
  std::int64_t src = 0;  // strides, in bytes
  std::int64_t dst = 0;
  bool operator==(const CopyAxis&) const = default;
};

struct CopyView {
  std::int64_t width = 1;  // 1 to 16 bytes: neighbours that move together count as one element
  // Innermost in the destination first. Empty if there is nothing to copy.
  std::vector<CopyAxis> axes;
  // Reversing an axis moves the origin by so many bytes.
  std::int64_t src_offset = 0;
  std::int64_t dst_offset = 0;

  std::int64_t elements() const;
  bool operator==(const CopyView&) const = default;
};

// Drops unit axes, makes destination strides ascend, merges axes and widens the element.
// Strides count elements; an empty list means dense and row-major.
// Throws std::invalid_argument for lists of different lengths, a negative extent, or a side that
// spans 2^60 bytes.
CopyView normalize_copy(std::size_t element_bytes, std::span<const std::int64_t> shape,
                        std::span<const std::int64_t> src_strides,
                        std::span<const std::int64_t> dst_strides);

}  // namespace opgauge::model
