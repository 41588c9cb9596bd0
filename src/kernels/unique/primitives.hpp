// The inner loops, compiled for each instruction set. Each works on one block or one partition,
// on the calling thread; the methods around them are plain C++.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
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
  value,        // the keys of floats crowd into a few exponents, so read them as floats again
  logarithmic,  // for magnitudes of every size, and for far outliers
};

// By value, bin = (value - low's value) * value_factor. Otherwise, on keys or their logarithms,
// bin = ((key - low) >> shift) * factor >> 16.
template <class Key>
struct Binning {
  Scale scale;
  Key low;
  int shift;
  uint32_t factor;
  double value_factor;
  size_t bins;
};
inline constexpr size_t binning_sample_size = 16;

// A hash set in buckets of 32 bytes, so that one vector comparison searches a bucket.
// Free slots hold `filler`, which is itself a member; so no key has to be reserved.
template <class Key>
struct HashTable {
  static constexpr size_t bucket_slots = 32 / sizeof(Key);
  Key* slots;
  int bucket_bits;
  Key filler;
  Key* members;  // in order of insertion
  size_t size;
  size_t capacity;
};

// A label for each member of a HashTable. Since only members are looked up, most need no search:
// their hash alone leads to a shortcut.
struct Labels {
  static constexpr uint16_t unset = 0xfffe;
  static constexpr uint16_t shared = 0xffff;
  uint32_t* of_slot;
  uint16_t* shortcuts;
  int shortcut_bits;
};

// 32 consecutive keys of a dense range: which of them occur, and how many smaller keys do.
struct RankWord {
  uint32_t present;
  uint32_t before;
};

using Repeats = std::array<uint32_t, 3>;

// The most keys that `sort` and `rank` take, and the workspace that they need.
inline constexpr size_t max_sort_size = size_t{1} << 30;
inline constexpr size_t max_sort_bins = size_t{1} << 14;
inline constexpr size_t fewest_piled_keys = 64;
inline constexpr size_t most_piled_keys = max_sort_bins;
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
  const size_t of_piles = 4 * (piled + 2 * row + std::min<size_t>(row * piled, 1 << 16));
  const size_t of_bins = 3 * count + 4 * std::min(2 * count, max_sort_bins);
  return 16 * sort_slack + 256 + std::max(of_bins, count < fewest_piled_keys ? 0 : of_piles);
}
constexpr size_t rank_workspace_bytes(size_t count) {
  return 16 * count + sort_workspace_bytes(count);
}

template <class Key>
struct Primitives {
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

  // At most `bins` bins (2 to 65,535), which part the lowest key from the highest. `sample` holds
  // binning_sample_size keys, `stride` apart.
  Binning<Key> (*choose_binning)(Bounds<Key> bounds, size_t bins, const Key* sample, size_t stride);
  void (*bin)(const Key* keys, size_t count, const Binning<Key>& binning, uint16_t* bins);
  // Overwrites `keys`.
  void (*sort)(Key* keys, size_t count, Key* sorted, void* workspace);
  // Writes the distinct keys in order, and returns how many. Gives each key twice its rank, plus
  // one at a first occurrence. `distinct` may overlap `keys`; `counts` may be null.
  size_t (*rank)(const Key* keys, size_t count, Key* distinct, uint32_t* ranks, int64_t* counts,
                 void* workspace);

  // Appends to `kept`, which holds `size` keys (at least one), those that `recent` does not lead
  // to: all the new keys and few of the repeats. `places`, if not null, gets each key's place in
  // `kept`. Returns the new size.
  size_t (*sift)(const Key* keys, size_t count, uint32_t* recent, int recent_bits, Key* kept,
                 size_t size, uint32_t* places);

  // Stops early at a full table, or at a long chain of collisions. Returns how many it took.
  size_t (*insert)(HashTable<Key>& table, const Key* keys, size_t count);
  // Takes a label for each member, in their order.
  void (*set_labels)(const HashTable<Key>& table, const int64_t* given, const Labels& labels);
  // A key that is no member gets any label.
  void (*get_labels)(const HashTable<Key>& table, const Labels& labels, const Key* keys,
                     size_t count, uint32_t* found);
  void (*rank_in_range)(std::span<const RankWord> words, Key low, const Key* keys, size_t count,
                        uint32_t* ranks);
  // Stores each rank >> shift, unless `wide` is null. Returns the highest of them.
  uint32_t (*widen_ranks)(const uint32_t* ranks, size_t count, int shift, int64_t* wide);
  // Of a sample: how many keys are equal to at least one, two and three earlier ones, or nearly so.
  Repeats (*count_repeats)(const Key* keys, size_t count);

  // packed = packed << bits | (key - low) >> dropped
  void (*pack)(const Key* keys, size_t count, Key low, int dropped, int bits, uint64_t* packed);
};

// For the best instruction set that the CPU has and the feature mask allows.
template <class Key>
const Primitives<Key>& primitives();

// The first place at which two byte strings differ, or `count`.
size_t first_difference(const std::byte* a, const std::byte* b, size_t count);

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
