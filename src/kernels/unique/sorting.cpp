// Keys that are mostly distinct: threads deal them into partitions by value, and sort each in
// cache. No place travels with a key: dealing again in the same order finds each key's rank.

#include <numeric>
#include <stdexcept>

#include "kernels/unique/groups.hpp"
#include "kernels/unique/sifting.hpp"

namespace opgauge::kernels {
namespace {

constexpr size_t largest_unpartitioned = 16384;
constexpr size_t most_partition_bins = 16384;

// Small partitions sort fastest, but dealing slows as their streams overflow the caches.
size_t partition_size_for(size_t size) {
  return std::max(std::clamp<size_t>(size / 512, 2048, 16384), size / 4096);
}

// Arrays with a place for each key. Grouping a stretch leaves its results at the stretch's start.
template <class Key>
struct SortArrays {
  Array<Key> keys;
  Array<uint32_t> ranks;  // as Primitives::rank gives them
  Array<int64_t> counts;

  SortArrays(size_t size, const Request& request) : keys(size) {
    if (request.any()) ranks = Array<uint32_t>(size);
    if (request.counts) counts = Array<int64_t>(size);
  }

  size_t group(StretchSorter<Key>& sorter, size_t begin, size_t size) const {
    return sorter.group(&keys[begin], size, ranks ? &ranks[begin] : nullptr,
                        counts ? &counts[begin] : nullptr);
  }
};

template <class Key>
KeyGroups<Key> group_in_cache(const Keys<Key>& keys, const Request& request, bool repeats) {
  SortArrays<Key> arrays(keys.size, request);
  keys.copy(0, keys.size, arrays.keys.data());
  StretchSorter<Key> sorter(repeats);
  KeyGroups<Key> groups;
  groups.reserve(arrays.group(sorter, 0, keys.size), keys.size,
                 {.index = request.index, .inverse = request.inverse});
  const uint32_t* const ranks = arrays.ranks.data();
  for (size_t i = 0; request.inverse && i < keys.size; ++i) groups.inverse[i] = ranks[i] / 2;
  for (size_t i = keys.size; request.index && i-- > 0;) groups.index[ranks[i] / 2] = i;
  groups.keys = std::move(arrays.keys);
  groups.keys.shrink(groups.size);
  groups.counts = std::move(arrays.counts);
  if (groups.counts) groups.counts.shrink(groups.size);
  return groups;
}

template <class Key>
class Partitions {
 public:
  // Counts keys in fine bins, and joins bins into partitions of even size.
  Partitions(const Keys<Key>& keys, const Binning<Key>& binning, int threads)
      : keys_(keys),
        chunks_(keys.size, lookup_grain, threads, 2),
        binning_(binning),
        partition_of_(binning_.bins) {
    const size_t bins = binning_.bins;
    const Array<uint32_t> tallies(chunks_.count * bins);
    chunks_.each([&](Chunk chunk) {
      uint32_t* const own = &tallies[chunk.number * bins];
      std::fill_n(own, bins, 0);
      each_binned_block(chunk, [&](size_t, const Key*, size_t count, const uint16_t* block_bins) {
        tally(block_bins, count, own);
      });
    });
    const size_t target = partition_size_for(keys.size);
    starts_ = {0};
    size_t place = 0;
    for (size_t bin = 0; bin < bins; ++bin) {
      size_t size = 0;
      for (size_t chunk = 0; chunk < chunks_.count; ++chunk) size += tallies[chunk * bins + bin];
      const size_t held = place - starts_.back();
      if (held > 0 && size > 0 && held + size > target) starts_.push_back(place);
      partition_of_[bin] = starts_.size() - 1;
      place += size;
    }
    starts_.push_back(place);

    cursors_.resize((chunks_.count + 1) * count());
    std::copy_n(starts_.begin(), count(), cursors_.begin());
    for (size_t chunk = 0; chunk < chunks_.count; ++chunk) {
      size_t* const next = &cursors_[(chunk + 1) * count()];
      std::copy_n(next - count(), count(), next);
      for (size_t bin = 0; bin < bins; ++bin)
        next[partition_of_[bin]] += tallies[chunk * bins + bin];
    }
  }

  size_t count() const { return starts_.size() - 1; }
  size_t begin(size_t partition) const { return starts_[partition]; }
  size_t size(size_t partition) const { return starts_[partition + 1] - starts_[partition]; }

  // Calls use(begin, keys, count, partitions, cursors) on each block, for it to pass to `deal`.
  template <class Use>
  void deal_blocks(const Use& use) const {
    chunks_.each([&](Chunk chunk) {
      const auto first = cursors_.begin() + chunk.number * count();
      std::vector<size_t> cursors(first, first + count());
      const uint16_t* const partition_of = partition_of_.data();
      each_binned_block(chunk, [&](size_t begin, const Key* block, size_t count, uint16_t* bins) {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; ++i) bins[i] = partition_of[bins[i]];
        use(begin, block, count, bins, cursors.data());
      });
      require_steady(std::equal(cursors.begin(), cursors.end(), first + count()));
    });
  }

 private:
  template <class Use>
  void each_binned_block(Chunk chunk, const Use& use) const {
    keys_.template each_block<short_block_size>(chunk.begin, chunk.end,
                                                [&](size_t begin, const Key* block, size_t count) {
                                                  uint16_t bins[short_block_size];
                                                  keys_.loops.bin(block, count, binning_, bins);
                                                  use(begin, block, count, bins);
                                                  return true;
                                                });
  }

  const Keys<Key>& keys_;
  Chunks chunks_;
  Binning<Key> binning_;
  Array<uint16_t> partition_of_;
  std::vector<size_t> starts_;
  std::vector<size_t> cursors_;  // for each chunk, its first place in each partition
};

template <class Key>
Binning<Key> partition_binning(const Keys<Key>& keys, int threads) {
  Key sample[binning_sample_size];
  keys.sample(binning_sample_size, sample);
  const size_t bins =
      std::min(8 * keys.size / partition_size_for(keys.size) + 256, most_partition_bins);
  // Keys that fill their type, as hashes do, need no pass to find their bounds.
  using Limits = std::numeric_limits<Key>;
  const Bounds<Key> sampled = keys.loops.bounds(sample, binning_sample_size);
  if (sampled.span() > Limits::max() &&
      keys.loops.choose_binning(sampled, bins, sample, 1).scale == Scale::linear) {
    const Binning<Key> full =
        keys.loops.choose_binning({Limits::min(), Limits::max()}, bins, sample, 1);
    if (full.scale == Scale::linear) return full;
  }
  return keys.loops.choose_binning(bounds_of(keys, threads), bins, sample, 1);
}

// A partition that holds much of the input is an input of its own, for all the threads.
template <class Key>
size_t group_nested(const SortArrays<Key>& arrays, size_t begin, size_t size,
                    const Request& request) {
  const KeyGroups<Key> groups = group_keys(
      Keys<Key>::of(&arrays.keys[begin], size),
      {request.index, request.index || request.inverse, request.counts, request.threads});
  if (groups.inverse && groups.size > size_t{1} << 31) {
    throw std::length_error("unique: over 2^31 distinct values lie too close together to index");
  }
  std::copy_n(groups.keys.data(), groups.size, &arrays.keys[begin]);
  if (groups.counts) std::copy_n(groups.counts.data(), groups.size, &arrays.counts[begin]);
  for (size_t i = 0; i < groups.inverse.size(); ++i)
    arrays.ranks[begin + i] = 2 * groups.inverse[i];
  for (size_t i = 0; i < groups.index.size(); ++i) ++arrays.ranks[begin + groups.index[i]];
  return groups.size;
}

// Joins the partitions' results; `firsts` holds the number of groups before each.
template <class T, class Key>
Array<T> close_gaps(Array<T> spread, const Partitions<Key>& partitions,
                    const std::vector<size_t>& firsts, int threads) {
  if (!spread || firsts.back() == spread.size()) return spread;
  Array<T> joined(firsts.back());
  Chunks(partitions.count(), 16, threads).each([&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      std::copy_n(&spread[partitions.begin(i)], firsts[i + 1] - firsts[i], &joined[firsts[i]]);
    }
  });
  return joined;
}

}  // namespace

template <class Key>
KeyGroups<Key> group_by_sorting(const Keys<Key>& keys, const Request& request, bool repeats) {
  if (keys.size <= largest_unpartitioned) return group_in_cache(keys, request, repeats);
  const Binning<Key> binning = partition_binning(keys, request.threads);
  if (binning.bins == 1) {
    std::optional<KeyGroups<Key>> one = group_ascending(keys, request);
    require_steady(one.has_value());
    return std::move(*one);
  }
  const Partitions<Key> partitions(keys, binning, request.threads);
  SortArrays<Key> arrays(keys.size, request);
  partitions.deal_blocks(
      [to = arrays.keys.data(), last = keys.size - 1](size_t, const Key* block, size_t count,
                                                      const uint16_t* bins, size_t* cursors) {
        deal(bins, count, cursors, [=](size_t i, size_t place) {
          __builtin_prefetch(to + place + line_bytes / sizeof(Key), 1);
          to[std::min(place, last)] = block[i];
        });
      });

  const size_t largest = std::clamp<size_t>(keys.size / (2 * std::max(request.threads, 2)),
                                            largest_unpartitioned, max_sort_size);
  std::vector<size_t> firsts(partitions.count() + 1);
  std::vector<StretchSorter<Key>> sorters;
  sorters.reserve(request.threads);
  for (int i = 0; i < request.threads; ++i) sorters.emplace_back(repeats);
  parallel_for(partitions.count(), request.threads, [&](size_t i, int worker) {
    if (partitions.size(i) > largest) return;
    firsts[i + 1] = arrays.group(sorters[worker], partitions.begin(i), partitions.size(i));
  });
  sorters.clear();
  for (size_t i = 0; i < partitions.count(); ++i) {
    if (partitions.size(i) <= largest) continue;
    firsts[i + 1] = group_nested(arrays, partitions.begin(i), partitions.size(i), request);
  }
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());

  KeyGroups<Key> groups;
  groups.keys = close_gaps(std::move(arrays.keys), partitions, firsts, request.threads);
  groups.counts = close_gaps(std::move(arrays.counts), partitions, firsts, request.threads);
  groups.reserve(firsts.back(), keys.size, {.index = request.index, .inverse = request.inverse});
  if (!request.index && !request.inverse) return groups;
  partitions.deal_blocks([&, ranks = arrays.ranks.data()](size_t begin, const Key*, size_t count,
                                                          const uint16_t* bins, size_t* cursors) {
    uint32_t found[short_block_size];
    deal(bins, count, cursors, [&found, ranks, last = keys.size - 1](size_t i, size_t place) {
      __builtin_prefetch(ranks + place + 16);
      found[i] = ranks[std::min(place, last)];
    });
    const size_t* const before = firsts.data();
    if (int64_t* const inverse = groups.inverse.data()) {
      for (size_t i = 0; i < count; ++i) inverse[begin + i] = before[bins[i]] + found[i] / 2;
    }
    if (int64_t* const index = groups.index.data()) {
      int64_t unused = 0;
      const size_t last = groups.size - 1;
      for (size_t i = 0; i < count; ++i) {
        *(found[i] % 2 ? index + std::min(before[bins[i]] + found[i] / 2, last) : &unused) =
            begin + i;
      }
    }
  });
  return groups;
}

template KeyGroups<int32_t> group_by_sorting(const Keys<int32_t>&, const Request&, bool);
template KeyGroups<int64_t> group_by_sorting(const Keys<int64_t>&, const Request&, bool);

}  // namespace opgauge::kernels
