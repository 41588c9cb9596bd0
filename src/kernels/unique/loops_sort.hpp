// Sorting in cache. Part of primitives_simd.cpp, included once for each target.
//
// Keys are dealt into about as many bins as there are keys, crowded bins again. That leaves each
// key a few places from home, and vector exchanges of neighbours finish the job.

constexpr uint32_t crowded_bin = 24;

// The parts of a sort's workspace.
struct Stretch {
  uint32_t begin;
  uint32_t size;
};
struct SortSpace {
  uint32_t* cursors;
  Stretch* stack;  // of crowded bins
  uint16_t* bins;

  SortSpace(void* workspace, size_t count)
      : cursors(static_cast<uint32_t*>(workspace) + 2 * sort_slack),
        stack(reinterpret_cast<Stretch*>(cursors + std::min(count, max_sort_bins))),
        bins(reinterpret_cast<uint16_t*>(stack + count / crowded_bin + 1)) {}
};

// Returns the number of bins.
template <bool may_refine, class Key>
size_t assign_bins(const Key* keys, size_t count, Bounds<Key> bounds, uint16_t* bins) {
  // Too many keys for one step take two, and then few bins keep the first one in cache.
  const size_t wanted = count <= 2 * max_sort_bins ? std::min(count, max_sort_bins)
                                                   : std::min<size_t>(count / 256, 512);
  const Binning<Key> binning =
      choose_binning<Key, may_refine>(bounds, wanted, keys, count / binning_sample_size);
  bin_keys(keys, count, binning, bins);
  return binning.bins;
}

// Deals from[stretch] into to[stretch], and appends the crowded bins to `crowded`.
template <class Key>
Stretch* spread(const Key* from, Key* to, Stretch stretch, size_t bin_count, SortSpace space,
                Stretch* crowded) {
  const size_t count = stretch.size;
  uint32_t* const cursors = space.cursors;
  const uint16_t* const bins = space.bins;
  from += stretch.begin;
  std::memset(cursors, 0, bin_count * sizeof *cursors);
  tally(bins, count, cursors);
  uint32_t place = stretch.begin;
  const auto add_bin = [&](size_t bin) {
    const uint32_t size = cursors[bin];
    if (size > crowded_bin) *crowded++ = {place, size};
    cursors[bin] = place;
    place += size;
  };
  size_t bin = 0;
#if HWY_TARGET != HWY_SCALAR
  const Tag<int32_t> d;
  auto* const sizes = reinterpret_cast<int32_t*>(cursors);
  for (; bin + lanes<int32_t> <= bin_count; bin += lanes<int32_t>) {
    const auto own = LoadU(d, sizes + bin);
    if (HWY_UNLIKELY(!AllFalse(d, Gt(own, Set(d, crowded_bin))))) {
      for (size_t i = 0; i < lanes<int32_t>; ++i) add_bin(bin + i);
      continue;
    }
    const auto sums = running_sums(d, own);
    StoreU(Add(Sub(sums, own), Set(d, place)), d, sizes + bin);
    place += GetLane(Reverse(d, sums));
  }
#endif
  for (; bin < bin_count; ++bin) add_bin(bin);
  deal(bins, count, cursors, [=](size_t i, size_t to_place) { to[to_place] = from[i]; });
  return crowded;
}

#if HWY_TARGET != HWY_SCALAR
// Orders each pair of neighbours, (0, 1), (2, 3) and so on. Returns twice the exchanges.
template <class Key>
HWY_INLINE size_t exchange_pairs(Key* keys, size_t count) {
  const Tag<Key> d;
  auto kept = Zero(d);
  size_t i = 0;
#pragma GCC unroll 2
  for (; i + lanes<Key> <= count; i += lanes<Key>) {
    const auto own = LoadU(d, keys + i);
    auto ordered = own;
    if constexpr (sizeof(Key) == 4) {
      const auto other = Shuffle2301(own);
      ordered = OddEven(Max(own, other), Min(own, other));
    } else {
      const auto other = Shuffle01(own);
      const auto odd = OddEven(Set(d, -1), Zero(d));
      ordered = IfThenElse(MaskFromVec(Xor(VecFromMask(d, Lt(other, own)), odd)), other, own);
    }
    kept = Sub(kept, VecFromMask(d, Eq(ordered, own)));
    StoreU(ordered, d, keys + i);
  }
  return i - GetLane(SumOfLanes(d, kept));
}
#endif

// Sorts keys that each lie within `crowded_bin` places of home.
template <class Key>
void settle(Key* keys, size_t count) {
#if HWY_TARGET != HWY_SCALAR
  constexpr size_t piece = 512;
  for (size_t begin = 0; begin + 32 <= count; begin += piece) {
    const size_t size = std::min(piece, count - begin - 1);
    do {
      exchange_pairs(keys + begin, size);
    } while (exchange_pairs(keys + begin + 1, size) > size / 16);
  }
#endif
  for (size_t i = 1; (i = find_descent(keys, i, count)) < count; ++i) sink(keys, i);
}

// For keys whose first bins are in `space`.
template <class Key>
HWY_NOINLINE void sort_binned(Key* keys, size_t count, Key* sorted, size_t bins, SortSpace space) {
  if (sort_by_networks(keys, count, sorted, space.bins, bins, space.bins + count)) return;
  Stretch* top = space.stack;
  for (Stretch next = {0, static_cast<uint32_t>(count)};;) {
    top = spread(keys, sorted, next, bins, space, top);
    do {
      if (top == space.stack) return settle(sorted, count);
      next = *--top;
    } while (find_descent(sorted + next.begin, 1, next.size) == next.size);
    Key* const again = keys + next.begin;
    std::copy_n(sorted + next.begin, next.size, again);
    bins = assign_bins<true>(again, next.size, bounds_of(again, next.size), space.bins);
  }
}

template <class Key>
HWY_NOINLINE void sort_keys(Key* keys, size_t count, Key* sorted, void* workspace) {
  if (count <= crowded_bin) {
    std::copy_n(keys, count, sorted);
    return settle(sorted, count);
  }
  const SortSpace space(workspace, count);
  sort_binned(keys, count, sorted,
              assign_bins<true>(keys, count, bounds_of(keys, count), space.bins), space);
}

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
    int64_t following[sort_slack];
    const size_t kept = std::min(sort_slack, count - end);
    std::copy_n(words + end, kept, following);
    sort_keys(spare + begin, end - begin, words + begin, workspace);
    std::copy_n(following, kept, words + end);
  }
}

template <class Key>
size_t rank_keys(const Key* keys, size_t count, Key* distinct, uint32_t* ranks, int64_t* counts,
                 void* workspace) {
  auto* const spare = static_cast<int64_t*>(workspace);
  int64_t* const words = spare + count;
  Bounds<Key> bounds = bounds_of(keys, count);
  // So that keys which share their words' leading bits also share a bin.
  if (sizeof(Key) == 8 && bounds.span() >> 32) bounds.low &= ~int64_t{0xffffffff};
  const int place_bits = std::bit_width(count - 1);
  const WordFormat format = {place_bits,
                             std::max<int>(std::bit_width(bounds.span()) + place_bits, 63) - 63};
  for (size_t i = 0; i < count; ++i) {
    spare[i] = uint64_t{distance_from(bounds.low, keys[i])} >> format.dropped << place_bits | i;
  }
  if (count <= crowded_bin) {
    sort_keys(spare, count, words, nullptr);
  } else {
    const SortSpace space(words + count, count);
    sort_binned(spare, count, words, assign_bins<false>(keys, count, bounds, space.bins), space);
  }

  auto* const sorted = reinterpret_cast<Key*>(spare);
  int64_t rises = 0;
  for (;;) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) sorted[i] = keys[format.place_of(words[i])];
    if ((rises = count_rises(sorted, count)) >= 0) break;
    order_dropped_bits(keys, bounds.low, count, format, words, spare, words + count);
  }

  const size_t size = rises + 1;
  const auto place_at = [=](size_t i) -> size_t { return format.place_of(words[i]); };
  if (size == count) {
    in_batches(count, place_at, [=](size_t i, size_t place) { ranks[place] = 2 * i + 1; });
    std::copy_n(sorted, count, distinct);
    if (counts) std::fill_n(counts, count, 1);
    return size;
  }
  constexpr size_t piece = 256;
  uint32_t rank = 0;
  Key previous = sorted[0];
  for (size_t begin = 0; begin < count; begin += piece) {
    const size_t length = std::min(piece, count - begin);
    uint32_t marked[piece];
    for (size_t i = 0; i < length; ++i) {
      const uint32_t is_first = sorted[begin + i] != previous;
      previous = sorted[begin + i];
      rank += is_first;
      marked[i] = 2 * rank + is_first;
    }
    in_batches(
        length, [&](size_t i) { return place_at(begin + i); },
        [&](size_t i, size_t place) { ranks[place] = marked[i]; });
    if (!counts) continue;
    in_batches(
        length, [&](size_t i) -> size_t { return marked[i] / 2; },
        [&](size_t i, size_t group) { counts[group] = begin + i + 1; });
  }
  ranks[place_at(0)] = 1;
  // So far each count is where its group ends.
  for (size_t group = size - 1; counts && group > 0; --group) counts[group] -= counts[group - 1];
  distinct[0] = sorted[0];
  copy_changes(sorted, count, distinct + 1);
  return size;
}
