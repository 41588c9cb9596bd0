// Sorting in cache. Part of primitives_simd.cpp, included once for each target.
//
// A network or piles take what they can. Other keys are dealt into bins of one or two each, and
// crowded bins again, which leaves each key a few places from home.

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
  deal(bins, count, cursors, [=](size_t i, size_t to_place) { scatter(to + to_place, from[i]); });
  return crowded;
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

// About how many other keys share each one's position, to judge by a sample.
template <class Key>
size_t sharers_of_a_position(const Key* keys, const int32_t* words, size_t count, int place_bits) {
  constexpr size_t sampled = 32;
  uint32_t positions[sampled], prints[sampled], sharers[sampled] = {};
  for (size_t i = 0, stride = count / sampled; i < sampled; ++i) {
    positions[i] = words[i * stride] >> place_bits;
    prints[i] = folded(keys[i * stride]);
  }
  for (size_t i = 0; i < sampled; ++i) {
#pragma GCC unroll 1
    for (size_t j = 0; j < sampled; ++j)
      sharers[j] += (positions[i] == positions[j]) & (prints[i] != prints[j]);
  }
  return std::reduce(sharers, sharers + sampled) * count / (sampled * sampled);
}

// As sort_by_piles with places, but keys may crowd far more before it gives up.
template <class Key>
bool list_by_network(const Key* keys, size_t count, Binning<Key> binning, int32_t* words,
                     void* workspace) {
  const int place_bits = std::bit_width(count - 1);
  binning = binning.with_at_most(size_t{1} << (31 - fine_bin_bits - place_bits));
  for (size_t begin = 0; begin < count; begin += most_marked) {
    uint32_t place = begin;
    each_position<fine_bin_bits, false>(keys + begin, std::min(most_marked, count - begin), binning,
                                        [&, to = words + begin](size_t i, uint32_t position)
                                            HWY_ATTR { to[i] = position << place_bits | place++; });
  }
  if (sharers_of_a_position(keys, words, count, place_bits) > crowded_bin / 3) return false;
  sort_by_network(words, count, words, workspace);
  for (size_t i = 0; i < count; ++i) words[i] &= (1 << place_bits) - 1;
  return true;
}

// Makes words whose place_in_piled lists the keys nearly in order. False if the keys crowd.
template <class Key>
bool list_places(const Key* keys, size_t count, const Binning<Key>& binning, int32_t* words) {
  void* const workspace = words + count + sort_slack;
  if (count < fewest_piled_keys) return false;
  if (count > most_for_network / 2 && sort_by_piles<true>(keys, count, binning, words, workspace))
    return true;
  // More places leave too few bits for the positions.
  return count <= 4 * most_for_network && list_by_network(keys, count, binning, words, workspace);
}

// Sorts stably, and may leave words that tell each key's place. False if the keys crowd.
template <bool leaves_places, class Key>
bool sort_by_places(const Key* keys, size_t count, const Binning<Key>& binning, Key* sorted,
                    int32_t* words) {
  if (!list_places(keys, count, binning, words)) return false;
  in_batches(
      count, [=](size_t i) { return keys[place_in_piled(words[i])]; },
      [=](size_t i, Key key) { sorted[i] = key; });
  return try_to_settle(sorted, count, leaves_places ? words : nullptr);
}

template <class Key>
HWY_NOINLINE void sort_keys(Key* keys, size_t count, Key* sorted, void* workspace) {
  if (count <= crowded_bin) {
    std::copy_n(keys, count, sorted);
    return settle(sorted, count);
  }
  if constexpr (sizeof(Key) == 4) {
    if (count <= most_for_network) return sort_by_network(keys, count, sorted, workspace);
  }
  const Binning<Key> binning = binning_to_sort<true>(keys, count, bounds_of(keys, count));
  int32_t* const words = static_cast<int32_t*>(workspace) + sort_slack;
  if constexpr (sizeof(Key) == 4) {
    if (sort_by_piles<false>(keys, count, binning, sorted, words)) return;
    if (count <= most_crowded_for_network) return sort_by_network(keys, count, sorted, workspace);
  } else {
    if (sort_by_places<false>(keys, count, binning, sorted, words)) return;
  }
  const SortSpace space(workspace, count);
  sort_binned(keys, count, sorted, bin_to_spread(keys, count, binning, space), space);
}
