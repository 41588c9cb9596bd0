// Sifting: a small table of recent keys drops most repeats. What it lets through is sorted, so it
// need not be exact, never grows, and has no collisions to resolve.
#include "kernels/unique/sifting.hpp"

#include <bit>
#include <numeric>

#include "kernels/unique/groups.hpp"

namespace opgauge::kernels {
namespace {

int recent_bits_for(size_t size) {
  return std::clamp<int>(std::bit_width(size - 1), 6, 15);
}

// At least `bytes` bytes, with room to spare for the next stretch.
void* room_in(Buffer& space, size_t bytes) {
  if (space.bytes() < bytes) {
    space = Buffer();
    space = Buffer(bytes + bytes / 8);
  }
  return space.data();
}

}  // namespace

template <class Key>
size_t StretchSorter<Key>::group(Key* keys, size_t size, Key* distinct, uint32_t* ranks,
                                 int64_t* counts) {
  const size_t groups = repeats_ ? sift_and_sort(keys, size, distinct, ranks, counts)
                                 : sort(keys, size, distinct, ranks, counts);
  repeats_ = groups < size / 2;
  return groups;
}

template <class Key>
size_t StretchSorter<Key>::sort(Key* keys, size_t size, Key* distinct, uint32_t* ranks,
                                int64_t* counts) {
  if (ranks) {
    return loops_.rank(keys, size, distinct, ranks, counts,
                       room_in(sort_space_, rank_workspace_bytes(size)));
  }
  auto* const sorted =
      static_cast<Key*>(room_in(sort_space_, size * sizeof(Key) + sort_workspace_bytes(size)));
  loops_.sort(keys, size, sorted, sorted + size);
  distinct[0] = sorted[0];
  return 1 + loops_.copy_changes(sorted, size, distinct + 1);
}

template <class Key>
size_t StretchSorter<Key>::sift_and_sort(const Key* keys, size_t size, Key* distinct,
                                         uint32_t* ranks, int64_t* counts) {
  const int bits = recent_bits_for(size);
  const size_t words = std::max(size_t{1} << bits, ranks ? size : 0);
  auto* const kept = static_cast<Key*>(room_in(sift_space_, size * sizeof(Key) + 4 * words));
  auto* const recent = reinterpret_cast<uint32_t*>(kept + size);
  std::fill_n(recent, size_t{1} << bits, 0);
  kept[0] = keys[0];
  const size_t left = loops_.sift(keys, size, recent, bits, kept, 1, ranks);
  if (!ranks) return sort(kept, left, distinct, nullptr, nullptr);

  uint32_t* const kept_ranks = recent;
  const size_t groups = sort(kept, left, distinct, kept_ranks, nullptr);
  // Keys were kept in order, so one that was kept has the next place in turn.
  uint32_t next = 0;
  for (size_t i = 0; i < size; ++i) {
    const uint32_t place = ranks[i], was_kept = place == next;
    ranks[i] = kept_ranks[place] & (~uint32_t{1} | was_kept);
    next += was_kept;
  }
  if (!counts) return groups;
  std::fill_n(counts, groups, 0);
  in_batches(
      size, [=](size_t i) -> size_t { return ranks[i] / 2; },
      [=](size_t, size_t group) { ++counts[group]; });
  return groups;
}

template class StretchSorter<int32_t>;
template class StretchSorter<int64_t>;

template <class Key>
KeyGroups<Key> group_sifted(const Keys<Key>& keys, const Request& request) {
  const Chunks chunks(keys.size, lookup_grain, request.threads, 1);
  Array<uint32_t> places;
  if (request.any()) places = Array<uint32_t>(keys.size);
  std::vector<Array<Key>> kept(chunks.count);
  std::vector<size_t> starts(chunks.count + 1);
  chunks.each([&](Chunk chunk) {
    const int bits = recent_bits_for(chunk.end - chunk.begin);
    const Array<uint32_t> recent(size_t{1} << bits, 0);
    const Array<Key>& own = kept[chunk.number] = Array<Key>(chunk.end - chunk.begin + 1);
    own[0] = keys[chunk.begin];
    size_t size = 1;
    keys.each_block(chunk.begin, chunk.end, [&](size_t begin, const Key* block, size_t count) {
      size = keys.loops.sift(block, count, recent.data(), bits, own.data(), size,
                             places ? &places[begin] : nullptr);
      return true;
    });
    starts[chunk.number + 1] = size;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Array<Key> joined = chunks.count == 1 ? std::move(kept[0]) : Array<Key>(starts.back());
  chunks.each([&](Chunk chunk) {
    const Array<Key> own = std::move(kept[chunk.number]);
    const size_t start = starts[chunk.number];
    if (own) std::copy_n(own.data(), starts[chunk.number + 1] - start, &joined[start]);
  });
  KeyGroups<Key> groups = group_by_sorting(Keys<Key>::of(joined.data(), starts.back()),
                                           {.inverse = request.any(), .threads = request.threads});
  groups.input_ascends = false;
  if (!request.any()) return groups;

  joined = {};
  const Array<int64_t> group_of = std::move(groups.inverse);
  groups.reserve(groups.size, keys.size, {.inverse = request.inverse || request.index});
  const Array<uint32_t> uses(request.counts ? group_of.size() : 0, 0);
  chunks.each([&](Chunk chunk) {
    const int64_t* const own = &group_of[starts[chunk.number]];
    for (size_t begin = chunk.begin; begin < chunk.end; begin += block_size) {
      const size_t count = std::min(block_size, chunk.end - begin);
      const uint32_t* const block = &places[begin];
      if (request.counts) tally(block, count, &uses[starts[chunk.number]]);
      if (!groups.inverse) continue;
      int64_t* const inverse = &groups.inverse[begin];
#pragma GCC unroll 4
      for (size_t i = 0; i < count; ++i) inverse[i] = own[block[i]];
    }
  });
  recount(groups, {.index = request.index});
  if (!request.inverse) groups.inverse = {};
  if (request.counts) groups.counts = Array<int64_t>(groups.size, 0);
  in_batches(
      uses.size(), [&](size_t i) { return group_of[i]; },
      [&](size_t i, int64_t group) { groups.counts[group] += uses[i]; });
  return groups;
}

template KeyGroups<int32_t> group_sifted(const Keys<int32_t>&, const Request&);
template KeyGroups<int64_t> group_sifted(const Keys<int64_t>&, const Request&);

}  // namespace opgauge::kernels
