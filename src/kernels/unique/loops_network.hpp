// Sorting keys that spread evenly. Part of primitives_simd.cpp, included once for each target.
//
// Keys are dealt onto piles of 16 places that fill about half, which needs no count beforehand.
// Piles lie side by side, one to a lane, so one sorting network orders a vector's worth of them.

// One step of an insertion sort.
template <class Key>
HWY_INLINE void sink(Key* keys, size_t place) {
  const Key key = keys[place];
  for (; place > 0 && keys[place - 1] > key; --place) keys[place] = keys[place - 1];
  keys[place] = key;
}

#if HWY_TARGET != HWY_SCALAR

constexpr size_t pile_height = 16;

// Batcher's odd-even merge sort, of 63 exchanges.
constexpr auto pile_exchanges = [] {
  std::array<std::array<std::uint8_t, 2>, 63> pairs{};
  size_t count = 0;
  for (size_t merged = 1; merged < pile_height; merged *= 2) {
    for (size_t gap = merged; gap > 0; gap /= 2) {
      for (size_t i = gap % merged; i + gap < pile_height; ++i) {
        const bool is_lower = (i - gap % merged) % (2 * gap) < gap;
        if (!is_lower || i / (2 * merged) != (i + gap) / (2 * merged)) continue;
        pairs.at(count++) = {static_cast<std::uint8_t>(i), static_cast<std::uint8_t>(i + gap)};
      }
    }
  }
  return pairs;
}();

// `piles` holds pile_height vectors, and `heights` how many keys each lane has been dealt.
template <class Key>
HWY_INLINE void sort_piles(Key* piles, const uint32_t* heights) {
  const Tag<Key> d;
  const hn::Rebind<int32_t, Tag<Key>> narrow;
  const auto narrow_heights = LoadU(narrow, reinterpret_cast<const int32_t*>(heights));
  hn::Vec<Tag<Key>> height;
  if constexpr (sizeof(Key) == 4) {
    height = narrow_heights;
  } else {
    height = PromoteTo(d, narrow_heights);
  }
  hn::Vec<Tag<Key>> rows[pile_height];
#pragma GCC unroll 16
  for (size_t i = 0; i < pile_height; ++i) {
    rows[i] = IfThenElse(Gt(height, Set(d, i)), Load(d, piles + i * lanes<Key>),
                         Set(d, std::numeric_limits<Key>::max()));
  }
#pragma GCC unroll 63
  for (const auto& [low, high] : pile_exchanges) {
    const auto lesser = Min(rows[low], rows[high]);
    rows[high] = Max(rows[low], rows[high]);
    rows[low] = lesser;
  }
#pragma GCC unroll 16
  for (size_t i = 0; i < pile_height; ++i) Store(rows[i], d, piles + i * lanes<Key>);
}

// Writes each pile whole, so pile_height keys past the last are spoiled. Turns heights into the
// places after each pile's top.
template <class Key>
HWY_INLINE uint32_t line_up_piles(const Key* piles, uint32_t* heights, Key* sorted,
                                  uint32_t place) {
  using B = Block<Key>;
  constexpr size_t blocks = pile_height / B::rows;
#pragma GCC unroll 4
  for (size_t first = 0; first < lanes<Key>; first += B::columns) {
    B turned[blocks];
    uint32_t own[B::columns];
    std::memcpy(own, heights + first, sizeof own);
#pragma GCC unroll 8
    for (size_t k = 0; k < blocks; ++k) {
      turned[k].load([=](int row) HWY_ATTR {
        return reinterpret_cast<const std::byte*>(piles + (k * B::rows + row) * lanes<Key> + first);
      });
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < B::columns; ++i) {
#pragma GCC unroll 8
      for (size_t k = 0; k < blocks; ++k)
        StoreU(turned[k].column[i], Tag<Key>(), sorted + place + k * B::rows);
      heights[first + i] = place + pile_height;
      place += own[i];
    }
  }
  return place;
}

// For keys with about as many `bins`. False, soon and with `sorted` untouched, if they crowd.
// `sorted` needs sort_slack further keys of room.
template <class Key>
HWY_NOINLINE bool sort_by_networks(const Key* keys, size_t count, Key* sorted, const uint16_t* bins,
                                   size_t bin_count, void* workspace) {
  // Without an instruction for the lesser of two keys, the network costs more than it saves.
  constexpr bool pays = lanes<Key> >= 8;
  if (!pays || count < 128 || count > most_piled_keys || count > bin_count + bin_count / 8)
    return false;
  constexpr size_t side = lanes<Key>;
  const size_t piles = ((bin_count >> pile_shift) / side + 1) * side;
  Key* const places = reinterpret_cast<Key*>((reinterpret_cast<std::uintptr_t>(workspace) + 63) &
                                             ~std::uintptr_t{63});
  auto* const heights = reinterpret_cast<uint32_t*>(places + piles * pile_height);
  auto* const fallen = reinterpret_cast<uint16_t*>(heights + piles);
  const size_t most_fallen = count / 32 + 8;
  size_t fallen_count = 0;
  std::memset(heights, 0, piles * sizeof *heights);

  // In three passes, so that no height waits to learn where an earlier key was stored.
  for (size_t begin = 0; begin < count; begin += 256) {
    const size_t size = std::min<size_t>(256, count - begin);
    uint16_t pile_of[256];
    uint32_t height_of[256], place_of[256];
    for (size_t i = 0; i < size; ++i) pile_of[i] = bins[begin + i] >> pile_shift;
    in_batches(
        size, [&](size_t i) -> size_t { return pile_of[i]; },
        [&](size_t i, size_t pile) { height_of[i] = heights[pile]++; });
    uint32_t highest = 0;
    for (size_t i = 0; i < size; ++i) {
      highest = std::max(highest, height_of[i]);
      place_of[i] = pile_of[i] / uint32_t{side} * uint32_t{(pile_height - 1) * side} + pile_of[i] +
                    height_of[i] * uint32_t{side};
    }
    if (highest < pile_height) {
      in_batches(
          size, [&](size_t i) -> size_t { return place_of[i]; },
          [=](size_t i, size_t place) { places[place] = keys[begin + i]; });
      continue;
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < size; ++i) {
      if (HWY_LIKELY(height_of[i] < pile_height)) {
        places[place_of[i]] = keys[begin + i];
      } else if (fallen_count++ < most_fallen) {
        fallen[fallen_count - 1] = begin + i;
      }
    }
    if (fallen_count > most_fallen) return false;
  }

  uint32_t place = 0;
  for (size_t first = 0; first < piles; first += side) {
    sort_piles(places + first * pile_height, heights + first);
    place = line_up_piles(places + first * pile_height, heights + first, sorted, place);
  }
  // All take their places before any sinks, so that none sinks into a gap in the pile before.
  for (uint16_t& i : std::span(fallen, fallen_count)) {
    const uint32_t at = heights[bins[i] >> pile_shift]++;
    sorted[at] = keys[i];
    i = at;
  }
  for (const uint16_t at : std::span(fallen, fallen_count)) sink(sorted, at);
  return true;
}

#else

template <class Key>
bool sort_by_networks(const Key*, size_t, Key*, const uint16_t*, size_t, void*) {
  return false;
}

#endif
