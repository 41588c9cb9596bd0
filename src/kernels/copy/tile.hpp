// The loops that move one tile. model/host/copy_plan.hpp says what rows and columns are.
#pragma once

#include <cstddef>
#include <cstdint>

#include "model/host/copy_plan.hpp"

namespace opgauge::kernels {

// For methods that move lines. A prefetched tile looks ahead on both sides, and a streamed one in
// the source. Both need columns of whole lines, and a streamed one aligned lines.
enum class Access : std::uint8_t { plain, prefetched, streamed };

// Element (r, c) goes from src + row_src[r] + column_src[c] to dst + r * dst_step + column_dst[c].
// A method that knows a table to be regular does not read it.
struct Tile {
  const std::byte* src = nullptr;
  std::byte* dst = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t src_step = 0;  // of the innermost axis
  std::int64_t dst_step = 0;
  const std::int64_t* row_src = nullptr;
  const std::int64_t* column_src = nullptr;
  const std::int64_t* column_dst = nullptr;
  // In strips, a tile writes each line that begins in it. So it reads so many rows past its own,
  // and leaves the rest of a line that began earlier to the tile above it, if there is one.
  std::int64_t further_rows = 0;
  bool is_top = true;
  Access access = Access::plain;
  // Stand-ins for src, dst and their tables that give addresses to prefetch, valid or not.
  std::uintptr_t ahead_src = 0;
  std::uintptr_t ahead_dst = 0;
  const std::int64_t* ahead_row_src = nullptr;
  const std::int64_t* ahead_column_dst = nullptr;
};

// Walks over the source of the next tile: `count` segments, at base + offsets[i].
struct Lookahead {
  std::uintptr_t base = 0;
  const std::int64_t* offsets = nullptr;
  std::int64_t count = 0;
  std::int64_t segment_bytes = 0;
};

using TileFunction = void (*)(Tile tile);
// Empties the staging buffer, tile.src, whose columns lie tile.src_step bytes apart and hold
// tile.rows bytes. Prefetches a line for each that it writes, so that reads overlap writes.
using FlushFunction = void (*)(Tile tile, Lookahead next, bool joined);

// Turns a tile and streams it out, a line's worth of columns at a time, and prefetches throughout.
// `staged` has a place in `staging` for each of those columns.
using StripFunction = void (*)(Tile tile, Lookahead next, std::byte* staging,
                               const std::int64_t* staged);

struct TileFunctions {
  TileFunction move = nullptr;
  FlushFunction flush = nullptr;
  StripFunction move_strips = nullptr;
  void (*fence)() = nullptr;  // orders streaming stores before later ones
};

// For the best instruction set that this CPU has.
TileFunctions select_tile_functions(const model::CopyView& view, const model::CopyPlan& plan);

}  // namespace opgauge::kernels
