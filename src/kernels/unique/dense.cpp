// Keys from a narrow range: each marks a byte of a map.
#include <atomic>
#include <bit>
#include <cstring>

#include "kernels/unique/groups.hpp"

namespace opgauge::kernels {
namespace {

// One thread's marks. A key's low bits index the map, so its origin need not be known
// beforehand; the marks are sound as long as the keys span less than the map.
template <class Key>
struct alignas(64) MarkMap {
  Array<std::uint8_t> marks;
  Bounds<Key> bounds;
  uint64_t unbroken = 0;  // keys from bounds.low upward that are all marked

  bool add(const Keys<Key>& keys, const Key* block, size_t count) {
    const size_t mask = marks.size() - 1;
    const Bounds<Key> next = keys.loops.bounds(block, count);
    // Once a range is full, as that of labels or codes soon is, keys inside it add nothing.
    if (bounds.covers(next) && distance_from(bounds.low, next.high) < unbroken) return true;
    if (next.low < bounds.low) unbroken = 0;
    bounds.include(next);
    if (bounds.span() > mask) return false;
    std::uint8_t* const map = marks.data();
    in_batches(
        count, [=](size_t i) { return block[i] & mask; },
        [=](size_t, size_t place) { map[place] = 1; });
    // A bounded step, so that a falling low end cannot make this quadratic.
    const uint64_t limit = std::min(bounds.span() + 1, unbroken + 2 * block_size);
    while (unbroken < limit) {
      const size_t place = (bounds.low + unbroken) & mask;
      const size_t length = std::min<size_t>(limit - unbroken, mask + 1 - place);
      const auto* gap = static_cast<std::uint8_t*>(std::memchr(map + place, 0, length));
      unbroken += gap ? gap - (map + place) : length;
      if (gap) break;
    }
    return true;
  }
};

// The maps of the threads that took part; none if the keys span more than `map_size`.
template <class Key>
std::vector<MarkMap<Key>> mark_keys(const Keys<Key>& keys, size_t map_size, int threads) {
  const Chunks chunks(keys.size, std::max(scan_grain, map_size / 16), threads);
  std::vector<MarkMap<Key>> maps(chunks.threads);
  std::atomic<bool> fits = true;
  chunks.each([&](Chunk chunk) {
    MarkMap<Key>& map = maps[chunk.worker];
    if (!map.marks) map.marks = Array<std::uint8_t>(map_size, 0);
    keys.each_block(chunk.begin, chunk.end, [&](size_t, const Key* block, size_t count) {
      if (!map.add(keys, block, count)) fits = false;
      return fits.load();
    });
  });
  std::erase_if(maps, [](const MarkMap<Key>& map) { return !map.marks; });
  for (const MarkMap<Key>& map : maps) maps[0].bounds.include(map.bounds);
  if (!fits || maps[0].bounds.span() >= map_size) maps.clear();
  return maps;
}

// The 32 marks at `place`, from all maps, as bits.
template <class Key>
uint32_t marks_at(const std::vector<MarkMap<Key>>& maps, size_t place) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t bytes[4] = {};
  for (const MarkMap<Key>& map : maps) {
    const auto* const marks = reinterpret_cast<const std::byte*>(&map.marks[place]);
    for (size_t i = 0; i < 4; ++i) bytes[i] |= load_stored<uint64_t>(marks + 8 * i);
  }
  uint32_t bits = 0;
  // The product gathers the low bit of each byte in the top byte.
  for (size_t i = 0; i < 4; ++i) bits |= (bytes[i] * 0x0102040810204080 >> 56) << (8 * i);
  return bits;
}

size_t map_size_for(uint64_t span) {
  return std::bit_ceil(span + 64);
}

}  // namespace

template <class Key>
std::optional<KeyGroups<Key>> group_dense(const Keys<Key>& keys, const Request& request,
                                          Bounds<Key> sampled) {
  auto maps = mark_keys(keys, map_size_for(sampled.span() + sampled.span() / 4), request.threads);
  if (maps.empty()) {
    const uint64_t span = bounds_of(keys, request.threads).span();
    if (span > std::min(widest_dense_span(keys.size), 64 * sampled.span() + 65536)) return {};
    maps = mark_keys(keys, map_size_for(span), request.threads);
    require_steady(!maps.empty());
  }
  const Bounds<Key> bounds = maps[0].bounds;
  const size_t mask = maps[0].marks.size() - 1;
  const Key origin = bounds.low & ~Key{31};
  const Array<RankWord> words(distance_from(origin, bounds.high) / 32 + 1);
  const Chunks chunks(words.size(), scan_grain / 16, request.threads);
  chunks.each([&](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      words[i].present = marks_at(maps, (origin + 32 * i) & mask);
    }
  });
  // The two ends may share a word of the map.
  words[0].present &= ~uint32_t{0} << (bounds.low & 31);
  words[words.size() - 1].present &= ~uint32_t{0} >> (31 - (bounds.high & 31));
  maps.clear();

  KeyGroups<Key> groups;
  for (size_t i = 0; i < words.size(); ++i) {
    words[i].before = groups.size;
    groups.size += std::popcount(words[i].present);
  }
  require_steady(groups.size > 0);
  groups.keys = Array<Key>(groups.size);
  chunks.each([&](Chunk chunk) {
    Key* to = groups.keys.data() + words[chunk.begin].before;
    for (size_t i = chunk.begin; i < chunk.end; ++i) {
      const auto first = static_cast<Key>(origin + 32 * i);
      uint32_t bits = words[i].present;
      if (bits == ~uint32_t{0}) {
        for (Key bit = 0; bit < 32; ++bit) *to++ = first + bit;
      } else {
        for (; bits; bits &= bits - 1) *to++ = first + std::countr_zero(bits);
      }
    }
  });
  if (!request.any()) return groups;
  const auto rank = [&](const Key* block, size_t count, uint32_t* ranks) {
    keys.loops.rank_in_range({words.data(), words.size()}, origin, block, count, ranks);
  };
  fill_from_ranks<Key>(keys, request, std::cref(rank), groups);
  return groups;
}

template std::optional<KeyGroups<int32_t>> group_dense(const Keys<int32_t>&, const Request&,
                                                       Bounds<int32_t>);
template std::optional<KeyGroups<int64_t>> group_dense(const Keys<int64_t>&, const Request&,
                                                       Bounds<int64_t>);

}  // namespace opgauge::kernels
