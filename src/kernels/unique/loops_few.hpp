// Up to eight distinct keys, in a perfect hash table that stays in registers. Part of
// primitives_simd.cpp, included once for each target.

constexpr size_t most_few = FewKeys<int32_t>::most;
constexpr int few_slot_shift = 28;

// One multiplier in eight parts eight random keys.
constexpr auto few_multipliers = [] {
  std::array<uint32_t, 128> all{};
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<uint32_t>(mix_bits(i + 1)) | 1;
  return all;
}();

// One bit for each of up to 64 keys that equals `key`.
template <class Key>
HWY_INLINE uint64_t places_of(const Key* keys, size_t count, Key key) {
  const Tag<Key> d;
  uint64_t places = 0;
  size_t i = 0;
  for (; i + lanes<Key> <= count; i += lanes<Key>)
    places |= bits_of(d, Eq(LoadU(d, keys + i), Set(d, key))) << i;
  for (; i < count; ++i) places |= uint64_t{keys[i] == key} << i;
  return places;
}

template <class Key>
HWY_INLINE size_t slot_of(const FewKeys<Key>& few, Key key) {
  return folded(key) * few.multiplier >> few_slot_shift;
}

template <class Key>
bool find_slots(FewKeys<Key>& few) {
  const Tag<uint32_t> d;
  const auto one = Set(d, 1);
  for (size_t first = 0; first < few_multipliers.size(); first += lanes<uint32_t>) {
    const auto multipliers = LoadU(d, few_multipliers.data() + first);
    auto taken = Zero(d), total = Zero(d);
    for (size_t i = 0; i < few.size; ++i) {
      const auto hashes = Mul(multipliers, Set(d, folded(few.members[i])));
      const auto bit = Shl(one, hn::ShiftRight<few_slot_shift>(hashes));
      taken = Or(taken, bit);
      total = Add(total, bit);
    }
    const uint64_t perfect = bits_of(d, Eq(taken, total));
    if (perfect == 0) continue;
    few.multiplier = few_multipliers[first + std::countr_zero(perfect)];
    std::ranges::fill(few.member_in_slot, 0);
    for (size_t i = 0; i < few.size; ++i) {
      if (slot_of(few, few.members[i]) == 0) std::swap(few.members[0], few.members[i]);
      few.member_in_slot[slot_of(few, few.members[i])] = i;
    }
    return true;
  }
  return false;
}

template <class Key>
bool add_few(FewKeys<Key>& few, const Key* keys, size_t count) {
  for (size_t begin = 0; begin < count; begin += 64) {
    const size_t size = std::min<size_t>(64, count - begin);
    uint64_t unknown = ~uint64_t{0} >> (64 - size);
    for (size_t i = 0; unknown != 0; ++i) {
      if (i == most_few) return false;
      if (i == few.size) {
        const Key key = few.members[few.size++] = keys[begin + std::countr_zero(unknown)];
        few.bounds.include({key, key});
      }
      unknown &= ~places_of(keys + begin, size, few.members[i]);
    }
  }
  return find_slots(few);
}

#if HWY_TARGET != HWY_SCALAR

// Each member is counted in 4 bits of a word for a short round, and then in a byte for a long one.
constexpr size_t short_round = 8 * word_lanes;
constexpr size_t long_round = 16 * short_round;

// For at most a long round of keys, in whole short ones. The words of wide keys come from two
// vectors in turns, which needs no shuffle.
template <bool gives_ranks, bool gives_counts, class Key>
HWY_NOINLINE bool match_round(const FewKeys<Key>& few, const Key* keys, size_t count,
                              int64_t* ranks, int64_t* counts) {
  const Tag<uint32_t> d;
  const Tag<uint64_t> wide;
  const hn::Rebind<uint32_t, Tag<uint64_t>> half;
  const auto up = [&](Words words)
                      HWY_ATTR { return BitCast(d, hn::ShiftLeft<32>(BitCast(wide, words))); };
  const auto down = [&](Words words)
                        HWY_ATTR { return BitCast(d, hn::ShiftRight<32>(BitCast(wide, words))); };
  const EightWords lows([&](size_t i) { return static_cast<uint32_t>(few.members[i]); });
  const EightWords highs([&](size_t i) { return high_word(few.members[i]); });
  const EightWords member_ranks([&](size_t i) { return few.ranks[i]; });
  const Words low_factor = Set(d, few.multiplier), low_nibbles = Set(d, 0x0f0f0f0f);
  const Words high_factor = Set(d, few.multiplier * folding_multiplier);
  const Words slots = BitCast(d, LoadDup128(Tag<std::uint8_t>(), few.member_in_slot));
  // A word's upper bytes read the first slot, and so stay zero.
  const auto member_at = [&](Words hashes) HWY_ATTR {
    return TableLookupBytes(slots, hn::ShiftRight<few_slot_shift>(hashes));
  };
  Words differences = Zero(d), bytes[2] = {Zero(d), Zero(d)};
  for (size_t begin = 0; begin < count; begin += short_round) {
    Words nibbles = Zero(d);
#pragma GCC unroll 2
    for (size_t i = begin; i != begin + short_round; i += word_lanes) {
      const auto* const from = reinterpret_cast<const std::byte*>(keys + i);
      Words low = load_vector(d, from), members = low;
      if constexpr (sizeof(Key) == 8) {
        const Words second = load_vector(d, from + vector_bytes);
        const Words high = OddEven(second, down(low));
        low = OddEven(up(second), low);
        members = member_at(Add(Mul(low, low_factor), Mul(high, high_factor)));
        differences = Or(differences, Xor(high, highs.at(members)));
      } else {
        members = member_at(Mul(low, low_factor));
      }
      differences = Or(differences, Xor(low, lows.at(members)));
      if constexpr (gives_counts) nibbles = Add(nibbles, Shl(Set(d, 1), hn::ShiftLeft<2>(members)));
      if constexpr (gives_ranks) {
        const Words found = member_ranks.at(members);
        auto* const to = reinterpret_cast<std::byte*>(ranks + i);
        if constexpr (sizeof(Key) == 8) {
          store_vector(OddEven(Zero(d), found), to);
          store_vector(down(found), to + vector_bytes);
        } else {
          store_vector(PromoteTo(wide, LowerHalf(half, found)), to);
          store_vector(PromoteTo(wide, UpperHalf(half, found)), to + vector_bytes);
        }
      }
    }
    bytes[0] = Add(bytes[0], And(nibbles, low_nibbles));
    bytes[1] = Add(bytes[1], And(hn::ShiftRight<4>(nibbles), low_nibbles));
  }
  for (size_t i = 0; gives_counts && i < few.size; ++i) {
    const Words own = And(ShiftRightSame(bytes[i % 2], i / 2 * 8), Set(d, 0xff));
    counts[i] += GetLane(SumOfLanes(d, own));
  }
  return AllTrue(d, Eq(differences, Zero(d)));
}

#endif

template <class Key>
bool match_few(const FewKeys<Key>& few, const Key* keys, size_t count, int64_t* ranks,
               int64_t* counts) {
  if (!ranks && !counts && few.bounds.span() == few.size - 1)
    return all_within(keys, count, few.bounds);
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const auto match = ranks ? counts ? match_round<true, true, Key> : match_round<true, false, Key>
                     : counts ? match_round<false, true, Key>
                              : match_round<false, false, Key>;
  for (size_t size = 0; i + short_round <= count; i += size) {
    size = std::min(long_round, (count - i) / short_round * short_round);
    if (!match(few, keys + i, size, ranks ? ranks + i : nullptr, counts)) return false;
  }
#endif
  for (; i < count; ++i) {
    const size_t member = few.member_in_slot[slot_of(few, keys[i])];
    if (keys[i] != few.members[member]) return false;
    if (ranks) ranks[i] = few.ranks[member];
    if (counts) ++counts[member];
  }
  return true;
}
