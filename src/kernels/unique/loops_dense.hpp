// Keys from a narrow range. Part of primitives_simd.cpp, included once for each target.

template <class Key>
bool all_marked(const Key* keys, size_t count, const ShortMap& map) {
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  const Tag<uint32_t> d;
  const EightWords words([&](size_t word) { return map[word]; });
  Words marked = Set(d, 1);
#pragma GCC unroll 2
  for (; i + word_lanes <= count; i += word_lanes) {
    const auto* const from = reinterpret_cast<const std::byte*>(keys + i);
    Words low = load_vector(d, from);
    if constexpr (sizeof(Key) == 8)
      low = OddEven(Shuffle2301(load_vector(d, from + vector_bytes)), low);
    const Words word = words.at(And(hn::ShiftRight<5>(low), Set(d, 7)));
    marked = And(marked, Shr(word, And(low, Set(d, 31))));
  }
  if (!AllTrue(d, Eq(marked, Set(d, 1)))) return false;
#endif
  while (i < count && (map[keys[i] >> 5 & 7] >> (keys[i] & 31) & 1) != 0) ++i;
  return i == count;
}

size_t count_present(std::span<RankWord> words) {
  size_t total = 0;
  for (RankWord& word : words) {
    word.before = total;
    total += std::popcount(word.present);
  }
  return total;
}

template <class Key>
void list_present(std::span<const RankWord> words, Key low, Key* to) {
  const Tag<Key> d;
  const Key* const end =
      to + (words.back().before - words.front().before) + std::popcount(words.back().present);
  for (size_t i = 0; i < words.size(); ++i) {
    const auto first = static_cast<Key>(low + 32 * i);
    uint32_t bits = words[i].present;
    if (bits == ~uint32_t{0}) {
#pragma GCC unroll 1
      for (Key bit = 0; bit < 32; ++bit) to[bit] = first + bit;
      to += 32;
    } else if (vector_bytes >= 32 && std::popcount(bits) > 2 && end - to >= 32) {
      auto keys = Add(Iota(d, 0), Set(d, first));
#pragma GCC unroll 8
      for (size_t bit = 0; bit < 32; bit += lanes<Key>, keys = Add(keys, Set(d, lanes<Key>)))
        to += store_chosen(keys, bits >> bit & ((1U << lanes<Key>)-1), to);
    } else {
      for (; bits; bits &= bits - 1) *to++ = first + std::countr_zero(bits);
    }
  }
}

template <class Key>
void rank_in_range(std::span<const RankWord> words, Key low, const Key* keys, size_t count,
                   uint32_t* ranks) {
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) {
    const size_t offset = distance_from(low, keys[i]);
    const RankWord word = words[std::min(offset / 32, words.size() - 1)];
    ranks[i] = word.before + std::popcount(word.present << (31 - offset % 32)) - 1;
  }
}
