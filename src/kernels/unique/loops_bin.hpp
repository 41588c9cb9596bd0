// Assigning keys to bins. Part of primitives_simd.cpp, included once for each target.

// Half the float whose key this is: never smaller for a larger key, and no difference overflows.
// It ignores the low half of a wide key, which the words of rank_keys may lack.
template <class Key>
HWY_INLINE auto half_value(Key key) {
  using Float = std::conditional_t<sizeof(Key) == 8, double, float>;
  if constexpr (sizeof(Key) == 8) key &= ~int64_t{0xffffffff};
  const std::make_unsigned_t<Key> bits = key, sign = std::numeric_limits<Key>::min();
  return std::bit_cast<Float>(key < 0 ? -bits | sign : bits) * Float{0.5};
}

// The bits of the nearest float are close to a logarithm.
template <class Key>
HWY_INLINE Key logarithm_of(Key key) {
  return FloatCodec<int32_t, 0x7f800000>::encode(std::bit_cast<int32_t>(static_cast<float>(key)));
}

template <class Key>
HWY_NOINLINE void bin_keys(const Key* HWY_RESTRICT keys, size_t count, const Binning<Key>& binning,
                           uint16_t* HWY_RESTRICT bins) {
  const auto [scale, low, shift, factor, value_factor, bin_count] = binning;
  // For a key that has changed since the bounds were found.
  const auto last = static_cast<uint32_t>(bin_count - 1);
  if (scale == Scale::value) {
    const auto origin = half_value(low), per_value = static_cast<decltype(origin)>(value_factor);
    for (size_t i = 0; i < count; ++i) {
      bins[i] = std::min<uint32_t>(static_cast<int32_t>((half_value(keys[i]) - origin) * per_value),
                                   last);
    }
  } else if (scale == Scale::logarithmic) {
    for (size_t i = 0; i < count; ++i) {
      bins[i] = std::min(
          static_cast<uint32_t>(distance_from(low, logarithm_of(keys[i])) >> shift) * factor >> 16,
          last);
    }
  } else {
    for (size_t i = 0; i < count; ++i) {
      bins[i] = std::min(static_cast<uint32_t>(distance_from(low, keys[i]) >> shift) * factor >> 16,
                         last);
    }
  }
}

constexpr int fine_bin_bits = 10;

// Calls use(i, position) for each key: its bin, or one beside that, with fine_bin_bits of fraction.
// Positions keep the keys' order. For at most max_sort_bins bins, so that floats can hold them.
template <class Key, class Use>
HWY_INLINE void each_fine_bin(const Key* HWY_RESTRICT keys, size_t count,
                              const Binning<Key>& binning, const Use& use) {
  const auto last = static_cast<uint32_t>((binning.bins << fine_bin_bits) - 1);
  const auto put = [&](size_t i, auto position) HWY_ATTR {
    use(i, std::min<uint32_t>(static_cast<int32_t>(position), last));
  };
  const Key low = binning.low;
  if (binning.scale == Scale::value) {
    const auto origin = half_value(low);
    const auto per_value = static_cast<decltype(origin)>(binning.value_factor);
    for (size_t i = 0; i < count; ++i) {
      put(i, (half_value(keys[i]) - origin) * per_value * (1 << fine_bin_bits));
    }
    return;
  }
  const int finer = std::min(binning.shift, 14);
  const int shift = binning.shift - finer;
  const float factor = static_cast<float>(binning.factor) / (1 << (16 + finer - fine_bin_bits));
  const auto position_of = [=](Key key) HWY_ATTR {
    return static_cast<float>(static_cast<int32_t>(distance_from(low, key) >> shift)) * factor;
  };
  if (binning.scale == Scale::logarithmic) {
    for (size_t i = 0; i < count; ++i) put(i, position_of(logarithm_of(keys[i])));
  } else {
    for (size_t i = 0; i < count; ++i) put(i, position_of(keys[i]));
  }
}

// With no bins if the scale cannot part these keys.
template <class Key>
HWY_INLINE Binning<Key> binning_on(Scale scale, Bounds<Key> bounds, size_t bins) {
  if (scale == Scale::value) {
    // Past infinity, keys no longer read as floats in their order.
    constexpr Key infinity = sizeof(Key) == 8 ? 0x7ff0000000000000 : 0x7f800000;
    if (bounds.low <= -infinity || bounds.high >= infinity) return {};
    const auto width = half_value(bounds.high) - half_value(bounds.low);
    if (!std::isnormal(width) || !std::isnormal((bins - 1) / width)) return {};
    return {scale, bounds.low, 0, 0, (bins - 1) / width, bins};
  }
  if (scale == Scale::logarithmic) bounds = {logarithm_of(bounds.low), logarithm_of(bounds.high)};
  const int shift = std::max<int>(std::bit_width(bounds.span()), 16) - 16;
  const auto top = static_cast<uint32_t>(bounds.span() >> shift);
  const uint32_t factor = top < bins ? 1 << 16 : static_cast<uint32_t>(bins << 16) / (top + 1);
  return {scale, bounds.low, shift, factor, 0, (top * factor >> 16) + size_t{1}};
}

// A scale's score is how many coarse bins the sample falls in. `may_refine` allows the logarithmic
// scale, whose bins near zero depend on a key's lowest bits.
template <class Key, bool may_refine>
HWY_NOINLINE Binning<Key> choose_binning(Bounds<Key> bounds, size_t bins, const Key* sample,
                                         size_t stride) {
  if (bins < 128 || bounds.span() < bins) return binning_on(Scale::linear, bounds, bins);
  Key keys[binning_sample_size];
  for (size_t i = 0; i < binning_sample_size; ++i) keys[i] = sample[i * stride];
  constexpr int good_score = 13;
  int best_score = -1;
  Binning<Key> best{};
  for (const Scale scale : {Scale::linear, Scale::value, Scale::logarithmic}) {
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
