#include "kernels/unique/stretches.hpp"

namespace opgauge::kernels {
namespace {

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
  const size_t groups = distinct_share_ < most_sifted_share
                            ? sift_and_sort(keys, size, distinct, ranks, counts)
                            : sort(keys, size, distinct, ranks, counts);
  distinct_share_ = static_cast<float>(groups) / size;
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
  const int bits = Sieve<Key>::bits_for(static_cast<size_t>(size * distinct_share_));
  const size_t table_bytes = Sieve<Key>::bucket_bytes(ranks) << bits;
  auto* const buckets =
      static_cast<std::byte*>(room_in(sift_space_, table_bytes + (size + 1) * (sizeof(Key) + 8)));
  auto* const kept = reinterpret_cast<Key*>(buckets + table_bytes);
  auto* const origins = reinterpret_cast<uint32_t*>(kept + size + 1);
  kept[0] = keys[0];
  origins[0] = 0;
  Sieve<Key> sieve{buckets, bits, kept, ranks ? origins : nullptr};
  loops_.fill_sieve(sieve);
  loops_.sift(sieve, keys, size, ranks);
  if (!ranks) return sort(kept, sieve.size, distinct, nullptr, nullptr);

  uint32_t* const kept_ranks = origins + size + 1;
  const size_t groups = sort(kept, sieve.size, distinct, kept_ranks, nullptr);
#pragma GCC unroll 4
  for (size_t i = 0; i < size; ++i) ranks[i] = kept_ranks[ranks[i]] & ~1U;
  for (size_t place = 0; place < sieve.size; ++place) ranks[origins[place]] = kept_ranks[place];
  if (!counts) return groups;
  std::fill_n(counts, groups, 0);
  in_batches(
      size, [=](size_t i) -> size_t { return ranks[i] / 2; },
      [=](size_t, size_t group) { ++counts[group]; });
  return groups;
}

template class StretchSorter<int32_t>;
template class StretchSorter<int64_t>;

}  // namespace opgauge::kernels
