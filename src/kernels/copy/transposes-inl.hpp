// Tiles that are turned in vector registers. Included once for each of Highway's targets.
#if defined(OPGAUGE_COPY_TRANSPOSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPGAUGE_COPY_TRANSPOSES_INL
#undef OPGAUGE_COPY_TRANSPOSES_INL
#else
#define OPGAUGE_COPY_TRANSPOSES_INL
#endif

#include "kernels/copy/runs-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opgauge::kernels::HWY_NAMESPACE::tiles {

template <std::int64_t Width>
void transpose_elements(const Tile& tile) {
  for (std::int64_t r = 0; r < tile.rows; ++r) {
    const std::byte* from = tile.src + tile.row_src[r];
    for (std::int64_t c = 0; c < tile.columns; ++c) {
      std::memcpy(tile.dst + tile.column_dst[c] + r * Width, from + c * Width, Width);
    }
  }
}

// Element (r, c) of a dense matrix with Count rows, or, if Splits, with Count columns.
template <std::int64_t Width, int Count, bool Splits>
void move_narrow_elements(const Tile& tile, std::int64_t length) {
  for (std::int64_t i = 0; i < length; ++i) {
    for (int k = 0; k < Count; ++k) {
      const std::int64_t dense = (i * Count + k) * Width;
      std::memcpy(tile.dst + (Splits ? tile.column_dst[k] + i * Width : dense),
                  tile.src + (Splits ? dense : tile.row_src[k] + i * Width), Width);
    }
  }
}

#if HWY_TARGET != HWY_SCALAR

// Rows from `first_row` on. A block at an edge moves back to overlap its neighbour.
template <class T, std::int64_t Bytes = vector_bytes>
void transpose_blocks(const Tile& shared, std::int64_t first_row) {
  using B = Block<T, Bytes>;
  constexpr std::int64_t width = sizeof(T);
  const Tile tile = shared;  // which no store can change
  if constexpr (Bytes > 16) {
    if (tile.rows < B::rows) return transpose_blocks<T, Bytes / 2>(tile, first_row);
  }
  if (tile.rows < B::rows) return transpose_elements<width>(tile);
  for (std::int64_t column = 0; column < tile.columns; column += B::columns) {
    const std::int64_t c = std::min(column, tile.columns - B::columns);
    for (std::int64_t row = first_row; row < tile.rows; row += B::rows) {
      const std::int64_t r = std::min(row, tile.rows - B::rows);
      B block;
      block.load(tile.src + c * width, tile.row_src + r);
#pragma GCC unroll 16
      for (int i = 0; i < B::columns; ++i) {
        store_vector(block.column[i], tile.dst + r * width + tile.column_dst[c + i]);
      }
    }
  }
}

template <int Count>
HWY_INLINE void prefetch_each(std::uintptr_t base, const std::int64_t* offsets) {
#pragma GCC unroll 16
  for (int i = 0; i < Count; ++i) prefetch(base + offsets[i]);
}

template <bool Streams, class B, int Count>
HWY_INLINE void store_lines(const B (&blocks)[Count], std::byte* dst,
                            const std::int64_t* column_dst) {
#pragma GCC unroll 16
  for (int i = 0; i < B::columns; ++i) {
    std::byte* to = dst + column_dst[i];
#pragma GCC unroll 4
    for (int k = 0; k < Count; ++k) {
      store_vector<Streams>(blocks[k].column[i], to + k * vector_bytes);
    }
  }
}

// Works through squares of one line by one line, so that few lines are in use at once, whatever
// sets of the cache they fall in. Each line is finished in registers and leaves at once: stores
// that come back to a line take up to twice as long.
template <class T>
void transpose_tile(Tile shared) {
  const Tile tile = shared;  // which no store can change
  using B = Block<T, vector_bytes>;
  constexpr std::int64_t width = sizeof(T);
  constexpr std::int64_t line = line_bytes / width;
  constexpr std::int64_t blocks = line / B::rows;
  if (tile.columns < B::columns) return transpose_elements<width>(shared);
  const std::int64_t whole_rows = tile.rows / line * line;
  for (std::int64_t square = 0; square < tile.columns; square += line) {
    const std::int64_t square_end = std::min(square + line, tile.columns);
    for (std::int64_t r = 0; r < whole_rows; r += line) {
      for (std::int64_t column = square; column < square_end; column += B::columns) {
        const std::int64_t c = std::min(column, tile.columns - B::columns);
        if (tile.access != Access::plain) {
          prefetch_each<B::columns>(tile.ahead_src + square * width,
                                    tile.ahead_row_src + r + column - square);
        }
        if (tile.access == Access::prefetched) {
          prefetch_each<B::columns>(tile.ahead_dst + r * width, tile.ahead_column_dst + c);
        }
        B block[blocks];
#pragma GCC unroll 4
        for (int k = 0; k < blocks; ++k) {
          block[k].load(tile.src + c * width, tile.row_src + r + k * B::rows);
        }
        if (tile.access == Access::streamed) {
          store_lines<true>(block, tile.dst + r * width, tile.column_dst + c);
        } else {
          store_lines<false>(block, tile.dst + r * width, tile.column_dst + c);
        }
      }
    }
  }
  if (whole_rows < tile.rows) transpose_blocks<T>(shared, whole_rows);
}

// Rows as short as a small image's still fill such a vector.
inline constexpr std::int64_t channel_vector_bytes = std::min<std::int64_t>(vector_bytes, 32);

template <class T, int Count>
void interleave_tile(Tile tile) {
  constexpr std::int64_t width = sizeof(T);
  constexpr std::int64_t lanes = channel_vector_bytes / width;
  if (tile.columns < lanes) return move_narrow_elements<width, Count, false>(tile, tile.columns);
  const hn::FixedTag<T, lanes> d;
  const std::byte* rows[Count];
  for (int k = 0; k < Count; ++k) rows[k] = tile.src + tile.row_src[k];
  for (std::int64_t column = 0; column < tile.columns; column += lanes) {
    const std::int64_t at = std::min(column, tile.columns - lanes) * width;
    const auto a = load_vector(d, rows[0] + at);
    const auto b = load_vector(d, rows[1] + at);
    const auto last = load_vector(d, rows[Count - 1] + at);
    T* to = reinterpret_cast<T*>(tile.dst + at * Count);
    if constexpr (Count == 2) hn::StoreInterleaved2(a, b, d, to);
    if constexpr (Count == 3) hn::StoreInterleaved3(a, b, last, d, to);
    if constexpr (Count == 4)
      hn::StoreInterleaved4(a, b, load_vector(d, rows[2] + at), last, d, to);
  }
}

template <class T, int Count>
void deinterleave_tile(Tile tile) {
  constexpr std::int64_t width = sizeof(T);
  constexpr std::int64_t lanes = channel_vector_bytes / width;
  if (tile.rows < lanes) return move_narrow_elements<width, Count, true>(tile, tile.rows);
  const hn::FixedTag<T, lanes> d;
  std::byte* columns[Count];
  for (int k = 0; k < Count; ++k) columns[k] = tile.dst + tile.column_dst[k];
  for (std::int64_t row = 0; row < tile.rows; row += lanes) {
    const std::int64_t at = std::min(row, tile.rows - lanes) * width;
    const T* from = reinterpret_cast<const T*>(tile.src + at * Count);
    hn::Vec<decltype(d)> v[Count];
    if constexpr (Count == 2) hn::LoadInterleaved2(d, from, v[0], v[1]);
    if constexpr (Count == 3) hn::LoadInterleaved3(d, from, v[0], v[1], v[2]);
    if constexpr (Count == 4) hn::LoadInterleaved4(d, from, v[0], v[1], v[2], v[3]);
#pragma GCC unroll 4
    for (int k = 0; k < Count; ++k) {
      // Without it, stores that take turns among lines are a third slower on Intel's cores.
      prefetch(reinterpret_cast<std::uintptr_t>(columns[k]) + at + 2 * line_bytes);
      store_vector(v[k], columns[k] + at);
    }
  }
}

#else

template <class T>
void transpose_tile(Tile tile) {
  transpose_elements<sizeof(T)>(tile);
}

template <class T, int Count>
void interleave_tile(Tile tile) {
  move_narrow_elements<sizeof(T), Count, false>(tile, tile.columns);
}

template <class T, int Count>
void deinterleave_tile(Tile tile) {
  move_narrow_elements<sizeof(T), Count, true>(tile, tile.rows);
}

#endif  // HWY_TARGET != HWY_SCALAR

}  // namespace opgauge::kernels::HWY_NAMESPACE::tiles
HWY_AFTER_NAMESPACE();

#endif
