// Sorting in cache. Part of primitives_simd.cpp, included once for each target.
//
// Keys are dealt into bins of one or two each, crowded bins again. That leaves each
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
      : cursors(static_cast<uint32_t*>(workspace)),
        stack(reinterpret_cast<Stretch*>(cursors + std::min(count, max_sort_bins))),
        bins(reinterpret_cast<uint16_t*>(stack + count / crowded_bin + 1)) {}
};

template <bool may_refine, class Key>
Binning<Key> binning_to_sort(const Key* keys, size_t count, Bounds<Key> bounds) {
  return choose_binning<Key, may_refine>(bounds, std::min(count, most_piled_keys), keys,
                                         count / binning_sample_size);
}

// Notes each key's bin for `spread`, and returns how many bins there are.
template <class Key>
size_t bin_to_spread(const Key* keys, size_t count, const Binning<Key>& finest, SortSpace space) {
  // Too many keys for one step take two, and then few bins keep the first one in cache.
  const Binning<Key> binning =
      finest.with_at_most(count <= 4 * max_sort_bins ? std::min(count * 5 / 8, max_sort_bins)
                                                     : std::min<size_t>(count / 256, 512));
  bin_keys(keys, count, binning, space.bins);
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
  Stretch* top = space.stack;
  for (Stretch next = {0, static_cast<uint32_t>(count)};;) {
    top = spread(keys, sorted, next, bins, space, top);
    do {
      if (top == space.stack) return settle(sorted, count);
      next = *--top;
    } while (find_descent(sorted + next.begin, 1, next.size) == next.size);
    Key* const again = keys + next.begin;
    std::copy_n(sorted + next.begin, next.size, again);
    const auto binning = binning_to_sort<true>(again, next.size, bounds_of(again, next.size));
    bins = bin_to_spread(again, next.size, binning, space);
  }
}

// Sorts stably, and leaves words that tell each key's place. False if the keys crowd.
template <class Key>
bool sort_with_places(const Key* keys, size_t count, const Binning<Key>& binning, Key* sorted,
                      int32_t* words) {
  if (!sort_by_piles<true>(keys, count, binning, words, words + count + sort_slack)) return false;
  in_batches(
      count, [=](size_t i) { return keys[place_in_piled(words[i])]; },
      [=](size_t i, Key key) { sorted[i] = key; });
  for (size_t i = 1; (i = find_descent(sorted, i, count)) < count; ++i) {
    for (size_t at = i; at > 0 && sorted[at - 1] > sorted[at]; --at) {
      std::swap(sorted[at - 1], sorted[at]);
      std::swap(words[at - 1], words[at]);
    }
  }
  return true;
}

template <class Key>
HWY_NOINLINE void sort_keys(Key* keys, size_t count, Key* sorted, void* workspace) {
  if (count <= crowded_bin) {
    std::copy_n(keys, count, sorted);
    return settle(sorted, count);
  }
  const Binning<Key> binning = binning_to_sort<true>(keys, count, bounds_of(keys, count));
  int32_t* const words = static_cast<int32_t*>(workspace) + sort_slack;
  if constexpr (sizeof(Key) == 4) {
    if (sort_by_piles<false>(keys, count, binning, sorted, words)) return;
  } else {
    if (sort_with_places(keys, count, binning, sorted, words)) return;
  }
  const SortSpace space(workspace, count);
  sort_binned(keys, count, sorted, bin_to_spread(keys, count, binning, space), space);
}
