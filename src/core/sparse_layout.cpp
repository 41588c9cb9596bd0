#include "core/sparse_layout.hpp"

#include <algorithm>

namespace opgauge {
namespace {

constexpr std::size_t least_sparse_span = 256 << 20;
constexpr std::size_t most_islands = 1024;  // each splits a mapping, of which a process has 65,530

std::size_t whole_span_bytes(const Layout& layout) {
  return footprint_of(layout).elements * size_of(layout.dtype);
}

}  // namespace

std::vector<ByteRange> islands_of(const Layout& layout) {
  if (layout.strides.empty() || is_sub_byte(layout.dtype)) return {};
  if (whole_span_bytes(layout) < least_sparse_span) return {};
  // An axis that runs backward covers the same addresses as one that runs forward.
  std::vector<std::pair<std::size_t, std::size_t>> axes;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (layout.shape[axis] == 1) continue;
    axes.emplace_back(std::abs(layout.strides[axis]) * size_of(layout.dtype), layout.shape[axis]);
  }
  std::ranges::sort(axes);
  std::size_t length = size_of(layout.dtype);
  std::vector<std::size_t> starts = {0};
  for (const auto& [step, extent] : axes) {
    if (step <= length + sparse_gap_bytes) {
      length += step * (extent - 1);
      continue;
    }
    if (extent > most_islands / starts.size()) return {};
    const std::size_t count = starts.size();
    for (std::size_t i = count; i < count * extent; ++i) starts.push_back(starts[i - count] + step);
  }
  std::ranges::sort(starts);
  std::vector<ByteRange> islands;
  for (const std::size_t start : starts) {
    if (islands.empty() || start > islands.back().end + sparse_gap_bytes) {
      islands.push_back({start, start});
    }
    islands.back().end = start + length;
  }
  return islands.size() > 1 ? islands : std::vector<ByteRange>{};
}

std::size_t occupied_bytes(const Layout& layout) {
  std::size_t bytes = 0;
  for (const ByteRange& island : islands_of(layout)) bytes += island.size();
  return bytes > 0 ? bytes : whole_span_bytes(layout);
}

}  // namespace opgauge
