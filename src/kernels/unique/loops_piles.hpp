// Sorting keys that spread evenly. Part of primitives_simd.cpp, included once for each target.
//
// Keys are dealt onto piles of 16 places that fill a little over half, which needs no count
// beforehand. Piles lie side by side, one to a lane, so one sorting network orders a vector's worth
// of them. They hold 32-bit words: narrow keys themselves, or each key's position in its pile and
// its place.

constexpr int piled_place_bits = std::bit_width(most_piled_keys - 1);

constexpr size_t place_in_piled(int32_t word) {
  return word & ((1 << piled_place_bits) - 1);
}

// A key's position has these bits below those that name its bin.
constexpr int fine_bin_bits = 10;

#if HWY_TARGET != HWY_SCALAR

constexpr int position_bits = fine_bin_bits + pile_shift;
constexpr size_t pile_block = most_marked;

// Row r of all piles comes before row r + 1. Places are cut to a few bits, so a pile that is far
// too high wraps round within the workspace, and no key needs a test.
class Piles {
 public:
  Piles(size_t bins, void* workspace)
      : count_((bins >> pile_shift) / side * side + side),
        stride_(pile_row_length(bins)),
        heights_(reinterpret_cast<int32_t*>((reinterpret_cast<std::uintptr_t>(workspace) + 63) &
                                            ~std::uintptr_t{63})),
        cursors_(heights_ + stride_),
        places_(heights_ + 2 * stride_) {
    for (size_t pile = 0; pile < count_; ++pile) cursors_[pile] = pile;
  }

  // Apart from its caller, as it needs every register.
  HWY_NOINLINE void add(const uint32_t* piles, const int32_t* words, size_t size) const {
    const auto put = [words, places = places_](size_t i, uint32_t place) {
      scatter(places + place % most_pile_places, words[i]);
    };
    deal(piles, size, reinterpret_cast<uint32_t*>(cursors_), put, static_cast<uint32_t>(stride_));
  }

  // After a part of the words: whether a pile is full, or far more pairs share one than by chance.
  HWY_INLINE bool will_crowd(size_t dealt) const {
    int32_t pairs = 0, highest = 0;
    each_height([&](size_t, int32_t height) HWY_ATTR {
      pairs += height * (height - 1);
      highest = std::max(highest, height);
    });
    if (highest >= static_cast<int32_t>(pile_height)) return true;
    const float by_chance = static_cast<float>(dealt * dealt) / count_;
    return pairs > 1.5F * by_chance + 2.5F * std::sqrt(2 * by_chance);
  }

  // Whether none has wrapped round, and at most `most_fallen` words lie above their piles' tops.
  HWY_INLINE bool hold(int32_t most_fallen) const {
    int32_t highest = 0, fallen = 0;
    each_height([&, heights = heights_](size_t pile, int32_t height) HWY_ATTR {
      heights[pile] = height;
      highest = std::max(highest, height);
      fallen += std::max<int32_t>(height - pile_height, 0);
    });
    return highest * stride_ <= most_pile_places && fallen <= most_fallen;
  }

  // After `hold`. Writes each pile whole, so pile_height words past the last are spoiled.
  HWY_INLINE void sort_into(int32_t* sorted) const {
    const Tag<int32_t> d;
    for (size_t first = 0; first < count_; first += side) {
      HWY_ALIGN int32_t rows[pile_height * side];
      sort_side_by_side(first, rows);
      int32_t* const start = sorted;
      sorted = line_up(rows, heights_ + first, sorted);
      if (HWY_UNLIKELY(!AllFalse(d, Gt(Load(d, heights_ + first), Set(d, pile_height))))) {
        add_fallen(first, start);
      }
    }
  }

 private:
  static constexpr size_t side = lanes<int32_t>;

  template <class Use>
  HWY_INLINE void each_height(const Use& use) const {
    const int32_t* HWY_RESTRICT const cursors = cursors_;
    // The half keeps a product that rounds down from giving the row below.
    const float per_row = 1.0F / stride_;
    for (size_t pile = 0, end = count_; pile < end; ++pile)
      use(pile, static_cast<int32_t>((cursors[pile] + 0.5F) * per_row));
  }

  HWY_INLINE void sort_side_by_side(size_t first, int32_t* sorted_rows) const {
    const Tag<int32_t> d;
    const auto height = Load(d, heights_ + first);
    Row rows[pile_height];
#pragma GCC unroll 16
    for (size_t i = 0; i < pile_height; ++i) {
      rows[i] = IfThenElse(Gt(height, Set(d, i)), Load(d, places_ + i * stride_ + first),
                           Set(d, std::numeric_limits<int32_t>::max()));
    }
    sort_columns(rows);
#pragma GCC unroll 16
    for (size_t i = 0; i < pile_height; ++i) Store(rows[i], d, sorted_rows + i * side);
  }

  // Returns the end of the last pile.
  static HWY_INLINE int32_t* line_up(const int32_t* rows, const int32_t* heights, int32_t* sorted) {
    using B = Block<int32_t>;
    constexpr size_t blocks = pile_height / B::rows;
    int32_t own[side];
    std::memcpy(own, heights, sizeof own);
#pragma GCC unroll 4
    for (size_t first = 0; first < side; first += B::columns) {
      B turned[blocks];
#pragma GCC unroll 8
      for (size_t k = 0; k < blocks; ++k) {
        turned[k].load([=](int row) HWY_ATTR {
          return reinterpret_cast<const std::byte*>(rows + (k * B::rows + row) * side + first);
        });
      }
#pragma GCC unroll 4
      for (size_t i = 0; i < B::columns; ++i) {
#pragma GCC unroll 8
        for (size_t k = 0; k < blocks; ++k)
          StoreU(turned[k].column[i], Tag<int32_t>(), sorted + k * B::rows);
        sorted += own[first + i];
      }
    }
    return sorted;
  }

  HWY_NOINLINE void add_fallen(size_t first, int32_t* sorted) const {
    for (size_t pile = first; pile < first + side; sorted += heights_[pile++]) {
      for (int32_t row = pile_height; row < heights_[pile]; ++row) {
        sorted[row] = places_[row * stride_ + pile];
        sink(sorted, row);
      }
    }
  }

  size_t count_;
  size_t stride_;
  int32_t* heights_;
  int32_t* cursors_;
  int32_t* places_;
};

// Whether keys lean to the middle or to the ends, as under a bell curve, which shows before any is
// dealt. Spread evenly, they lie a quarter of the way from the middle on average; a block's mean
// varies by 0.01.
HWY_INLINE bool is_lopsided(const uint32_t* pile_of, size_t count, int32_t piles) {
  int32_t total = 0;
  for (size_t i = 0; i < count; ++i)
    total += std::abs(2 * static_cast<int32_t>(pile_of[i]) + 1 - piles);
  const float off = total / (2.0F * piles * count) - 0.25F;
  return std::abs(off) > 0.08F;
}

// Sorts narrow keys, or with `gives_places` makes words whose place_in_piled lists the keys nearly
// in order: those at one position stay as they came. False, with `sorted` untouched, if the keys
// crowd. `sorted` needs sort_slack further words of room.
template <bool gives_places, class Key>
HWY_NOINLINE bool sort_by_piles(const Key* keys, size_t count, Binning<Key> binning,
                                int32_t* sorted, void* workspace) {
  if (count < fewest_piled_keys || count > most_piled_keys || count > binning.bins * 9 / 8)
    return false;
  // Nine keys to a pile leave fewer places idle than eight, and still few fall.
  binning = binning.with_at_most(count - count / 9);
  const Piles piles(binning.bins, workspace);
  size_t next_look = std::min(count / 32 * 8, std::max<size_t>(count / 2048, 1) * pile_block);
  for (size_t begin = 0, size = 0; begin < count; begin += size) {
    if (begin == next_look) {
      if (piles.will_crowd(begin)) return false;
      next_look = 8 * begin < count ? 3 * begin : count;
    }
    size = std::min(pile_block, next_look - begin);
    // The next partition lies there, and its first pass would do nothing but wait.
    prefetch_later(keys, count + begin, size);
    uint32_t pile_of[pile_block];
    int32_t words[gives_places ? pile_block : 1];
    uint32_t place = begin;
    each_position<fine_bin_bits, false>(
        keys + begin, size, binning, [&](size_t i, uint32_t position) HWY_ATTR {
          pile_of[i] = position >> position_bits;
          if constexpr (gives_places)
            words[i] = position % (1 << position_bits) << piled_place_bits | place++;
        });
    if (begin == 0 && size == pile_block && is_lopsided(pile_of, size, binning.bins >> pile_shift))
      return false;
    piles.add(pile_of, gives_places ? words : reinterpret_cast<const int32_t*>(keys + begin), size);
  }
  if (!piles.hold(count / 10 + 8)) return false;
  piles.sort_into(sorted);
  return true;
}

#else

template <bool gives_places, class Key>
bool sort_by_piles(const Key*, size_t, const Binning<Key>&, int32_t*, void*) {
  return false;
}

#endif
