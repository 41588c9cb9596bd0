// The inner loops, compiled for each instruction set. Each works on one block or one partition,
// on the calling thread; the methods around them are plain C++.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "opgauge/tensor.hpp"

namespace opgauge::kernels {

using std::int32_t, std::int64_t, std::size_t, std::uint16_t, std::uint32_t, std::uint64_t;

// How far `key` lies above `low`. Exact even where the signed difference would overflow.
template <class Key>
std::make_unsigned_t<Key> distance_from(Key low, Key key) {
  return static_cast<std::make_unsigned_t<Key>>(key) - static_cast<std::make_unsigned_t<Key>>(low);
}

template <class Key>
struct Bounds {
  Key low = std::numeric_limits<Key>::max();
  Key high = std::numeric_limits<Key>::min();

  uint64_t span() const { return distance_from(low, high); }
  bool covers(Bounds other) const { return low <= other.low && other.high <= high; }
  void include(Bounds other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

// What bins of equal width measure. Each keeps the keys' order.
enum class Scale {
  linear,
  value,         // the keys of floats crowd into a few exponents, so read them as floats again
  paired_value,  // the same for wide keys that were packed from a narrow float and more
  logarithmic,   // for magnitudes of every size, and for far outliers
};

// Keys beyond the bounds go to the bins at the ends. loops_bin.hpp says what marks are.
template <class Key>
struct Binning {
  Scale scale;
  Bounds<Key> keys;
  int key_shift;  // from a wide key's distance to its mark; 32 takes the key's own high word
  Bounds<int32_t> marks;
  int mantissa_bits;  // of a mark, on the scales of value; else 0
  int32_t excess;     // taken from the marks' exponents
  float factor;       // bins to a unit of the scale
  size_t bins;

  Binning with_at_most(size_t fewer) const {
    Binning coarser = *this;
    coarser.bins = std::min(bins, fewer);
    coarser.factor *= static_cast<float>(coarser.bins) / bins;
    return coarser;
  }
};
inline constexpr size_t binning_sample_size = 16;

// So few keys that they fit in registers, and a hash leads each to a slot of its own.
template <class Key>
struct FewKeys {
  static constexpr size_t most = 8;
  size_t size = 0;
  Key members[most] = {};
  uint32_t ranks[most] = {};
  Bounds<Key> bounds;
  uint32_t multiplier = 0;
  // 0 in the first slot, and in those that no member leads to.
  alignas(16) std::uint8_t member_in_slot[16] = {};
};

// A cache of recent keys, in buckets of four that drop their oldest. What it does not hold is
// appended to `kept`: all the new keys and few of the repeats. If `origins` is not null, buckets
// hold their keys' places in `kept` too.
template <class Key>
struct Sieve {
  static constexpr size_t ways = 4;
  static constexpr size_t bucket_bytes(bool has_places) {
    return ways * (sizeof(Key) + (has_places ? 4 : 0));
  }
  // With a bucket for each key, under one key in 200 is dropped. Offsets must fit 32 bits.
  static int bits_for(size_t distinct) {
    return std::bit_width(std::clamp<size_t>(distinct - distinct / 4, 32, 1 << 24) - 1);
  }

  std::byte* buckets;
  int bucket_bits;
  Key* kept;          // starts with the first key
  uint32_t* origins;  // for each kept key, how many keys came before it
  size_t size = 1;
  size_t seen = 0;
};

// Where more of the keys are distinct, sifting costs more than it saves.
inline constexpr float most_sifted_share = 0.35F;

// 32 consecutive keys of a dense range: which of them occur, and how many smaller keys do.
struct RankWord {
  uint32_t present;
  uint32_t before;
};

// A bit for each value of a key's low byte.
using ShortMap = std::array<uint32_t, 8>;

using Repeats = std::array<uint32_t, 3>;

// The most keys that `sort` and `rank` take, and the workspace that they need.
inline constexpr size_t max_sort_size = size_t{1} << 30;
inline constexpr size_t max_sort_bins = size_t{1} << 14;
inline constexpr size_t fewest_piled_keys = 128;
inline constexpr size_t most_piled_keys = size_t{1} << 16;
inline constexpr size_t most_pile_places = size_t{1} << 18;
inline constexpr size_t pile_height = 16;
inline constexpr int pile_shift = 3;  // so many bins to a pile, as a power of two
// An odd number of cache lines, so that a pile's rows do not evict each other.
constexpr size_t pile_row_length(size_t bins) {
  return ((bins >> pile_shift) / 16 * 16 + 16) | 16;
}
// The workspace must follow the sorted keys, since this many past the end of narrow ones may be
// written.
inline constexpr size_t sort_slack = pile_height;
constexpr size_t sort_workspace_bytes(size_t count) {
  // Most of the piles' room is touched only if all keys fall on one.
  const size_t piled = std::min(count, most_piled_keys);
  const size_t row = pile_row_length(piled);
  const size_t of_piles = 4 * (piled + 2 * row + std::min(row * piled, most_pile_places));
  const size_t of_bins = 3 * count + 4 * std::min(2 * count, max_sort_bins);
  const size_t of_network = 8 * piled + 1024;
  return 16 * sort_slack + 256 +
         std::max({of_bins, of_network, count < fewest_piled_keys ? 0 : of_piles});
}
constexpr size_t rank_workspace_bytes(size_t count) {
  return 16 * count + sort_workspace_bytes(count);
}

// packed = (packed << bits | (key - low) >> dropped) ^ flip
template <class Key, class Word>
using Pack = void (*)(const Key* keys, size_t count, Key low, int dropped, int bits, Word flip,
                      Word* packed);

template <class Key>
struct Primitives {
  // So many keys a network sorts, in a time that hardly depends on them.
  size_t most_for_network;

  // `stride` is in bytes.
  void (*encode)(DType dtype, const std::byte* from, int64_t stride, size_t count, Key* keys);
  // `to` may be `keys`, if the widths are equal.
  void (*decode)(DType dtype, const Key* keys, size_t count, std::byte* to);
  Bounds<Key> (*bounds)(const Key* keys, size_t count);
  // The first place that holds `key`, or `count`.
  size_t (*find)(const Key* keys, size_t count, Key key);
  // How many keys exceed the one before; -1 if any is below it.
  int64_t (*count_rises)(const Key* keys, size_t count);
  // Copies the keys that differ from the one before, not the first; returns how many. `to` needs
  // room for all but the first.
  size_t (*copy_changes)(const Key* keys, size_t count, Key* to);

  // At most `bins` bins (2 to 65,536), which part the lowest key from the highest. `sample` holds
  // binning_sample_size keys, `stride` apart.
  Binning<Key> (*choose_binning)(Bounds<Key> bounds, size_t bins, const Key* sample, size_t stride);
  void (*bin)(const Key* keys, size_t count, const Binning<Key>& binning, uint16_t* bins);
  // Overwrites `keys`.
  void (*sort)(Key* keys, size_t count, Key* sorted, void* workspace);
  // Writes the distinct keys in order, and returns how many. Gives each key twice its rank, plus
  // one at a first occurrence. `distinct` may overlap `keys`; `counts` may be null.
  size_t (*rank)(const Key* keys, size_t count, Key* distinct, uint32_t* ranks, int64_t* counts,
                 void* workspace);

  // Makes members of all the keys, and finds their slots. False if it cannot.
  bool (*add_few)(FewKeys<Key>& few, const Key* keys, size_t count);
  // Whether all keys are members. Stores their ranks, and adds to each member's count; either
  // array may be null.
  bool (*match_few)(const FewKeys<Key>& few, const Key* keys, size_t count, int64_t* ranks,
                    int64_t* counts);

  // Sets the buckets, from the last keys that were kept.
  void (*fill_sieve)(const Sieve<Key>& sieve);
  // The sieve needs room to keep all the keys. If it has origins, `places` gets each key's place in
  // `kept`.
  void (*sift)(Sieve<Key>& sieve, const Key* keys, size_t count, uint32_t* places);

  bool (*all_marked)(const Key* keys, size_t count, const ShortMap& map);
  // Sets each word's `before`, and returns the total.
  size_t (*count_present)(std::span<RankWord> words);
  void (*list_present)(std::span<const RankWord> words, Key low, Key* keys);
  void (*rank_in_range)(std::span<const RankWord> words, Key low, const Key* keys, size_t count,
                        uint32_t* ranks);
  // Stores each rank >> shift, unless `wide` is null. Returns the highest of them.
  uint32_t (*widen_ranks)(const uint32_t* ranks, size_t count, int shift, int64_t* wide);
  // Of a sample: how many keys are equal to at least one, two and three earlier ones, or nearly so.
  Repeats (*count_repeats)(const Key* keys, size_t count);

  std::tuple<Pack<Key, uint32_t>, Pack<Key, uint64_t>> pack;
};

// For the best instruction set that the CPU has and the feature mask allows.
template <class Key>
const Primitives<Key>& primitives();

// The first place at which two byte strings differ, or `count`.
size_t first_difference(const std::byte* a, const std::byte* b, size_t count);

// Into the second cache. The memory need not be valid.
template <class T>
[[gnu::always_inline]] inline void prefetch_later(const T* first, size_t skipped, size_t count) {
  const auto start = reinterpret_cast<std::uintptr_t>(first) + skipped * sizeof(T);
  for (size_t i = 0; i < count * sizeof(T); i += 64)
    __builtin_prefetch(reinterpret_cast<const void*>(start + i), 0, 2);
}

// Intel's cores wait for one store's line at a time, but fetch many lines at once if asked to. That
// halves the time of scattered stores that miss the first cache.
template <class T>
[[gnu::always_inline]] inline void scatter(T* to, std::type_identity_t<T> value) {
  __builtin_prefetch(to);
  *to = value;
}

// Calls use(i, fetch(i)) for each i in order, but fetches eight ahead of their uses. Where
// speculative store bypass is disabled, as in many virtual machines, a load waits until the
// addresses of all earlier stores are known; this makes eight of them share one wait.
template <class Fetch, class Use>
[[gnu::always_inline]] inline void in_batches(size_t count, const Fetch& fetch, const Use& use) {
  constexpr size_t batch = 8;
  size_t i = 0;
  for (; i + batch <= count; i += batch) {
    decltype(fetch(i)) fetched[batch];
#pragma GCC unroll 8
    for (size_t j = 0; j < batch; ++j) fetched[j] = fetch(i + j);
#pragma GCC unroll 8
    for (size_t j = 0; j < batch; ++j) use(i + j, fetched[j]);
  }
#pragma GCC unroll 1
  for (; i < count; ++i) use(i, fetch(i));
}

// Adds one to counts[bins[i]] for each i.
template <class Bin, class Count>
[[gnu::always_inline]] inline void tally(const Bin* bins, size_t count, Count* counts) {
  in_batches(
      count, [=](size_t i) -> size_t { return bins[i]; },
      [=](size_t, size_t bin) { ++counts[bin]; });
}

// Calls use(i, cursors[bins[i]]) for each i in order, and moves that cursor on. For the same
// reason each use comes a batch late, when its address has long been known.
template <class Bin, class Cursor, class Use>
[[gnu::always_inline]] inline void deal(const Bin* bins, size_t count, Cursor* cursors,
                                        const Use& use, Cursor step = 1) {
  constexpr size_t batch = 6;
  const auto take = [=](size_t bin) { return std::exchange(cursors[bin], cursors[bin] + step); };
  size_t i = 0;
  if (count >= batch) {
    Cursor places[batch];
#pragma GCC unroll 8
    for (size_t j = 0; j < batch; ++j) places[j] = take(bins[j]);
    for (i = batch; i + batch <= count; i += batch) {
#pragma GCC unroll 8
      for (size_t j = 0; j < batch; ++j) {
        const size_t bin = bins[i + j];
        use(i + j - batch, places[j]);
        places[j] = take(bin);
      }
    }
#pragma GCC unroll 8
    for (size_t j = 0; j < batch; ++j) use(i + j - batch, places[j]);
  }
#pragma GCC unroll 1
  for (; i < count; ++i) use(i, take(bins[i]));
}

}  // namespace opgauge::kernels
