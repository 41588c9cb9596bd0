// Loops that pass once over keys. Part of primitives_simd.cpp, included once for each target.

template <class Codec, class Key>
void encode_with(const std::byte* HWY_RESTRICT from, int64_t stride, size_t count,
                 Key* HWY_RESTRICT keys) {
  using Stored = typename Codec::Stored;
  if constexpr (std::is_same_v<Key, typename Codec::Key>) {
    // The compiler vectorises a loop whose stride it knows. Beside dense elements, columns of
    // narrow tables of integers are worth that.
    const auto encode_every = [&]<size_t step>() HWY_ATTR {
      if (stride != step * sizeof(Stored)) return false;
      for (size_t i = 0; i < count; ++i) {
        keys[i] = Codec::encode(load_stored<Stored>(from + i * step * sizeof(Stored)));
      }
      return true;
    };
    if (encode_every.template operator()<1>()) return;
    if constexpr (std::is_same_v<Codec, IntegerCodec<Key>>) {
      if (encode_every.template operator()<2>() || encode_every.template operator()<3>() ||
          encode_every.template operator()<4>())
        return;
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < static_cast<int64_t>(count); ++i) {
      keys[i] = Codec::encode(load_stored<Stored>(from + i * stride));
    }
  }
}

template <class Key>
void encode_keys(DType dtype, const std::byte* from, int64_t stride, size_t count, Key* keys) {
  with_codec(dtype, []<class Codec>(Codec) { return &encode_with<Codec, Key>; })(from, stride,
                                                                                 count, keys);
}

template <class Codec, class Key>
void decode_with(const Key* keys, size_t count, std::byte* to) {
  if constexpr (std::is_same_v<Key, typename Codec::Key>) {
    auto* const values = reinterpret_cast<typename Codec::Stored*>(to);
    for (size_t i = 0; i < count; ++i) values[i] = Codec::decode(keys[i]);
  }
}

template <class Key>
void decode_keys(DType dtype, const Key* keys, size_t count, std::byte* to) {
  with_codec(dtype, []<class Codec>(Codec) { return &decode_with<Codec, Key>; })(keys, count, to);
}

template <class Key>
HWY_NOINLINE Bounds<Key> bounds_of(const Key* keys, size_t count) {
  const Tag<Key> d;
  constexpr size_t step = 4 * lanes<Key>;
  Bounds<Key> bounds;
  if (count < step) {
    for (size_t i = 0; i < count; ++i) bounds.include({keys[i], keys[i]});
    return bounds;
  }
  auto low = Set(d, bounds.low), high = Set(d, bounds.high);
  for (size_t i = 0; i < count; i += step) {
    const Key* const at = keys + std::min(i, count - step);
    const auto a = LoadU(d, at), b = LoadU(d, at + lanes<Key>);
    const auto c = LoadU(d, at + 2 * lanes<Key>), e = LoadU(d, at + 3 * lanes<Key>);
    low = Min(low, Min(Min(a, b), Min(c, e)));
    high = Max(high, Max(Max(a, b), Max(c, e)));
  }
  return {GetLane(MinOfLanes(d, low)), GetLane(MaxOfLanes(d, high))};
}

template <class Key>
HWY_INLINE bool all_within(const Key* keys, size_t count, Bounds<Key> bounds) {
  using Distance = std::make_unsigned_t<Key>;
  const auto span = static_cast<Distance>(bounds.span());
  Distance worst = 0;
  // Wide lanes have no quick maximum. Since the span is small, a key outside sets a top bit.
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) {
    const Distance distance = distance_from(bounds.low, keys[i]);
    worst = sizeof(Key) == 4 ? std::max(worst, distance) : worst | (distance | (span - distance));
  }
  return sizeof(Key) == 4 ? worst <= span : static_cast<Key>(worst) >= 0;
}

template <class Key>
size_t find_key(const Key* keys, size_t count, Key key) {
  const Tag<Key> d;
  size_t i = 0;
  while (i + lanes<Key> <= count && AllFalse(d, Eq(LoadU(d, keys + i), Set(d, key)))) {
    i += lanes<Key>;
  }
  while (i < count && keys[i] != key) ++i;
  return i;
}

// Whether each of the next `run_of_vectors` vectors' keys exceeds the one before it.
constexpr size_t run_of_vectors = 4;
template <class Key>
HWY_INLINE bool all_rise(const Key* keys) {
  const Tag<Key> d;
  auto rises = Gt(LoadU(d, keys), LoadU(d, keys - 1));
#pragma GCC unroll 4
  for (size_t i = lanes<Key>; i < run_of_vectors * lanes<Key>; i += lanes<Key>) {
    rises = And(rises, Gt(LoadU(d, keys + i), LoadU(d, keys + i - 1)));
  }
  return AllTrue(d, rises);
}

// The first place from `i` (at least 1) whose key is below the one before, or `count`.
template <class Key>
HWY_INLINE size_t find_descent(const Key* keys, size_t i, size_t count) {
  const Tag<Key> d;
  constexpr size_t run = run_of_vectors * lanes<Key>;
  while (i + run <= count && all_rise(keys + i)) i += run;
  for (; i + lanes<Key> <= count; i += lanes<Key>) {
    const uint64_t descents = bits_of(d, Lt(LoadU(d, keys + i), LoadU(d, keys + i - 1)));
    if (descents) return i + std::countr_zero(descents);
  }
  while (i < count && keys[i] >= keys[i - 1]) ++i;
  return std::min(i, count);
}

template <class Key>
int64_t count_rises(const Key* keys, size_t count) {
  constexpr size_t run = run_of_vectors * lanes<Key>;
  size_t i = 1;
  while (i + run <= count && all_rise(keys + i)) i += run;
  Key rises = i - 1, descents = 0;
  for (; i < count; ++i) {
    rises += keys[i] > keys[i - 1];
    descents += keys[i] < keys[i - 1];
  }
  return descents ? -1 : rises;
}

template <class Key>
size_t copy_changes(const Key* keys, size_t count, Key* to) {
  const Tag<Key> d;
  constexpr size_t run = run_of_vectors * lanes<Key>;
  size_t i = 1, size = 0;
  const auto copy_up_to = [&](size_t end) HWY_ATTR {
    for (; i < end; ++i) {
      to[size] = keys[i];
      size += keys[i] != keys[i - 1];
    }
  };
  // Stores that are not aligned take twice as long.
  copy_up_to(
      std::min(count, 1 + -reinterpret_cast<std::uintptr_t>(to) % vector_bytes / sizeof(Key)));
  for (; i + run <= count && all_rise(keys + i); i += run, size += run) {
#pragma GCC unroll 4
    for (size_t j = 0; j < run; j += lanes<Key>) StoreU(LoadU(d, keys + i + j), d, to + size + j);
  }
  for (; i + run <= count; i += run) {
    // All loads come first, as they would wait for the stores' addresses.
    hn::Vec<Tag<Key>> next[run_of_vectors];
    uint64_t changes[run_of_vectors], any = 0;
#pragma GCC unroll 4
    for (size_t k = 0; k < run_of_vectors; ++k) {
      next[k] = LoadU(d, keys + i + k * lanes<Key>);
      changes[k] = bits_of(d, Ne(next[k], LoadU(d, keys + i + k * lanes<Key> - 1)));
      any |= changes[k];
    }
    if (any == 0) continue;
#pragma GCC unroll 4
    for (size_t k = 0; k < run_of_vectors; ++k)
      size += store_chosen(next[k], changes[k], to + size);
  }
  copy_up_to(count);
  return size;
}

template <class Key, class Word>
void pack_keys(const Key* HWY_RESTRICT keys, size_t count, Key low, int dropped, int bits,
               Word flip, Word* HWY_RESTRICT packed) {
  const int shift = bits % (8 * sizeof(Word));  // a field that fills the word finds zeros
  for (size_t i = 0; i < count; ++i) {
    packed[i] =
        (packed[i] << shift | static_cast<Word>(distance_from(low, keys[i]) >> dropped)) ^ flip;
  }
}

size_t find_difference(const std::byte* a, const std::byte* b, size_t count) {
  const Tag<std::uint8_t> d;
  constexpr size_t step = lanes<std::uint8_t>;
  const auto* const left = reinterpret_cast<const std::uint8_t*>(a);
  const auto* const right = reinterpret_cast<const std::uint8_t*>(b);
  size_t i = 0;
  while (i + step <= count && AllTrue(d, Eq(LoadU(d, left + i), LoadU(d, right + i)))) i += step;
  while (i + 8 <= count && load_stored<uint64_t>(a + i) == load_stored<uint64_t>(b + i)) i += 8;
  while (i < count && a[i] == b[i]) ++i;
  return i;
}
