// Keys from a narrow range: each marks a byte of a map.
#include <atomic>
#include <bit>
#include <cstring>

#include "kernels/unique/groups.hpp"

namespace opgauge::kernels {
namespace {

// The 32 marks from `first`, as bits.
uint32_t bits_from(const std::uint8_t* first) {
  static_assert(std::endian::native == std::endian::little);
  uint32_t bits = 0;
  for (size_t i = 0; i < 32; i += 8) {
    const auto bytes = load_stored<uint64_t>(reinterpret_cast<const std::byte*>(first + i));
    // The product gathers the low bit of each byte in the top byte.
    bits |= (bytes * 0x0102040810204080 >> 56) << i;
  }
  return bits;
}

// One thread's marks. A key's low bits index the map, so its origin need not be known
// beforehand; the marks are sound as long as the keys span less than the map.
template <class Key>
struct alignas(64) MarkMap {
  Array<std::uint8_t> marks;
  Bounds<Key> bounds;
  uint64_t unbroken = 0;            // keys from bounds.low upward that are all marked
  std::optional<ShortMap> as_bits;  // while the keys span less than 256

  bool is_full() const { return unbroken > bounds.span(); }

  bool add(const Keys<Key>& keys, const Key* block, size_t count) {
    const size_t mask = marks.size() - 1;
    const Bounds<Key> next = keys.loops.bounds(block, count);
    // Once a range is full, as that of labels or codes soon is, keys inside it add nothing.
    if (bounds.covers(next) && distance_from(bounds.low, next.high) < unbroken) return true;
    if (as_bits && bounds.covers(next) && keys.loops.all_marked(block, count, *as_bits))
      return true;
    if (next.low < bounds.low) unbroken = 0;
    bounds.include(next);
    if (bounds.span() > mask) return false;
    std::uint8_t* const map = marks.data();
    in_batches(
        count, [=](size_t i) { return block[i] & mask; },
        [=](size_t, size_t place) { scatter(map + place, 1); });
    // A bounded step, so that a falling low end cannot make this quadratic.
    const uint64_t limit = std::min(bounds.span() + 1, unbroken + 2 * block_size);
    while (unbroken < limit) {
      const size_t place = (bounds.low + unbroken) & mask;
      const size_t length = std::min<size_t>(limit - unbroken, mask + 1 - place);
      const auto* gap = static_cast<std::uint8_t*>(std::memchr(map + place, 0, length));
      unbroken += gap ? gap - (map + place) : length;
      if (gap) break;
    }
    as_bits.reset();
    if (bounds.span() < 256 && !is_full()) read_bits();
    return true;
  }

  void read_bits() {
    as_bits.emplace();
    const uint64_t first = bounds.low & ~Key{31};
    for (uint64_t step = 0; step <= distance_from<Key>(first, bounds.high); step += 32) {
      const uint64_t key = first + step;
      // The two ends may share a word of the map.
      const uint32_t above = step == 0 ? ~uint32_t{0} << (bounds.low & 31) : ~uint32_t{0};
      const uint32_t below =
          ~uint32_t{0} >> (31 - std::min<uint64_t>(static_cast<uint64_t>(bounds.high) - key, 31));
      (*as_bits)[key >> 5 & 7] |= bits_from(&marks[key & (marks.size() - 1)]) & above & below;
    }
  }
};

// The maps of the threads that took part; none if the keys span more than `map_size`.
template <class Key>
std::vector<MarkMap<Key>> mark_keys(const Keys<Key>& keys, size_t map_size, int threads) {
  std::atomic<bool> fits = true;
  const auto mark = [&](MarkMap<Key>& map, size_t begin, size_t end) {
    if (!map.marks) map.marks = Array<std::uint8_t>(map_size, 0);
    keys.each_block(begin, end, [&](size_t, const Key* block, size_t count) {
      if (!map.add(keys, block, count)) fits = false;
      return fits.load();
    });
  };
  // An opening shows whether the rest will only need checking, which is worth fewer threads.
  std::vector<MarkMap<Key>> maps(1);
  const size_t opening =
      64 * map_size <= keys.size && keys.size < 4 * scan_grain ? 8 * map_size : 0;
  if (opening > 0) mark(maps[0], 0, opening);
  const size_t grain = opening > 0 && maps[0].is_full() ? 2 * scan_grain : scan_grain;
  const Chunks chunks(keys.size, std::max(grain, map_size / 16), threads);
  maps.resize(chunks.threads);
  chunks.each(
      [&](Chunk chunk) { mark(maps[chunk.worker], std::max(chunk.begin, opening), chunk.end); });
  std::erase_if(maps, [](const MarkMap<Key>& map) { return !map.marks; });
  for (const MarkMap<Key>& map : maps) maps[0].bounds.include(map.bounds);
  if (!fits || maps[0].bounds.span() >= map_size) maps.clear();
  return maps;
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
      words[i].present = 0;
      for (const MarkMap<Key>& map : maps)
        words[i].present |= bits_from(&map.marks[(origin + 32 * i) & mask]);
    }
  });
  // The two ends may share a word of the map.
  words[0].present &= ~uint32_t{0} << (bounds.low & 31);
  words[words.size() - 1].present &= ~uint32_t{0} >> (31 - (bounds.high & 31));
  maps.clear();

  KeyGroups<Key> groups;
  groups.size = keys.loops.count_present({words.data(), words.size()});
  require_steady(groups.size > 0);
  groups.keys = Array<Key>(groups.size);
  chunks.each([&](Chunk chunk) {
    keys.loops.list_present({&words[chunk.begin], chunk.end - chunk.begin},
                            static_cast<Key>(origin + 32 * chunk.begin),
                            groups.keys.data() + words[chunk.begin].before);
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
