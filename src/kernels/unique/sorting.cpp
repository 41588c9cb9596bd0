// Keys that are mostly distinct: threads deal them into partitions by value, and sort each in
// cache. No place travels with a key: dealing again in the same order finds each key's rank.

#include <numeric>
#include <stdexcept>

#include "kernels/unique/groups.hpp"
#include "kernels/unique/partitions.hpp"
#include "kernels/unique/stretches.hpp"

namespace opgauge::kernels {
namespace {

constexpr size_t largest_unpartitioned = 16384;

// A thread that is alone gains less from partitions, and least if the keys suit the piles.
template <class Key>
bool sorts_whole(const Keys<Key>& keys, int threads) {
  if (threads > 1) return keys.size <= largest_unpartitioned;
  return keys.size <= most_piled_keys / 2 || (keys.size <= most_piled_keys && spread_evenly(keys));
}

// Arrays with a place for each key.
template <class Key>
struct SortArrays {
  Array<Key> keys;
  Array<uint32_t> ranks;  // as Primitives::rank gives them
  Array<int64_t> counts;

  SortArrays(size_t size, const Request& request) : keys(size) {
    if (request.any()) ranks = Array<uint32_t>(size);
    if (request.counts) counts = Array<int64_t>(size);
  }

  // The stretch's keys and counts go to `to`, which is not after `begin`; its ranks stay in place.
  size_t group(StretchSorter<Key>& sorter, size_t begin, size_t size, size_t to) const {
    return sorter.group(&keys[begin], size, &keys[to], ranks ? &ranks[begin] : nullptr,
                        counts ? &counts[to] : nullptr);
  }
};

template <class Key>
KeyGroups<Key> group_in_cache(const Keys<Key>& keys, const Request& request, float distinct_share) {
  SortArrays<Key> arrays(keys.size, request);
  keys.copy(0, keys.size, arrays.keys.data());
  StretchSorter<Key> sorter(distinct_share);
  KeyGroups<Key> groups;
  groups.reserve(arrays.group(sorter, 0, keys.size, 0), keys.size,
                 {.index = request.index, .inverse = request.inverse});
  const uint32_t* const ranks = arrays.ranks.data();
  if (request.inverse) keys.loops.widen_ranks(ranks, keys.size, 1, groups.inverse.data());
  for (size_t i = keys.size; request.index && i-- > 0;) groups.index[ranks[i] / 2] = i;
  groups.keys = std::move(arrays.keys);
  groups.keys.shrink(groups.size);
  groups.counts = std::move(arrays.counts);
  if (groups.counts) groups.counts.shrink(groups.size);
  return groups;
}

// A partition that holds much of the input is an input of its own, for all the threads.
template <class Key>
size_t group_nested(const SortArrays<Key>& arrays, size_t begin, size_t size, size_t to,
                    const Request& request) {
  const KeyGroups<Key> groups = group_keys(Keys<Key>::of(&arrays.keys[begin], size),
                                           {request.index, request.index || request.inverse,
                                            request.counts, request.threads, false, true});
  if (groups.inverse && groups.size > size_t{1} << 31) {
    throw std::length_error("unique: over 2^31 distinct values lie too close together to index");
  }
  std::copy_n(groups.keys.data(), groups.size, &arrays.keys[to]);
  if (groups.counts) std::copy_n(groups.counts.data(), groups.size, &arrays.counts[to]);
  for (size_t i = 0; i < groups.inverse.size(); ++i)
    arrays.ranks[begin + i] = 2 * groups.inverse[i];
  for (size_t i = 0; i < groups.index.size(); ++i) ++arrays.ranks[begin + groups.index[i]];
  return groups.size;
}

// Joins the partitions' results; `firsts` holds the number of groups before each.
template <class T>
Array<T> close_gaps(Array<T> spread, const Partitions& partitions,
                    const std::vector<size_t>& firsts, int threads) {
  if (!spread || firsts.back() == spread.size()) return spread;
  if (threads == 1) {
    spread.shrink(firsts.back());
    return spread;
  }
  Array<T> joined(firsts.back());
  Chunks(partitions.count(), 16, threads).each([&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      std::copy_n(&spread[partitions.begin(i)], firsts[i + 1] - firsts[i], &joined[firsts[i]]);
    }
  });
  return joined;
}

// Returns the number of groups before each partition. A thread that is alone knows that as it goes,
// and so leaves no gaps between their results.
template <class Key>
std::vector<size_t> group_partitions(const SortArrays<Key>& arrays, const Partitions& partitions,
                                     const Request& request, float distinct_share) {
  const size_t largest = std::clamp<size_t>(arrays.keys.size() / (2 * std::max(request.threads, 2)),
                                            largest_unpartitioned, max_sort_size);
  std::vector<size_t> firsts(partitions.count() + 1);
  std::vector<StretchSorter<Key>> sorters;
  sorters.reserve(request.threads);
  for (int i = 0; i < request.threads; ++i) sorters.emplace_back(distinct_share);
  const auto group = [&](size_t i, int worker, size_t to) {
    const size_t begin = partitions.begin(i), size = partitions.size(i);
    return size > largest ? group_nested(arrays, begin, size, to, request)
                          : arrays.group(sorters[worker], begin, size, to);
  };
  if (request.threads == 1) {
    for (size_t i = 0; i < partitions.count(); ++i)
      firsts[i + 1] = firsts[i] + group(i, 0, firsts[i]);
    return firsts;
  }
  parallel_for(partitions.count(), request.threads, [&](size_t i, int worker) {
    if (partitions.size(i) <= largest) firsts[i + 1] = group(i, worker, partitions.begin(i));
  });
  sorters.clear();
  for (size_t i = 0; i < partitions.count(); ++i) {
    if (partitions.size(i) > largest) firsts[i + 1] = group(i, 0, partitions.begin(i));
  }
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  return firsts;
}

void spread_ranks(const Partitions& partitions, const uint32_t* ranks, const size_t* firsts,
                  Groups& groups) {
  partitions.fetch_back(
      ranks, [&](size_t begin, size_t count, const uint16_t* partition_of, const uint32_t* found) {
        if (int64_t* const inverse = groups.inverse.data()) {
#pragma GCC unroll 4
          for (size_t i = 0; i < count; ++i)
            inverse[begin + i] = firsts[partition_of[i]] + found[i] / 2;
        }
        if (int64_t* const index = groups.index.data()) {
          int64_t unused = 0;
          for (size_t i = 0; i < count; ++i) {
            *(found[i] % 2 ? index + firsts[partition_of[i]] + found[i] / 2 : &unused) = begin + i;
          }
        }
      });
}

}  // namespace

template <class Key>
KeyGroups<Key> group_by_sorting(const Keys<Key>& keys, const Request& request,
                                float distinct_share) {
  if (sorts_whole(keys, request.threads)) return group_in_cache(keys, request, distinct_share);
  const Binning<Key> binning = partition_binning(keys, request.threads, request.is_nested);
  if (binning.bins == 1) {
    std::optional<KeyGroups<Key>> one = group_ascending(keys, request);
    require_steady(one.has_value());
    return std::move(*one);
  }
  SortArrays<Key> arrays(keys.size, request);
  KeyGroups<Key> groups;
  groups.reserve(0, keys.size, {.inverse = request.inverse});
  const Partitions partitions(keys, binning, request.threads, arrays.keys.data(),
                              groups.inverse.data());
  const std::vector<size_t> firsts = group_partitions(arrays, partitions, request, distinct_share);

  groups.keys = close_gaps(std::move(arrays.keys), partitions, firsts, request.threads);
  groups.counts = close_gaps(std::move(arrays.counts), partitions, firsts, request.threads);
  groups.reserve(firsts.back(), keys.size, {.index = request.index});
  if (request.index || request.inverse)
    spread_ranks(partitions, arrays.ranks.data(), firsts.data(), groups);
  return groups;
}

template KeyGroups<int32_t> group_by_sorting(const Keys<int32_t>&, const Request&, float);
template KeyGroups<int64_t> group_by_sorting(const Keys<int64_t>&, const Request&, float);

}  // namespace opgauge::kernels
