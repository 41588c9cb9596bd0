// Assigning keys to bins. Part of primitives_simd.cpp, included once for each target.
//
// Each key first becomes a mark of 32 bits in the same order, so that vectors hold many.

// The bits of the nearest float are close to a logarithm.
template <class Key>
HWY_INLINE int32_t logarithm_of(Key key) {
  return FloatCodec<int32_t, 0x7f800000>::encode(std::bit_cast<int32_t>(static_cast<float>(key)));
}

// By value it ignores the low half of a wide key, which the words of rank_keys may lack.
template <class Key>
HWY_INLINE int32_t mark_of(Key key, const Binning<Key>& binning) {
  if (binning.scale == Scale::logarithmic) return logarithm_of(key);
  if (sizeof(Key) == 4 || binning.key_shift == 32) return key >> (8 * sizeof(Key) - 32);
  const auto [low, high] = binning.keys;
  return distance_from(low, std::clamp(key, low, high)) >> binning.key_shift;
}

// Returns the marks, which may be the keys themselves.
template <bool clamps, class Key>
HWY_INLINE const int32_t* marks_of(const Key* HWY_RESTRICT keys, size_t count,
                                   const Binning<Key>& binning, int32_t* HWY_RESTRICT marks) {
  if (binning.scale == Scale::logarithmic) {
    for (size_t i = 0; i < count; ++i) marks[i] = logarithm_of(keys[i]);
    return marks;
  }
  if constexpr (sizeof(Key) == 4) return keys;
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  // The compiler would narrow with three times the shuffles.
  const Tag<int32_t> d;
  const Tag<Key> wide;
  const auto low = Set(wide, binning.keys.low), high = Set(wide, binning.keys.high);
  const auto distances = [&, shift = binning.key_shift](size_t first) HWY_ATTR {
    auto next = LoadU(wide, keys + first);
    if constexpr (clamps) next = Min(Max(next, low), high);
    return BitCast(d, ShiftRightSame(BitCast(Tag<uint64_t>(), Sub(next, low)), shift));
  };
  const auto words = [&](size_t first) HWY_ATTR { return BitCast(d, LoadU(wide, keys + first)); };
  const size_t whole = count - count % word_lanes;
  if (binning.key_shift == 32) {
    for (; i < whole; i += word_lanes)
      StoreU(ConcatOdd(d, words(i + lanes<Key>), words(i)), d, marks + i);
  } else {
    for (; i < whole; i += word_lanes)
      StoreU(ConcatEven(d, distances(i + lanes<Key>), distances(i)), d, marks + i);
  }
#endif
  for (; i < count; ++i) marks[i] = mark_of(keys[i], binning);
  return marks;
}

// The float whose key has this mark, times a power of two that brings the greatest near 1. So no
// difference overflows, and none is subnormal.
HWY_INLINE float value_of(int32_t mark, int bits, int32_t excess) {
  const int32_t magnitude = std::max((mark ^ mark >> 31) - excess, 64 << bits) << (23 - bits);
  return std::bit_cast<float>(magnitude | (mark & INT32_MIN));
}

constexpr size_t most_marked = 256;

// Calls use(i, position) for up to most_marked keys: its bin, with so many bits of fraction.
// Positions keep the keys' order. Unless it `clamps`, the keys must lie within the bounds.
template <int fraction_bits, bool clamps, class Key, class Use>
HWY_INLINE void each_position(const Key* keys, size_t count, const Binning<Key>& binning,
                              const Use& use) {
  HWY_ALIGN int32_t room[most_marked];
  const int32_t* HWY_RESTRICT const marks = marks_of<clamps>(keys, count, binning, room);
  const auto last = static_cast<uint32_t>((binning.bins << fraction_bits) - 1);
  const float factor = binning.factor * (1 << fraction_bits);
  const int32_t low = binning.marks.low, high = binning.marks.high, excess = binning.excess;
  const auto mark_at = [=](size_t i) HWY_ATTR {
    const int32_t mark = marks[i];
    return clamps ? std::min(std::max(mark, low), high) : mark;
  };
  // Unsigned, so that even a key that another thread changes stays within the bins.
  const auto put = [&](size_t i, float measure) HWY_ATTR {
    use(i, std::min<uint32_t>(static_cast<int32_t>(measure * factor), last));
  };
  if (binning.mantissa_bits > 0) {
    const int bits = sizeof(Key) == 4 ? 23 : binning.mantissa_bits;
    const float origin = value_of(low, bits, excess);
    for (size_t i = 0; i < count; ++i) put(i, value_of(mark_at(i), bits, excess) - origin);
  } else {
    const int shift = binning.marks.span() >> 31;
    for (size_t i = 0; i < count; ++i)
      put(i, static_cast<int32_t>(distance_from(low, mark_at(i)) >> shift));
  }
}

template <bool clamps = false, class Key>
HWY_NOINLINE void bin_keys(const Key* HWY_RESTRICT keys, size_t count, const Binning<Key>& binning,
                           uint16_t* HWY_RESTRICT bins) {
  for (size_t begin = 0; begin < count; begin += most_marked) {
    each_position<0, clamps>(keys + begin, std::min(most_marked, count - begin), binning,
                             [to = bins + begin](size_t i, uint32_t bin) HWY_ATTR { to[i] = bin; });
  }
}

// With no bins if the scale cannot part these keys.
template <class Key>
HWY_INLINE Binning<Key> binning_on(Scale scale, Bounds<Key> bounds, size_t bins) {
  Binning<Key> binning{scale, bounds, std::max<int>(std::bit_width(bounds.span()), 31) - 31};
  // High words are the cheapest marks, where they tell enough keys apart.
  const bool by_value = scale == Scale::value || scale == Scale::paired_value;
  if (by_value || bounds.span() >> 42 >= bins) binning.key_shift = 32;
  const Bounds<int32_t> marks = {mark_of(bounds.low, binning), mark_of(bounds.high, binning)};
  binning.marks = marks;
  if (by_value) {
    const int bits = binning.mantissa_bits = sizeof(Key) == 8 && scale == Scale::value ? 20 : 23;
    binning.excess = ((std::max(~marks.low, marks.high) >> bits) - 127) * (1 << bits);
    const float width =
        value_of(marks.high, bits, binning.excess) - value_of(marks.low, bits, binning.excess);
    if (width == 0) return {};
    binning.factor = (bins - 1) / width;
    binning.bins = bins;
    return binning;
  }
  const uint64_t steps = (marks.span() >> (marks.span() >> 31)) + 1;
  binning.bins = std::min<uint64_t>(bins, steps);
  binning.factor = static_cast<float>(binning.bins) / steps;
  return binning;
}

// A scale's score is how many coarse bins the sample falls in. `may_refine` allows the logarithmic
// scale, whose bins near zero depend on a key's lowest bits.
template <class Key, bool may_refine>
HWY_NOINLINE Binning<Key> choose_binning(Bounds<Key> bounds, size_t bins, const Key* sample,
                                         size_t stride) {
  if (bins < 128 || bounds.span() < bins) return binning_on(Scale::linear, bounds, bins);
  Key keys[binning_sample_size];
  for (size_t i = 0; i < binning_sample_size; ++i)
    keys[i] = std::clamp(sample[i * stride], bounds.low, bounds.high);
  constexpr int good_score = 13;
  int best_score = -1;
  Binning<Key> best{};
  for (const Scale scale : {Scale::linear, Scale::value, Scale::paired_value, Scale::logarithmic}) {
    if (sizeof(Key) == 4 && scale == Scale::paired_value) continue;
    if (best_score >= good_score || (scale == Scale::logarithmic && !may_refine)) break;
    const Binning<Key> binning = binning_on(scale, bounds, bins);
    if (scale != Scale::linear && binning.bins < bins / 2) continue;
    uint16_t found[binning_sample_size];
    bin_keys(keys, binning_sample_size, binning, found);
    const int coarser = std::max<int>(std::bit_width(bins - 1), 8) - 8;
    uint64_t used[4] = {};
    for (const uint16_t bin : found)
      used[bin >> coarser >> 6] |= uint64_t{1} << (bin >> coarser) % 64;
    int score = 0;
    for (const uint64_t word : used) score += std::popcount(word);
    if (score <= best_score) continue;
    best = binning;
    best_score = score;
  }
  return best;
}
