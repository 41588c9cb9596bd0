// Finishing keys that are nearly in order. Part of primitives_simd.cpp, included once for each
// target. Where `riders` is not null, it holds a word for each key, which moves with it.

// The farthest that a key should lie from home.
constexpr uint32_t crowded_bin = 24;

// One step of an insertion sort. Returns how far the key moved.
template <class Key>
HWY_INLINE size_t sink(Key* keys, size_t place, int32_t* riders = nullptr) {
  const Key key = keys[place];
  size_t home = place;
  for (; home > 0 && keys[home - 1] > key; --home) {
    keys[home] = keys[home - 1];
    if (riders) std::swap(riders[home - 1], riders[home]);
  }
  keys[home] = key;
  return place - home;
}

#if HWY_TARGET != HWY_SCALAR
// Orders each pair of neighbours from `first` on. Returns twice the exchanges.
template <class Key>
HWY_INLINE size_t exchange_pairs(Key* keys, size_t first, size_t count, int32_t* riders) {
  const Tag<Key> d;
  const hn::Rebind<int32_t, Tag<Key>> narrow;
  auto kept = Zero(d);
  const size_t whole = count - count % lanes<Key>;
#pragma GCC unroll 2
  for (size_t i = first; i < first + whole; i += lanes<Key>) {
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
    const auto stayed = VecFromMask(d, Eq(ordered, own));
    kept = Sub(kept, stayed);
    StoreU(ordered, d, keys + i);
    if (!riders) continue;
    const auto words = LoadU(narrow, riders + i);
    const Tag<int32_t> halves;
    auto stays = words;
    if constexpr (sizeof(Key) == 4) {
      stays = stayed;
    } else {
      stays =
          LowerHalf(narrow, ConcatEven(halves, BitCast(halves, stayed), BitCast(halves, stayed)));
    }
    StoreU(IfThenElse(MaskFromVec(stays), words, Reverse2(narrow, words)), narrow, riders + i);
  }
  return whole - GetLane(SumOfLanes(d, kept));
}
#endif

// Brings most keys home, without a branch on any.
template <class Key>
HWY_INLINE void exchange_neighbours([[maybe_unused]] Key* keys, [[maybe_unused]] size_t count,
                                    [[maybe_unused]] int32_t* riders) {
#if HWY_TARGET != HWY_SCALAR
  constexpr size_t piece = 512;
  for (size_t begin = 0; begin + 32 <= count; begin += piece) {
    const size_t size = std::min(piece, count - begin - 1);
    for (size_t round = 0; round < crowded_bin; round += 2) {
      exchange_pairs(keys, begin, size, riders);
      if (exchange_pairs(keys, begin + 1, size, riders) <= size / 16) break;
    }
  }
#endif
}

// Sorts keys that each lie within `crowded_bin` places of home.
template <class Key>
void settle(Key* keys, size_t count) {
  exchange_neighbours(keys, count, nullptr);
  for (size_t i = 1; (i = find_descent(keys, i, count)) < count; ++i) sink(keys, i);
}

// Sorts stably. False if the keys lie too far from home.
template <class Key>
HWY_INLINE bool try_to_settle(Key* keys, size_t count, int32_t* riders) {
  const auto sink_strays = [&](size_t spare_moves, size_t keys_to_a_move) HWY_ATTR {
    for (size_t i = 1, moves = 0; (i = find_descent(keys, i, count)) < count; ++i) {
      moves += sink(keys, i, riders);
      if (moves > spare_moves + i / keys_to_a_move) return false;
    }
    return true;
  };
  if (sink_strays(8, 32)) return true;
  exchange_neighbours(keys, count, riders);
  return sink_strays(count / 16, 1);
}
