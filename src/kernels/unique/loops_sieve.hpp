// Sifting out repeats. Part of primitives_simd.cpp, included once for each target.

// A batch is first looked up without changing the table, which leaves a mask of the few misses.
constexpr size_t sieve_batch = 64;

// A bucket is rows of 16 bytes. Wide keys take two, the first for ways 0 and 2. A last row may hold
// the complements of the places, so that each is negative.
template <class Key, bool has_places>
class Buckets {
 public:
  explicit Buckets(const Sieve<Key>& sieve)
      : first_(sieve.buckets), shift_(32 - sieve.bucket_bits) {}

  // In bytes.
  HWY_INLINE uint32_t offset_of(Key key) const {
    return (folded(key) * golden_multiplier >> shift_) * bytes;
  }

  // Each way gets the key at place 0.
  HWY_INLINE void fill(Key key) const {
    Key bucket[bytes / sizeof(Key)];
    std::fill(std::fill_n(bucket, ways, key), std::end(bucket), ~Key{0});
    std::byte* const end = first_ + (bytes << (32 - shift_));
#pragma GCC unroll 4
    for (std::byte* to = first_; to != end; to += bytes) std::memcpy(to, bucket, bytes);
  }

  // Any way that holds the key, or `ways`.
  HWY_INLINE size_t way_of(uint32_t offset, Key key) const {
    const hn::CappedTag<Key, 16 / sizeof(Key)> d;
    const auto* const keys = reinterpret_cast<const Key*>(first_ + offset);
    uint32_t found = 1 << ways;
    for (size_t i = 0; i < ways; i += MaxLanes(d))
      found |= bits_of(d, Eq(Load(d, keys + i), Set(d, key))) << i;
    const size_t first = std::countr_zero(found);
    return is_wide && first < ways ? first / 2 + first % 2 * 2 : first;
  }

  HWY_INLINE uint32_t place_in(uint32_t offset, size_t way) const {
    return ~load_stored<uint32_t>(first_ + offset + key_bytes + 4 * way);
  }

  HWY_INLINE void push(uint32_t offset, Key key, uint32_t place) const {
    std::byte* const bucket = first_ + offset;
    if constexpr (is_wide) {
      std::byte first_row[16];
      std::memcpy(first_row, bucket, 16);
      shift_in(key, bucket + 16, bucket);
      std::memcpy(bucket + 16, first_row, 16);
    } else {
      shift_in(key, bucket, bucket);
    }
    if constexpr (has_places) shift_in(~place, bucket + key_bytes, bucket + key_bytes);
  }

#if HWY_TARGET != HWY_SCALAR
  // Returns a bit for each key of a batch that is missing, and gives the others their places.
  HWY_INLINE uint64_t look_up(const Key* keys, uint32_t* offsets, uint32_t* places) const {
    for (size_t i = 0; i < sieve_batch; i += word_lanes) {
      const Words buckets = ShiftRightSame(hashes_of(keys + i), shift_);
      const Words of_keys = hn::ShiftLeft<std::countr_zero(key_bytes)>(buckets);
      StoreU(has_places ? Add(of_keys, hn::ShiftLeft<4>(buckets)) : of_keys, Tag<uint32_t>(),
             offsets + i);
    }
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    if constexpr (is_wide && !has_places) return ~match_whole_buckets(keys, offsets);
#endif
    const Tag<int32_t> d;
    const Tag<int64_t> pairs;
    uint64_t hits = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < sieve_batch; i += word_lanes) {
      const auto first = BitCast(pairs, match_pairs<0>(keys + i, offsets + i));
      const auto last = BitCast(pairs, match_pairs<2>(keys + i, offsets + i));
      const auto found = Min(BitCast(d, InterleaveLower(pairs, first, last)),
                             BitCast(d, InterleaveUpper(pairs, first, last)));
      hits |= bits_of(d, Lt(found, Zero(d))) << i;
      if constexpr (has_places) store_vector(Not(found), reinterpret_cast<std::byte*>(places + i));
    }
    return ~hits;
  }
#endif

 private:
  static constexpr bool is_wide = sizeof(Key) == 8;
  static constexpr size_t ways = Sieve<Key>::ways;
  static constexpr size_t key_bytes = ways * sizeof(Key);
  static constexpr size_t bytes = Sieve<Key>::bucket_bytes(has_places);

#if HWY_TARGET != HWY_SCALAR
  using Matches = hn::Vec<Tag<int32_t>>;

  // Each 16 bytes serve four keys, and here the one in `lane`: a word is negative if its way holds
  // that key, and else zero.
  template <int lane>
  HWY_INLINE Matches match(const Key* keys, const uint32_t* offsets) const {
    const Tag<Key> d;
    constexpr int in_row = 16 / sizeof(Key);
    const auto key_at = [&](int piece) HWY_ATTR {
      return reinterpret_cast<const std::byte*>(keys + 4 * piece + lane / in_row * in_row);
    };
    const auto wanted =
        hn::Broadcast<lane % in_row>(is_wide ? load_pieces(d, key_at) : LoadU(d, keys));
    const auto row = [&](size_t skipped) HWY_ATTR {
      return load_pieces(
          d, [&](int piece) HWY_ATTR { return first_ + offsets[4 * piece + lane] + skipped; });
    };
    const auto compare = [&](size_t skipped) HWY_ATTR {
      return BitCast(Tag<int32_t>(), VecFromMask(d, Eq(row(skipped), wanted)));
    };
    const Matches equal = is_wide ? OddEven(compare(16), compare(0)) : compare(0);
    return has_places ? And(equal, BitCast(Tag<int32_t>(), row(key_bytes))) : equal;
  }

  // Two words for the key in `lane`, in turns with two for the next.
  template <int lane>
  HWY_INLINE Matches match_pairs(const Key* keys, const uint32_t* offsets) const {
    const Tag<int32_t> d;
    const Matches a = match<lane>(keys, offsets), b = match<lane + 1>(keys, offsets);
    return Min(InterleaveLower(d, a, b), InterleaveUpper(d, a, b));
  }
#endif

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  // Both rows of wide keys fit one vector. Returns a bit for each key of a batch that is held.
  HWY_INLINE uint64_t match_whole_buckets(const Key* keys, const uint32_t* offsets) const {
    const hn::FixedTag<int64_t, 4> pairs;
    const hn::FixedTag<int32_t, 8> d;
    const auto match_two = [&](size_t i) HWY_ATTR {
      const auto compare = [&](size_t k) HWY_ATTR {
        const auto bucket = load_vector(pairs, first_ + offsets[k]);
        return BitCast(d, VecFromMask(pairs, Eq(bucket, Set(pairs, keys[k]))));
      };
      return BitCast(pairs, OddEven(compare(i + 1), compare(i)));
    };
    const auto match_four = [&](size_t i) HWY_ATTR {
      const auto a = match_two(i), b = match_two(i + 2);
      return BitCast(d, Or(InterleaveLower(pairs, a, b), InterleaveUpper(pairs, a, b)));
    };
    uint64_t hits = 0;
#pragma GCC unroll 1
    for (size_t i = 0; i < sieve_batch; i += 8) {
      const auto a = match_four(i), b = match_four(i + 4);
      hits |= bits_of(d, MaskFromVec(Or(ConcatUpperLower(d, b, a), ConcatLowerUpper(d, b, a))))
              << i;
    }
    return hits;
  }
#endif

  // Makes a row of `newest` and all but the last of another.
  template <class T>
  static HWY_INLINE void shift_in(T newest, const std::byte* row, std::byte* to) {
#if HWY_TARGET != HWY_SCALAR
    const hn::FixedTag<T, 16 / sizeof(T)> d;
    store_vector(hn::CombineShiftRightBytes<16 - sizeof(T)>(d, load_vector(d, row), Set(d, newest)),
                 to);
#else
    std::memmove(to + sizeof(T), row, 16 - sizeof(T));
    std::memcpy(to, &newest, sizeof(T));
#endif
  }

  std::byte* first_;
  int shift_;
};

template <class Key, bool has_places>
void fill_buckets(const Sieve<Key>& sieve) {
  const Buckets<Key, has_places> buckets(sieve);
  buckets.fill(sieve.kept[0]);
  const size_t held = std::min(sieve.size - 1, sieve.ways << sieve.bucket_bits);
  for (size_t place = sieve.size - held; place < sieve.size; ++place)
    buckets.push(buckets.offset_of(sieve.kept[place]), sieve.kept[place], place);
}

template <class Key>
void fill_sieve(const Sieve<Key>& sieve) {
  sieve.origins ? fill_buckets<Key, true>(sieve) : fill_buckets<Key, false>(sieve);
}

template <class Key, bool has_places>
HWY_NOINLINE void sift_batches(Sieve<Key>& sieve, const Key* keys, size_t count, uint32_t* places) {
  const Buckets<Key, has_places> buckets(sieve);
  Key* const kept = sieve.kept;
  uint32_t* const origins = sieve.origins;
  const size_t seen = sieve.seen;
  size_t size = sieve.size;
  for (size_t begin = 0; begin < count; begin += sieve_batch) {
    const Key* const next = keys + begin;
    uint32_t* const found = has_places ? places + begin : nullptr;
    uint32_t offsets[sieve_batch];
    const auto keep = [&](size_t i) HWY_ATTR {
      const Key key = next[i];
      buckets.push(offsets[i], key, size);
      if constexpr (has_places) {
        found[i] = size;
        origins[size] = seen + begin + i;
      }
      kept[size++] = key;
    };
    const auto find_or_keep = [&](size_t i) HWY_ATTR {
      const size_t way = buckets.way_of(offsets[i], next[i]);
      if (way == sieve.ways) return keep(i);
      if constexpr (has_places) found[i] = buckets.place_in(offsets[i], way);
    };
#if HWY_TARGET != HWY_SCALAR
    if (count - begin >= sieve_batch) {
      uint64_t misses = buckets.look_up(next, offsets, found);
      // Where misses abound, many repeat within the batch.
      if (std::popcount(misses) > 24) {
        for (; misses; misses &= misses - 1) find_or_keep(std::countr_zero(misses));
      }
      for (; misses; misses &= misses - 1) keep(std::countr_zero(misses));
      continue;
    }
#endif
    for (size_t i = 0; i < std::min(sieve_batch, count - begin); ++i) {
      offsets[i] = buckets.offset_of(next[i]);
      find_or_keep(i);
    }
  }
  sieve.size = size;
  sieve.seen += count;
}

template <class Key>
void sift_keys(Sieve<Key>& sieve, const Key* keys, size_t count, uint32_t* places) {
  sieve.origins ? sift_batches<Key, true>(sieve, keys, count, places)
                : sift_batches<Key, false>(sieve, keys, count, places);
}
