// Counting repeats in a sample. Part of primitives_simd.cpp, included once for each target.

// Up to so many, comparing all pairs is quicker than sorting.
constexpr size_t most_paired_keys = 192;

// `prints` has room for whole vectors.
HWY_INLINE Repeats repeats_among_pairs(const int32_t* prints, size_t count) {
  const Tag<int32_t> d;
  Repeats repeats{};
  for (size_t first = 0; first < count; first += lanes<int32_t>) {
    const auto own = LoadU(d, prints + first);
    const auto place = Iota(d, first);
    auto earlier = Zero(d);
#pragma GCC unroll 4
    for (size_t i = 0; i < first; ++i)
      earlier = Sub(earlier, VecFromMask(d, Eq(own, Set(d, prints[i]))));
#pragma GCC unroll 16
    for (size_t i = 1; i < lanes<int32_t>; ++i) {
      const auto is_equal = Eq(own, Set(d, prints[first + i - 1]));
      earlier = Sub(earlier, VecFromMask(d, And(is_equal, Gt(Iota(d, 1), Set(d, i)))));
    }
    earlier = IfThenElseZero(Lt(place, Set(d, count)), earlier);
    for (size_t k = 0; k < repeats.size(); ++k)
      repeats[k] += std::popcount(bits_of(d, Gt(earlier, Set(d, k))));
  }
  return repeats;
}

// By 32-bit fingerprints, which spread evenly whatever the keys do.
template <class Key>
Repeats count_repeats(const Key* keys, size_t count) {
  const auto make_prints = [=](int32_t* HWY_RESTRICT prints) HWY_ATTR {
    for (size_t i = 0; i < count; ++i) prints[i] = folded(keys[i]) * golden_multiplier;
  };
  if (count <= most_paired_keys) {
    int32_t prints[most_paired_keys];
    StoreU(Zero(Tag<int32_t>()), Tag<int32_t>(),
           prints + (count - 1) / lanes<int32_t> * lanes<int32_t>);
    make_prints(prints);
    return repeats_among_pairs(prints, count);
  }
  Buffer space(2 * count * sizeof(int32_t) + sort_workspace_bytes(count));
  auto* const prints = static_cast<int32_t*>(space.data());
  int32_t* const sorted = prints + count;
  make_prints(prints);
  sort_keys(prints, count, sorted, sorted + count);
  Repeats repeats{};
  for (size_t gap = 1; gap <= repeats.size(); ++gap) {
    uint32_t equal = 0;
    for (size_t i = gap; i < count; ++i) equal += sorted[i] == sorted[i - gap];
    repeats[gap - 1] = equal;
  }
  return repeats;
}
