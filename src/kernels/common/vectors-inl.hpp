// What both kernels need of vectors, at any width. Included once for each of Highway's targets.
#if defined(OPGAUGE_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPGAUGE_VECTORS_INL
#undef OPGAUGE_VECTORS_INL
#else
#define OPGAUGE_VECTORS_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace opgauge::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Lane>
using Tag = hn::CappedTag<Lane, 64 / sizeof(Lane)>;
template <class Lane>
inline constexpr std::size_t lanes = hn::MaxLanes(Tag<Lane>());
inline constexpr std::int64_t vector_bytes = lanes<std::uint8_t>;

// Whether a load or store can leave lanes out at no cost, and without touching their memory.
inline constexpr bool has_masked_moves = HWY_TARGET == HWY_AVX3;

// One bit for each lane, the first lowest.
template <class D>
HWY_INLINE std::uint64_t bits_of(D d, hn::Mask<D> mask) {
#if HWY_TARGET == HWY_AVX3
  (void)d;
  // GCC 12 may spill a mask at its own width and read it back wider, unless it is in a register.
  auto raw = mask.raw;
  asm("" : "+r"(raw));
  return raw & ~std::uint64_t{0} >> (64 - hn::MaxLanes(D()));
#else
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(d, mask, bytes);
  if constexpr (hn::MaxLanes(D()) <= 8) return bytes[0];
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, (hn::MaxLanes(D()) + 7) / 8);
  return bits;
#endif
}

#if HWY_TARGET == HWY_AVX3
// Stores the lanes whose bits are set side by side, and returns how many. They close up in a
// register, since compressing into memory is very slow on Zen 4.
template <class Lane>
HWY_INLINE std::size_t store_chosen(hn::Vec512<Lane> vector, std::uint64_t bits, Lane* to) {
  const std::size_t count = __builtin_popcountll(bits);
  const std::uint32_t first = (1U << count) - 1;
  if constexpr (sizeof(Lane) == 4) {
    _mm512_mask_storeu_epi32(to, first, _mm512_maskz_compress_epi32(bits, vector.raw));
  } else {
    _mm512_mask_storeu_epi64(to, first, _mm512_maskz_compress_epi64(bits, vector.raw));
  }
  return count;
}
#elif HWY_TARGET == HWY_AVX2
// The same, but it writes a whole vector.
template <class Lane>
HWY_INLINE std::size_t store_chosen(hn::Vec256<Lane> vector, std::uint64_t bits, Lane* to) {
  constexpr std::size_t words = sizeof(Lane) / 4;
  // For each choice of lanes, the numbers of their 32-bit words, a byte each.
  static constexpr auto orders = [] {
    std::array<std::uint64_t, 1 << 8 / words> all{};
    for (std::size_t choice = 0; choice < all.size(); ++choice) {
      for (std::uint64_t word = 8; word-- > 0;) {
        if (choice >> word / words & 1) all[choice] = all[choice] << 8 | word;
      }
    }
    return all;
  }();
  const __m256i order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(orders[bits]));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                      _mm256_permutevar8x32_epi32(vector.raw, order));
  return __builtin_popcountll(bits);
}
#else
// The same, but it may write as many lanes as the vector has.
template <class V, class Lane>
HWY_INLINE std::size_t store_chosen(V vector, std::uint64_t bits, Lane* to) {
  Lane all[lanes<Lane>];
  hn::StoreU(vector, Tag<Lane>(), all);
  std::size_t count = 0;
  for (std::size_t lane = 0; lane < lanes<Lane>; ++lane) {
    to[count] = all[lane];
    count += bits >> lane & 1;
  }
  return count;
}
#endif

// Up to 2 * Half bytes. Without masks, as two moves that may overlap.
template <std::int64_t Half>
HWY_INLINE void move_tail(std::byte* to, const std::byte* from, std::int64_t bytes) {
  if constexpr (has_masked_moves && 2 * Half <= vector_bytes) {
    const hn::CappedTag<std::uint8_t, 2 * Half> d;
    const auto mask = hn::FirstN(d, bytes);
    hn::BlendedStore(hn::MaskedLoad(mask, d, reinterpret_cast<const std::uint8_t*>(from)), mask, d,
                     reinterpret_cast<std::uint8_t*>(to));
  } else if (bytes >= Half) {
    std::memcpy(to, from, Half);
    std::memcpy(to + bytes - Half, from + bytes - Half, Half);
  } else if constexpr (Half > 1) {
    move_tail<Half / 2>(to, from, bytes);
  }
}

// Each lane gets the sum of itself and those before it. For lanes of 4 bytes.
template <class D>
HWY_INLINE hn::Vec<D> running_sums([[maybe_unused]] D d, hn::Vec<D> vector) {
#if HWY_TARGET == HWY_SCALAR
  return vector;
#else
  if constexpr (hn::MaxLanes(D()) <= 4) {
    vector = hn::Add(vector, hn::ShiftLeftLanes<1>(d, vector));
    return hn::Add(vector, hn::ShiftLeftLanes<2>(d, vector));
  } else {
    const hn::Half<D> half;
    const auto lower = running_sums(half, hn::LowerHalf(half, vector));
    const auto upper = running_sums(half, hn::UpperHalf(half, vector));
    const auto last = hn::IndicesFromVec(half, hn::Set(half, hn::MaxLanes(half) - 1));
    return hn::Combine(d, hn::Add(upper, hn::TableLookupLanes(lower, last)), lower);
  }
#endif
}

#if HWY_TARGET != HWY_SCALAR

// Memory is touched as bytes, since an element need not be aligned.
template <class D>
HWY_INLINE hn::Vec<D> load_vector(D d, const std::byte* from) {
  const hn::Repartition<std::uint8_t, D> bytes;
  return hn::BitCast(d, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from)));
}

// `to` must be aligned to the vector if it streams.
template <bool Streams = false, class V>
HWY_INLINE void store_vector(V vector, std::byte* to) {
  const hn::Repartition<std::uint8_t, hn::DFromV<V>> bytes;
  if constexpr (Streams) {
    hn::Stream(hn::BitCast(bytes, vector), bytes, reinterpret_cast<std::uint8_t*>(to));
  } else {
    hn::StoreU(hn::BitCast(bytes, vector), bytes, reinterpret_cast<std::uint8_t*>(to));
  }
}

// Its k-th 16 bytes come from address_of(first + k). That is cheaper than any shuffle across them.
template <class D, class AddressOf>
HWY_INLINE hn::Vec<D> load_pieces(D d, const AddressOf& address_of, int first = 0) {
  constexpr int pieces = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) / 16;
  if constexpr (pieces == 1) {
    return load_vector(d, address_of(first));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_pieces(half, address_of, first + pieces / 2),
                       load_pieces(half, address_of, first));
  }
}

// A vector's worth of rows by 16 bytes' worth of columns, turned as it is loaded.
template <class T, std::int64_t Bytes = vector_bytes>
struct Block {
  static constexpr std::int64_t rows = Bytes / sizeof(T);
  static constexpr std::int64_t columns = 16 / sizeof(T);
  using D = hn::FixedTag<T, rows>;

  hn::Vec<D> column[columns];

  // Written out, since what the compiler supplies would not be built for this target.
  // NOLINTBEGIN(modernize-use-equals-default)
  HWY_INLINE Block() {}
  HWY_INLINE Block(const Block& other) {
#pragma GCC unroll 16
    for (int i = 0; i < columns; ++i) column[i] = other.column[i];
  }
  // NOLINTEND(modernize-use-equals-default)

  template <class AddressOfRow>
  HWY_INLINE void load(const AddressOfRow& address_of) {
    const D d;
#pragma GCC unroll 16
    for (int i = 0; i < columns; ++i) {
      column[i] =
          load_pieces(d, [&](int piece) HWY_ATTR { return address_of(i + piece * columns); });
    }
    turn();
  }

  // log2(columns) perfect shuffles transpose a square.
  HWY_INLINE void turn() {
    const D d;
#pragma GCC unroll 4
    for (int round = 1; round < columns; round *= 2) {
      hn::Vec<D> shuffled[columns];
#pragma GCC unroll 8
      for (int i = 0; i < columns / 2; ++i) {
        shuffled[2 * i] = hn::InterleaveLower(d, column[i], column[i + columns / 2]);
        shuffled[2 * i + 1] = hn::InterleaveUpper(d, column[i], column[i + columns / 2]);
      }
#pragma GCC unroll 16
      for (int i = 0; i < columns; ++i) column[i] = shuffled[i];
    }
  }

  HWY_INLINE void load(const std::byte* origin, const std::int64_t* row_offsets) {
    load([=](int row) HWY_ATTR { return origin + row_offsets[row]; });
  }
};

// Piece j of vector i changes places with piece i of vector j. A piece is 16 bytes.
template <class V, std::size_t Count>
HWY_INLINE void exchange_pieces(V (&vectors)[Count]) {
  if constexpr (Count > 1) {
    const hn::DFromV<V> d;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < Count / 2; ++i) {
      const V lower = hn::ConcatLowerLower(d, vectors[i + Count / 2], vectors[i]);
      vectors[i + Count / 2] = hn::ConcatUpperUpper(d, vectors[i + Count / 2], vectors[i]);
      vectors[i] = lower;
    }
  }
#if HWY_TARGET == HWY_AVX3
  const __m512i evens = _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13);
  const __m512i odds = _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15);
#pragma GCC unroll 2
  for (std::size_t i = 0; i < Count; i += 2) {
    const __m512i even = _mm512_permutex2var_epi64(vectors[i].raw, evens, vectors[i + 1].raw);
    vectors[i + 1].raw = _mm512_permutex2var_epi64(vectors[i].raw, odds, vectors[i + 1].raw);
    vectors[i].raw = even;
  }
#endif
}

// 64 bytes' worth of rows and of columns, as blocks that are yet to be turned. Each row is read at
// one go, so it does not matter if rows evict one another from the cache.
template <class T>
struct Square {
  using B = Block<T>;
  static constexpr int pieces = vector_bytes / 16;
  static constexpr int side = 64 / sizeof(T);

  B blocks[side / B::rows][side / B::columns];

  HWY_INLINE B& block_at(std::int64_t row, std::int64_t column) {
    return blocks[row / B::rows][column / B::columns];
  }

  HWY_INLINE Square(const std::byte* origin, const std::int64_t* row_offsets) {
    const typename B::D d;
    for (int row = 0; row < side; row += B::rows) {
#pragma GCC unroll 4
      for (int i = 0; i < B::columns; ++i) {
#pragma GCC unroll 4
        for (int column = 0; column < side; column += B::rows) {
          hn::Vec<typename B::D> vectors[pieces];
#pragma GCC unroll 4
          for (int k = 0; k < pieces; ++k) {
            vectors[k] =
                load_vector(d, origin + row_offsets[row + i + k * B::columns] + column * sizeof(T));
          }
          exchange_pieces(vectors);
#pragma GCC unroll 4
          for (int k = 0; k < pieces; ++k)
            block_at(row, column + k * B::columns).column[i] = vectors[k];
        }
      }
    }
  }
};

#endif  // HWY_TARGET != HWY_SCALAR

}  // namespace opgauge::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
