// Runs of equal neighbours. One pass finds where they start, and all else follows from that.
#include <numeric>

#include "kernels/unique/slices.hpp"

namespace opgauge::kernels {
namespace {

template <class Key>
void find_changed_elements(const Slices& slices, Chunk chunk, bool splits_nans,
                           std::vector<int64_t>& starts) {
  const Keys<Key> keys = slices.column<Key>(0);
  const auto nan = static_cast<Key>(splits_nans ? nan_key(slices.dtype) : 0);
  const size_t first = std::max<size_t>(chunk.begin, 1);
  Key previous = keys[first - 1];
  keys.each_block(first, chunk.end, [&](size_t begin, const Key* block, size_t count) {
    int64_t found[block_size + 1];
    size_t size = 0;
    for (size_t i = 0; i < count; previous = block[i++]) {
      found[size] = begin + i;
      size += (block[i] != previous) | (splits_nans & (block[i] == nan));
    }
    starts.insert(starts.end(), found, found + size);
    return true;
  });
}

bool slice_holds_nan(const Slices& slices, size_t slice) {
  for (size_t position = 0; position < slices.length(); ++position) {
    if (key_at(slices.dtype, slices.address(slice, position)) == nan_key(slices.dtype)) return true;
  }
  return false;
}

void find_changed_slices(const Slices& slices, Chunk chunk, bool splits_nans,
                         std::vector<int64_t>& starts) {
  for (size_t slice = std::max<size_t>(chunk.begin, 1); slice < chunk.end; ++slice) {
    if (find_mismatch(slices, slice, slice - 1, 0) < slices.length() ||
        (splits_nans && slice_holds_nan(slices, slice))) {
      starts.push_back(slice);
    }
  }
}

}  // namespace

SliceGroups group_consecutive(const Slices& slices, const Request& request, bool equal_nan) {
  const auto find = slices.length() > 1          ? find_changed_slices
                    : size_of(slices.dtype) == 8 ? find_changed_elements<int64_t>
                                                 : find_changed_elements<int32_t>;
  const Chunks chunks(slices.count(), scan_grain / slices.length() + 1, request.threads);
  std::vector<std::vector<int64_t>> starts(chunks.count);
  starts[0] = {0};
  chunks.each([&](Chunk chunk) {
    find(slices, chunk, !equal_nan && is_floating(slices.dtype), starts[chunk.number]);
  });
  std::vector<size_t> before = {0};
  for (const std::vector<int64_t>& own : starts) before.push_back(before.back() + own.size());

  SliceGroups groups;
  groups.reserve(before.back(), slices.count(), {true, request.inverse, request.counts});
  chunks.each([&](Chunk chunk) {
    const std::vector<int64_t>& own = starts[chunk.number];
    std::copy(own.begin(), own.end(), groups.index.data() + before[chunk.number]);
    if (!request.inverse) return;
    int64_t* const inverse = groups.inverse.data();
    std::fill(inverse + chunk.begin, inverse + chunk.end, 0);
    for (const int64_t start : own) inverse[start] = 1;
    inverse[chunk.begin] += static_cast<int64_t>(before[chunk.number]) - 1;
    std::partial_sum(inverse + chunk.begin, inverse + chunk.end, inverse + chunk.begin);
  });
  if (request.counts) groups.counts = gaps_between(groups.index, slices.count());
  groups.values = gather_slices(slices, groups.index, request.threads);
  return groups;
}

}  // namespace opgauge::kernels
