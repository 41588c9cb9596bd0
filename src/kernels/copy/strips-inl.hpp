// Transposes that outgrow the caches. Included once for each of Highway's targets.
//
// Memory is quick only in stretches of several lines on both sides, and only while it is kept
// busy. So a strip is turned into a small buffer and streams out of it in whole lines, whatever
// each column's alignment, and both steps fetch the next tile as they go.
#if defined(OPGAUGE_COPY_STRIPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPGAUGE_COPY_STRIPS_INL
#undef OPGAUGE_COPY_STRIPS_INL
#else
#define OPGAUGE_COPY_STRIPS_INL
#endif

#include "kernels/copy/transposes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opgauge::kernels::HWY_NAMESPACE::tiles {

// `strip` has at most a line of columns.
template <class T>
HWY_INLINE void turn_strip(const Tile strip, [[maybe_unused]] LookaheadCursor& cursor) {
#if HWY_TARGET != HWY_SCALAR
  using B = Block<T>;
  constexpr std::int64_t width = sizeof(T);
  constexpr std::int64_t line = line_bytes / width;
  if (strip.rows >= line && strip.columns == line) {
    for (std::int64_t row = 0; row < strip.rows; row += line) {
      const std::int64_t r = std::min(row, strip.rows - line);
      Square<T> square(strip.src, strip.row_src + r);
#pragma GCC unroll 4
      for (std::int64_t c = 0; c < line; c += B::columns) {
        for (std::int64_t k = 0; k < line; k += B::rows) {
          B block = square.block_at(k, c);
          block.turn();
#pragma GCC unroll 16
          for (int i = 0; i < B::columns; ++i) {
            store_vector(block.column[i], strip.dst + strip.column_dst[c + i] + (r + k) * width);
          }
        }
        for (int i = 0; i < B::columns / 2; ++i) cursor.step();
      }
    }
    return;
  }
#endif
  transpose_tile<T>(strip);
}

template <class T>
void move_strips(Tile tile, Lookahead next, std::byte* staging, const std::int64_t* staged) {
  constexpr std::int64_t width = sizeof(T);
  constexpr std::int64_t line = line_bytes / width;
  const std::int64_t own_bytes = tile.rows * width;
  const std::int64_t read_bytes = own_bytes + tile.further_rows * width;
  const bool is_edge = tile.is_top || tile.further_rows < line;
  LookaheadCursor cursor(next);
  // A row that starts inside a line has one more, and further rows are not written.
  const bool is_ragged = next.count > 1 && (next.base | next.offsets[1]) % line_bytes != 0;
  const std::int64_t spare_steps =
      tile.further_rows / 2 + (is_ragged ? next.count * line / tile.columns : 0);
  for (std::int64_t column = 0; column < tile.columns; column += line) {
    const std::int64_t end = std::min(column + line, tile.columns);
    const std::int64_t first = std::max<std::int64_t>(end - line, 0);
    // A store to a part of a line waits for the line, and holds up all stores behind it.
    for (std::int64_t c = column; is_edge && c < end; ++c) {
      const auto to = reinterpret_cast<std::uintptr_t>(tile.dst + tile.column_dst[c]);
      if (tile.is_top && to % line_bytes != 0) prefetch(to);
      if (tile.further_rows < line && (to + read_bytes) % line_bytes != 0)
        prefetch(to + read_bytes);
    }
    turn_strip<T>({.src = tile.src + first * width,
                   .dst = staging,
                   .rows = tile.rows + tile.further_rows,
                   .columns = end - first,
                   .row_src = tile.row_src,
                   .column_dst = staged},
                  cursor);
    for (std::int64_t c = column; c < end; ++c) {
      std::byte* const to = tile.dst + tile.column_dst[c];
      const std::int64_t stop =
          std::min(own_bytes + bytes_to_boundary(to + own_bytes, line_bytes), read_bytes);
      const std::int64_t start = tile.is_top ? 0 : bytes_to_boundary(to, line_bytes);
      if (start >= stop) continue;
      const std::byte* const from = staging + staged[c - first];
      std::int64_t done = std::min(bytes_to_boundary(to, line_bytes), stop);
      if (start < done) move_short(to, from, done);
      for (; done + 2 * line_bytes <= stop; done += 2 * line_bytes) {
        cursor.step();
        move_fixed<2 * line_bytes, true>(to + done, from + done);
      }
      if (done + line_bytes <= stop) {
        cursor.step();
        move_fixed<line_bytes, true>(to + done, from + done);
        done += line_bytes;
      }
      if (done < stop) move_short(to + done, from + done, stop - done);
    }
    for (std::int64_t i = 0; i < spare_steps; ++i) cursor.step();
  }
}

}  // namespace opgauge::kernels::HWY_NAMESPACE::tiles
HWY_AFTER_NAMESPACE();

#endif
