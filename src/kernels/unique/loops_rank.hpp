// Ranking in cache. Part of primitives_simd.cpp, included once for each target.

// Words that hold a key's leading bits above its place: sorting them sorts stably, and needs no
// second array to move.
struct WordFormat {
  int place_bits;
  int dropped;  // of the key's low bits, for lack of room

  uint32_t place_of(int64_t word) const { return word & ((int64_t{1} << place_bits) - 1); }
};

// Sorts each run of words whose keys differ only in the dropped bits by those bits.
template <class Key>
void order_dropped_bits(const Key* keys, Key low, size_t count, WordFormat format, int64_t* words,
                        int64_t* spare, void* workspace) {
  const uint64_t mask = (uint64_t{1} << format.dropped) - 1;
  for (size_t begin = 0, end = 0; begin < count; begin = end) {
    const int64_t leading = words[begin] >> format.place_bits;
    while (end < count && words[end] >> format.place_bits == leading) ++end;
    if (end - begin == 1) continue;
    for (size_t i = begin; i < end; ++i) {
      const uint32_t place = format.place_of(words[i]);
      spare[i] = (distance_from(low, keys[place]) & mask) << format.place_bits | place;
    }
    sort_keys(spare + begin, end - begin, words + begin, workspace);
  }
}

// The rest of rank_keys, from the stably sorted keys and the place that each came from.
template <class Key, class PlaceAt>
size_t rank_sorted(const Key* sorted, size_t count, size_t rises, const PlaceAt& place_at,
                   Key* distinct, uint32_t* ranks, int64_t* counts) {
  const size_t size = rises + 1;
  if (size == count) {
    in_batches(count, place_at, [=](size_t i, size_t place) { scatter(ranks + place, 2 * i + 1); });
    std::copy_n(sorted, count, distinct);
    if (counts) std::fill_n(counts, count, 1);
    return size;
  }
  const Tag<int32_t> d;
  const auto lane_numbers = Iota(d, 0);
  constexpr size_t piece = 256, step = lanes<int32_t>;
  // The first key stands apart, so that each of the others has one before it.
  ranks[place_at(0)] = 1;
  int32_t starts[1 + piece + step];
  starts[0] = 0;
  for (size_t begin = 1, rank = 0; begin < count; begin += piece) {
    const size_t length = std::min(piece, count - begin);
    HWY_ALIGN int32_t marked[piece + step];
    for (size_t i = 0; i < length; ++i) marked[i] = sorted[begin + i] != sorted[begin + i - 1];
    StoreU(Zero(d), d, marked + length);
    uint64_t firsts[piece / step];
    for (size_t i = 0, before = rank; i < length; i += step) {
      const auto is_first = Load(d, marked + i);
      const auto own = Add(running_sums(d, is_first), Set(d, before));
      Store(Add(Add(own, own), is_first), d, marked + i);
      before += std::popcount(firsts[i / step] = bits_of(d, Gt(is_first, Zero(d))));
    }
    in_batches(
        length, [&](size_t i) { return place_at(begin + i); },
        [&](size_t i, size_t place) { scatter(ranks + place, marked[i]); });
    size_t begun = 0;
    auto places = Add(lane_numbers, Set(d, begin));
    for (size_t i = 0; i < length; i += step, places = Add(places, Set(d, step))) {
      begun += counts ? store_chosen(places, firsts[i / step], starts + 1 + begun)
                      : std::popcount(firsts[i / step]);
    }
    if (counts) {
      for (size_t i = 0; i < begun; ++i) counts[rank + i] = starts[i + 1] - starts[i];
      starts[0] = starts[begun];
    }
    rank += begun;
  }
  if (counts) counts[size - 1] = count - starts[0];
  distinct[0] = sorted[0];
  copy_changes(sorted, count, distinct + 1);
  return size;
}

template <class Key>
size_t rank_keys(const Key* keys, size_t count, Key* distinct, uint32_t* ranks, int64_t* counts,
                 void* workspace) {
  auto* const spare = static_cast<int64_t*>(workspace);
  auto* const sorted = reinterpret_cast<Key*>(spare);
  int64_t* const words = spare + count;
  Bounds<Key> bounds = bounds_of(keys, count);
  // So that keys which share their words' leading bits also share a bin.
  if (sizeof(Key) == 8 && bounds.span() >> 32) bounds.low &= ~int64_t{0xffffffff};
  const bool is_short = count <= crowded_bin;
  auto binning = is_short ? Binning<Key>{} : binning_to_sort<true>(keys, count, bounds);

  auto* const piled = reinterpret_cast<int32_t*>(words);
  if (sort_by_places<true>(keys, count, binning, sorted, piled)) {
    const auto place_at = [=](size_t i) { return place_in_piled(piled[i]); };
    return rank_sorted(sorted, count, count_rises(sorted, count), place_at, distinct, ranks,
                       counts);
  }

  const int place_bits = std::bit_width(count - 1);
  const WordFormat format = {place_bits,
                             std::max<int>(std::bit_width(bounds.span()) + place_bits, 63) - 63};
  for (size_t i = 0; i < count; ++i) {
    spare[i] = uint64_t{distance_from(bounds.low, keys[i])} >> format.dropped << place_bits | i;
  }
  if (is_short) {
    sort_keys(spare, count, words, nullptr);
  } else {
    if (binning.scale == Scale::logarithmic) binning = binning_to_sort<false>(keys, count, bounds);
    const SortSpace space(words + count, count);
    sort_binned(spare, count, words, bin_to_spread(keys, count, binning, space), space);
  }
  const auto place_at = [=](size_t i) -> size_t { return format.place_of(words[i]); };
  for (;;) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) sorted[i] = keys[place_at(i)];
    if (const int64_t rises = count_rises(sorted, count); rises >= 0) {
      return rank_sorted(sorted, count, rises, place_at, distinct, ranks, counts);
    }
    order_dropped_bits(keys, bounds.low, count, format, words, spare, words + count);
  }
}

uint32_t widen_ranks(const uint32_t* HWY_RESTRICT ranks, size_t count, int shift,
                     int64_t* HWY_RESTRICT wide) {
  uint32_t highest = 0;
  for (size_t i = 0; i < count; ++i) {
    highest = std::max(highest, ranks[i]);
    if (wide) wide[i] = ranks[i] >> shift;
  }
  return highest >> shift;
}
