// Keys as 32-bit words, which vectors can hash. Part of primitives_simd.cpp, included once for
// each target.

constexpr uint32_t golden_multiplier = 0x9e3779b1;
constexpr uint32_t folding_multiplier = 0x85ebca6b;

template <class Key>
HWY_INLINE uint32_t high_word(Key key) {
  return sizeof(Key) == 8 ? static_cast<uint64_t>(key) >> 32 : 0;
}

template <class Key>
HWY_INLINE uint32_t folded(Key key) {
  return static_cast<uint32_t>(key) + high_word(key) * folding_multiplier;
}

#if HWY_TARGET != HWY_SCALAR

using Words = hn::Vec<Tag<uint32_t>>;
constexpr size_t word_lanes = lanes<uint32_t>;

// folded(key) * golden_multiplier, for as many keys as a vector has words.
template <class Key>
HWY_INLINE Words hashes_of(const Key* keys) {
  const Tag<uint32_t> d;
  const auto* const from = reinterpret_cast<const std::byte*>(keys);
  const Words golden = Set(d, golden_multiplier);
  if constexpr (sizeof(Key) == 4) return Mul(load_vector(d, from), golden);
  const auto sums = [&](const std::byte* pairs) HWY_ATTR {
    const Words products =
        Mul(load_vector(d, pairs), OddEven(Set(d, golden_multiplier * folding_multiplier), golden));
    return Add(products, Shuffle2301(products));
  };
  return ConcatEven(d, sums(from + vector_bytes), sums(from));
}

// A table of eight words, as one vector or two.
class EightWords {
 public:
  template <class WordOf>
  HWY_INLINE explicit EightWords(const WordOf& word_of) {
    uint32_t words[std::max<size_t>(8, word_lanes)] = {};
    for (size_t i = 0; i < 8; ++i) words[i] = word_of(i);
    first_ = LoadU(Tag<uint32_t>(), words);
    last_ = LoadU(Tag<uint32_t>(), words + std::size(words) - word_lanes);
  }

  HWY_INLINE Words at(Words places) const {
    const Tag<uint32_t> d;
    if constexpr (word_lanes >= 8) return TableLookupLanes(first_, IndicesFromVec(d, places));
    const Words lane = And(places, Set(d, word_lanes - 1));
    return IfThenElse(Eq(lane, places), TableLookupLanes(first_, IndicesFromVec(d, lane)),
                      TableLookupLanes(last_, IndicesFromVec(d, lane)));
  }

 private:
  Words first_, last_;
};

#endif
