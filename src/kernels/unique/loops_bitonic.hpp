// Sorting a few thousand words by a bitonic network, which takes the same time whatever they are.
// Part of primitives_simd.cpp, included once for each target.
//
// A block is a square of words that fits the registers. Its order runs down each lane in turn, so
// that most exchanges are between whole vectors and need no shuffle.

// Up to so many words it is quicker than piles, and up to so many quicker than bins.
constexpr size_t most_for_network = lanes<int32_t> == 16 ? 4096 : lanes<int32_t> == 8 ? 512 : 0;
constexpr size_t most_crowded_for_network = lanes<int32_t> == 16 ? most_piled_keys : 0;

#if HWY_TARGET != HWY_SCALAR

using Row = hn::Vec<Tag<int32_t>>;
constexpr size_t square_side = lanes<int32_t>;
constexpr size_t square_size = square_side * square_side;

HWY_INLINE void order(Row& low, Row& high) {
  const Row lesser = Min(low, high);
#if HWY_TARGET == HWY_AVX3
  // Intel's cores have one port for wide minima and maxima, and two for this.
  high.raw = _mm512_ternarylogic_epi32(high.raw, low.raw, lesser.raw, 0x96);
#else
  high = Max(low, high);
#endif
  low = lesser;
}

// Sorts each lane, by Batcher's odd-even merge sort.
template <size_t height>
HWY_INLINE void sort_columns(Row (&rows)[height]) {
  static constexpr auto exchanges = [] {
    std::array<std::array<std::uint8_t, 2>, height == 16 ? 63 : height == 8 ? 19 : 5> pairs{};
    size_t count = 0;
    for (size_t merged = 1; merged < height; merged *= 2) {
      for (size_t gap = merged; gap > 0; gap /= 2) {
        for (size_t i = gap % merged; i + gap < height; ++i) {
          const bool is_lower = (i - gap % merged) % (2 * gap) < gap;
          if (!is_lower || i / (2 * merged) != (i + gap) / (2 * merged)) continue;
          pairs.at(count++) = {static_cast<std::uint8_t>(i), static_cast<std::uint8_t>(i + gap)};
        }
      }
    }
    return pairs;
  }();
#pragma GCC unroll 63
  for (const auto& [low, high] : exchanges) order(rows[low], rows[high]);
}

// Within each `group` lanes: the first halves of a and b go to a in turns, and the second to b.
template <int group>
HWY_INLINE void zip(Row& a, Row& b) {
  const Tag<int32_t> d;
  Row first;
#if HWY_TARGET == HWY_AVX3
  if constexpr (group != 4) {
    static constexpr auto sources = [] {
      std::array<int32_t, 32> lanes{};
      for (int i = 0; i < 32; ++i)
        lanes[i] = i % 2 * 16 + i % 16 / group * group + i % group / 2 + i / 16 * group / 2;
      return lanes;
    }();
    first.raw = _mm512_permutex2var_epi32(a.raw, LoadU(d, &sources[0]).raw, b.raw);
    b.raw = _mm512_permutex2var_epi32(a.raw, LoadU(d, &sources[16]).raw, b.raw);
    a = first;
    return;
  }
#endif
  if constexpr (group == 2) {
    first = OddEven(DupEven(b), a);
    b = OddEven(b, DupOdd(a));
  } else {
    first = InterleaveLower(d, a, b);
    b = InterleaveUpper(d, a, b);
  }
  a = first;
}

// In each vector, orders lanes that lie group / 2 apart, then half that, and so on. Each zip brings
// the next partners face to face, and a last one puts all back.
template <int group>
HWY_INLINE void order_lanes(Row (&pair)[2]) {
  if constexpr (group == 8 && square_side == 8) {
    exchange_pieces(pair);
    order(pair[0], pair[1]);
    order_lanes<4>(pair);
    exchange_pieces(pair);
  } else {
#pragma GCC unroll 4
    for (int apart = group / 2; apart > 0; apart /= 2) {
      zip<group>(pair[0], pair[1]);
      order(pair[0], pair[1]);
    }
    zip<group>(pair[0], pair[1]);
  }
}

// Sorts each `group` lanes, whose words rise and then fall, or do so from some other start.
template <int group>
HWY_INLINE void merge_lanes(Row (&rows)[square_side]) {
#pragma GCC unroll 8
  for (size_t i = 0; i < square_side; i += 2) {
    Row pair[2] = {rows[i], rows[i + 1]};
    order_lanes<group>(pair);
    rows[i] = pair[0];
    rows[i + 1] = pair[1];
  }
#pragma GCC unroll 4
  for (size_t gap = square_side / 2; gap > 0; gap /= 2) {
#pragma GCC unroll 16
    for (size_t i = 0; i < square_side; ++i) {
      if ((i & gap) == 0) order(rows[i], rows[i + gap]);
    }
  }
}

// Every second group of lanes is to fall, and so holds its words' complements while it is sorted.
template <int group = 1>
HWY_INLINE void sort_groups(Row (&rows)[square_side]) {
  static constexpr auto changes = [] {
    std::array<int32_t, square_side> lanes{};
    for (size_t i = 0; i < square_side; ++i) lanes[i] = -(!(i & group) != !(i & group / 2));
    return lanes;
  }();
#pragma GCC unroll 16
  for (Row& row : rows) row = Xor(row, LoadU(Tag<int32_t>(), changes.data()));
  if constexpr (group == 1) {
    sort_columns(rows);
  } else {
    merge_lanes<group>(rows);
  }
  if constexpr (group < square_side) sort_groups<2 * group>(rows);
}

template <bool is_bitonic>
HWY_NOINLINE void sort_square(const int32_t* from, int32_t* to) {
  const Tag<int32_t> d;
  Row rows[square_side];
#pragma GCC unroll 16
  for (size_t i = 0; i < square_side; ++i) rows[i] = LoadU(d, from + i * square_side);
  is_bitonic ? merge_lanes<square_side>(rows) : sort_groups(rows);
#pragma GCC unroll 16
  for (size_t i = 0; i < square_side; ++i) Store(rows[i], d, to + i * square_side);
}

// Orders each word of `low` with its mirror image in `high`, which ends reversed.
HWY_INLINE void order_mirrored(int32_t* low, int32_t* high) {
  const Tag<int32_t> d;
#pragma GCC unroll 8
  for (size_t i = 0; i < square_size / 2; i += square_side) {
    const size_t mirror = square_size - square_side - i;
    Row rows[] = {Load(d, low + i), Reverse(d, Load(d, high + mirror)), Load(d, low + mirror),
                  Reverse(d, Load(d, high + i))};
    order(rows[0], rows[1]);
    order(rows[2], rows[3]);
    Store(rows[0], d, low + i);
    Store(rows[1], d, high + i);
    Store(rows[2], d, low + mirror);
    Store(rows[3], d, high + mirror);
  }
}

// The steps of a merge between `count` squares that lie `gap` words apart.
template <size_t count>
HWY_INLINE void order_squares(int32_t* first, size_t gap) {
  const Tag<int32_t> d;
#pragma GCC unroll 4
  for (int32_t* at = first; at != first + square_size; at += square_side) {
    Row rows[count];
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) rows[i] = Load(d, at + i * gap);
#pragma GCC unroll 2
    for (size_t i = 2; i < count; ++i) order(rows[i - 2], rows[i]);
#pragma GCC unroll 2
    for (size_t i = 1; i < count; i += 2) order(rows[i - 1], rows[i]);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) Store(rows[i], d, at + i * gap);
  }
}

// Sorts `span` words that are bitonic. Only `size` are there; the others count as the greatest.
void merge_squares(int32_t* words, size_t span, size_t size) {
  if (span == square_size) return sort_square<true>(words, words);
  const size_t part = span / (span > 2 * square_size ? 4 : 2);
  for (size_t i = 0; i < part && i + part < size; i += square_size) {
    if (i + 3 * part < size) {
      order_squares<4>(words + i, part);
    } else if (i + 2 * part < size) {
      order_squares<3>(words + i, part);
    } else {
      order_squares<2>(words + i, part);
    }
  }
  for (size_t i = 0; i < size; i += part) merge_squares(words + i, part, std::min(part, size - i));
}

HWY_INLINE void line_up_square(const int32_t* square, int32_t* sorted) {
  using B = Block<int32_t>;
#pragma GCC unroll 4
  for (size_t first = 0; first < square_side; first += B::columns) {
    B turned;
    turned.load([=](int row) HWY_ATTR {
      return reinterpret_cast<const std::byte*>(square + row * square_side + first);
    });
#pragma GCC unroll 4
    for (size_t i = 0; i < B::columns; ++i)
      StoreU(turned.column[i], Tag<int32_t>(), sorted + (first + i) * square_side);
  }
}

// `sorted` may be `words`.
HWY_NOINLINE void sort_by_network(const int32_t* words, size_t count, int32_t* sorted,
                                  void* workspace) {
  auto* const squares = reinterpret_cast<int32_t*>(
      (reinterpret_cast<std::uintptr_t>(workspace) + 63) & ~std::uintptr_t{63});
  const size_t whole = count - count % square_size;
  const size_t size = whole < count ? whole + square_size : whole;
  HWY_ALIGN int32_t last[square_size];
  if (whole < count) {
    std::ranges::fill(last, std::numeric_limits<int32_t>::max());
    std::copy(words + whole, words + count, last);
  }
  for (size_t i = 0; i < size; i += square_size)
    sort_square<false>(i < whole ? words + i : last, squares + i);
  for (size_t run = square_size; run < size; run *= 2) {
    for (size_t middle = run; middle < size; middle += 2 * run) {
      const size_t upper = std::min(run, size - middle);
      for (size_t i = 0; i < upper; i += square_size)
        order_mirrored(squares + middle - i - square_size, squares + middle + i);
      merge_squares(squares + middle - run, run, run);
      merge_squares(squares + middle, run, upper);
    }
  }
  for (size_t i = 0; i < size; i += square_size)
    line_up_square(squares + i, i < whole ? sorted + i : last);
  std::copy_n(last, count - whole, sorted + whole);
}

#else

void sort_by_network(const int32_t* words, size_t count, int32_t* sorted, void*) {
  std::memmove(sorted, words, count * sizeof *words);
  std::sort(sorted, sorted + count);
}

#endif
