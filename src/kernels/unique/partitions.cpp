#include "kernels/unique/partitions.hpp"

#include <bit>
#include <numeric>

namespace opgauge::kernels {
namespace {

constexpr size_t most_partition_bins = 16384;
constexpr size_t least_sample = 256;
// Without a prefetch dealing takes twice as long. One that went further would keep more lines of
// each stream in the first cache, which cannot hold them.
constexpr size_t places_ahead = 4;

// Small partitions sort fastest, but dealing slows by half beyond some 512 streams. It is quicker
// still on fewer, which pays while a partition fits the second cache with ease.
size_t partition_size_for(size_t size) {
  const size_t wanted = std::clamp(host().l2_bytes / 128, size / 512, size / 256);
  return std::max(std::clamp<size_t>(wanted, 4096, 49152), size / 4096);
}

// Whether each 2^shift bins in turn hold some keys, and at most `most`.
bool are_even(std::span<const size_t> sizes, int shift, size_t most) {
  for (size_t first = 0; first < sizes.size(); first += size_t{1} << shift) {
    const auto own = sizes.subspan(first, std::min(size_t{1} << shift, sizes.size() - first));
    const size_t held = std::reduce(own.begin(), own.end());
    if (held == 0 || held > most) return false;
  }
  return true;
}

// These two stand apart from their callers, as they need every register.
template <class Key>
[[gnu::noinline]] void deal_keys(const uint16_t* partition_of, const Key* keys, size_t count,
                                 size_t* cursors, Key* to) {
  deal(partition_of, count, cursors, [=](size_t i, size_t place) {
    __builtin_prefetch(to + place + places_ahead);
    to[place] = keys[i];
  });
}

[[gnu::noinline]] void fetch_values(const uint16_t* partition_of, size_t count, size_t* cursors,
                                    const uint32_t* values, uint32_t* found) {
  deal(partition_of, count, cursors, [=](size_t i, size_t place) {
    __builtin_prefetch(values + place + places_ahead);
    found[i] = values[place];
  });
}

}  // namespace

template <class Key>
bool spread_evenly(const Keys<Key>& keys) {
  constexpr size_t parts = 8;
  Key sample[least_sample];
  keys.sample(least_sample, sample);
  const Binning<Key> binning = keys.loops.choose_binning(
      keys.loops.bounds(sample, least_sample), 256, sample, least_sample / binning_sample_size);
  uint16_t bins[least_sample];
  keys.loops.bin(sample, least_sample, binning.with_at_most(parts), bins);
  size_t sizes[parts] = {};
  for (const uint16_t bin : bins) ++sizes[bin];
  return std::ranges::max(sizes) < least_sample / parts * 3 / 2;
}

template <class Key>
Binning<Key> partition_binning(const Keys<Key>& keys, int threads, bool exact) {
  const size_t partitions = keys.size / partition_size_for(keys.size);
  // Beyond a sample of four keys to a partition lies about a quarter of one, at either end.
  const Array<Key> sample(std::clamp<size_t>(4 * partitions, least_sample, largest_sample));
  keys.sample(sample.size(), sample.data());
  Bounds<Key> bounds = keys.loops.bounds(sample.data(), sample.size());
  if (exact || bounds.span() == 0) bounds = bounds_of(keys, threads);
  return keys.loops.choose_binning(bounds, std::min(8 * partitions + 256, most_partition_bins),
                                   sample.data(), sample.size() / binning_sample_size);
}

void Partitions::Joining::apply(uint16_t* __restrict bins, size_t count) const {
  size_t i = 0;
  // Four to a word, since the compiler would widen each for its shift.
  for (const int bits = shift; bits >= 0 && i + 4 <= count; i += 4) {
    uint64_t word = 0;
    std::memcpy(&word, bins + i, sizeof word);
    word = word >> bits & 0x0001000100010001 * uint64_t{0xffffU >> bits};
    std::memcpy(bins + i, &word, sizeof word);
  }
  const uint16_t* const table = partition_of_bin.data();
#pragma GCC unroll 4
  for (; i < count; ++i) bins[i] = table[bins[i]];
}

Partitions::Joining Partitions::join_bins(const Array<uint32_t>& tallies, size_t bins) {
  std::vector<size_t> sizes(bins);
  for (size_t chunk = 0; chunk < chunks_.count; ++chunk) {
    for (size_t bin = 0; bin < bins; ++bin) sizes[bin] += tallies[chunk * bins + bin];
  }
  const size_t target = partition_size_for(chunks_.size);
  Joining joining{std::vector<uint16_t>(bins)};
  const int shift = static_cast<int>(std::bit_width(bins * target / chunks_.size * 9 / 8)) - 1;
  if (shift > 0 && are_even(sizes, shift, target + target / 2)) joining.shift = shift;

  starts_ = {0};
  size_t place = 0;
  for (size_t bin = 0; bin < bins; ++bin) {
    const size_t held = place - starts_.back();
    const bool is_full = joining.shift >= 0 ? bin % (size_t{1} << shift) == 0
                                            : sizes[bin] > 0 && held + sizes[bin] > target;
    if (held > 0 && is_full) starts_.push_back(place);
    joining.partition_of_bin[bin] = starts_.size() - 1;
    place += sizes[bin];
  }
  starts_.push_back(place);

  cursors_.resize((chunks_.count + 1) * count());
  std::copy_n(starts_.begin(), count(), cursors_.begin());
  for (size_t chunk = 0; chunk < chunks_.count; ++chunk) {
    size_t* const next = &cursors_[(chunk + 1) * count()];
    std::copy_n(next - count(), count(), next);
    for (size_t bin = 0; bin < bins; ++bin)
      next[joining.partition_of_bin[bin]] += tallies[chunk * bins + bin];
  }
  return joining;
}

// In the last quarter of the chunk's room, which is written from its start.
uint16_t* Partitions::note_of(size_t place, Chunk chunk) const {
  return room_ ? reinterpret_cast<uint16_t*>(room_) + 3 * chunk.end + place : &own_notes_[place];
}

std::vector<size_t> Partitions::cursors_of(Chunk chunk) const {
  const size_t* const first = &cursors_[chunk.number * count()];
  return {first, first + count()};
}

template <class Key>
Partitions::Partitions(const Keys<Key>& keys, const Binning<Key>& binning, int threads, Key* dealt,
                       int64_t* room)
    : chunks_(keys.size, lookup_grain, threads, 2), room_(room), own_notes_(room ? 0 : keys.size) {
  const Array<uint32_t> tallies(chunks_.count * binning.bins);
  chunks_.each([&](Chunk chunk) {
    uint32_t* const own = &tallies[chunk.number * binning.bins];
    std::fill_n(own, binning.bins, 0);
    const auto count_block = [&](size_t begin, const Key* block, size_t count) {
      prefetch_later(note_of(begin, chunk), 2 * count, count);
      keys.loops.bin(block, count, binning, note_of(begin, chunk));
      tally(note_of(begin, chunk), count, own);
      return true;
    };
    keys.template each_block<short_block_size>(chunk.begin, chunk.end, count_block);
  });
  const Joining joining = join_bins(tallies, binning.bins);
  chunks_.each([&](Chunk chunk) {
    std::vector<size_t> cursors = cursors_of(chunk);
    const auto deal_block = [&](size_t begin, const Key* block, size_t count) {
      prefetch_later(note_of(begin, chunk), 2 * count, count);
      joining.apply(note_of(begin, chunk), count);
      deal_keys(note_of(begin, chunk), block, count, cursors.data(), dealt);
      return true;
    };
    keys.template each_block<short_block_size>(chunk.begin, chunk.end, deal_block);
  });
}

void Partitions::fetch_back(const uint32_t* values, const UseBlock& use) const {
  chunks_.each([&](Chunk chunk) {
    std::vector<size_t> cursors = cursors_of(chunk);
    for (size_t begin = chunk.begin; begin < chunk.end; begin += block_size) {
      const size_t count = std::min(block_size, chunk.end - begin);
      uint32_t found[block_size];
      uint16_t partition_of[block_size];
      std::memcpy(partition_of, note_of(begin, chunk), count * sizeof(uint16_t));
      fetch_values(partition_of, count, cursors.data(), values, found);
      use(begin, count, partition_of, found);
    }
  });
}

template bool spread_evenly(const Keys<int32_t>&);
template bool spread_evenly(const Keys<int64_t>&);
template Binning<int32_t> partition_binning(const Keys<int32_t>&, int, bool);
template Binning<int64_t> partition_binning(const Keys<int64_t>&, int, bool);
template Partitions::Partitions(const Keys<int32_t>&, const Binning<int32_t>&, int, int32_t*,
                                int64_t*);
template Partitions::Partitions(const Keys<int64_t>&, const Binning<int64_t>&, int, int64_t*,
                                int64_t*);

}  // namespace opgauge::kernels
