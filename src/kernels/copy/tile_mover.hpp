// Moves one tile as its plan says: directly, across a seam, or through the staging buffer.
#pragma once

#include <algorithm>
#include <utility>

#include "kernels/copy/tile.hpp"

namespace opgauge::kernels {

using model::TileMethod;

struct Staging {
  alignas(line_bytes)
      std::byte bytes[model::max_staged_bytes + 2 * line_bytes * model::max_table_entries];
  std::int64_t offsets[model::max_table_entries];
  std::int64_t pitch;
};

class TileMover {
 public:
  TileMover(const model::CopyView& view, const model::CopyPlan& plan)
      : view_(view),
        plan_(plan),
        functions_(select_tile_functions(view, plan)),
        joined_(model::joins_columns(view, plan)) {}

  // Prefetches run some columns ahead, and from the last columns on into the next tile.
  void move_direct(Tile tile, const Tile& next) const {
    if (!plan_.prefetched) return functions_.move(tile);
    const std::int64_t line = line_bytes / view_.width;
    const bool aligned = reinterpret_cast<std::uintptr_t>(tile.dst) % line_bytes == 0;
    const std::int64_t whole_rows = aligned || !plan_.streamed ? tile.rows / line * line : 0;
    if (whole_rows < tile.rows) {
      Tile rest = tile;
      rest.rows -= whole_rows;
      rest.row_src += whole_rows;
      rest.dst += whole_rows * view_.width;
      functions_.move(rest);
    }
    if (whole_rows == 0) return;
    tile.rows = whole_rows;
    tile.access = plan_.streamed ? Access::streamed : Access::prefetched;

    constexpr std::int64_t bytes_ahead = 4 << 10;
    const std::int64_t unit = plan_.method == TileMethod::gather ? 1 : line;
    const std::int64_t distance = (1 + (bytes_ahead - 1) / (tile.rows * view_.width * unit)) * unit;
    const std::int64_t early = std::max<std::int64_t>(0, tile.columns - distance) / unit * unit;
    const auto move_part = [&](std::int64_t first, std::int64_t count, const Tile& target,
                               std::int64_t target_column) {
      Tile part = columns_of(tile, first, count);
      part.ahead_src = reinterpret_cast<std::uintptr_t>(part.src) +
                       column_address(target, target_column) - column_address(tile, first);
      part.ahead_dst = reinterpret_cast<std::uintptr_t>(target.dst);
      part.ahead_row_src = target.row_src;
      part.ahead_column_dst = target.column_dst + target_column;
      functions_.move(part);
    };
    if (early > 0) move_part(0, early, tile, distance);
    move_part(early, tile.columns - early, next.rows >= tile.rows ? next : tile, 0);
  }

  // The last rows of this tile are the first of the next column along the seam. The last column
  // there has no next, and the first has none before it to bring its first rows.
  void move_seam(const Tile& tile, const Tile& next, std::int64_t first_column,
                 const model::Seam& seam, std::int64_t wrapped_rows) const {
    const std::int64_t apart = seam.columns_apart;
    const std::int64_t lap = apart * seam.axis.extent;
    const auto part = [&](std::int64_t first, std::int64_t end) {
      first = std::clamp<std::int64_t>(first, 0, tile.columns);
      return columns_of(tile, first, std::clamp<std::int64_t>(end, 0, tile.columns) - first);
    };
    for (std::int64_t start = -(first_column % lap); start < tile.columns; start += lap) {
      if (Tile first = part(start, start + apart); first.columns > 0) {
        const std::int64_t own = tile.rows - wrapped_rows;
        first.src -= seam.axis.src;
        first.dst -= (plan_.rows - own) * view_.width;
        first.row_src += own;
        first.rows = wrapped_rows;
        functions_.move(first);
      }
      if (const Tile most = part(start, start + lap - apart); most.columns > 0) {
        move_direct(most, start + lap < tile.columns ? part(start + lap, tile.columns) : next);
      }
      if (Tile last = part(start + lap - apart, start + lap); last.columns > 0) {
        last.rows -= wrapped_rows;
        functions_.move(last);
      }
    }
  }

  // Staged columns lie an odd number of lines apart, which spreads them over
  // the sets of the cache, unless they are to leave as one run.
  void prepare(Staging& staging) const {
    const std::int64_t bytes = plan_.tile_rows * view_.width + (plan_.in_strips ? line_bytes : 0);
    staging.pitch = joined_ ? bytes : ((bytes + line_bytes - 1) / line_bytes | 1) * line_bytes;
    const std::int64_t count = plan_.in_strips                          ? line_bytes
                               : plan_.method == TileMethod::interleave ? 1
                                                                        : plan_.tile_columns;
    for (std::int64_t c = 0; c < count; ++c) staging.offsets[c] = c * staging.pitch;
  }

  void move_staged(const Tile& tile, const Tile& next, Staging& staging) const {
    if (plan_.in_strips) {
      return functions_.move_strips(tile, lookahead_over(next), staging.bytes, staging.offsets);
    }
    Tile inward = tile;
    inward.dst = staging.bytes;
    inward.column_dst = staging.offsets;
    functions_.move(inward);

    Tile outward = tile;
    outward.src = staging.bytes;
    outward.src_step = staging.pitch;
    outward.rows = tile.rows * view_.width;
    if (plan_.method == TileMethod::interleave) {
      outward.rows *= std::exchange(outward.columns, 1);
      outward.column_dst = staging.offsets;
    }
    functions_.flush(outward, lookahead_over(next), joined_);
  }

  void finish() const {
    if (plan_.streamed) functions_.fence();
  }

 private:
  Lookahead lookahead_over(const Tile& next) const {
    static constexpr std::int64_t origin = 0;
    const auto base = reinterpret_cast<std::uintptr_t>(next.src);
    if (next.rows == 0) return {};
    if (plan_.method == TileMethod::deinterleave) {
      return {base, &origin, 1, next.rows * next.src_step};
    }
    if (plan_.method != TileMethod::runs) {
      return {base, next.row_src, next.rows + next.further_rows, next.columns * view_.width};
    }
    if (std::abs(next.src_step) > line_bytes) return {};
    const std::int64_t reach = (next.rows - 1) * next.src_step;
    return {base + std::min<std::int64_t>(reach, 0), next.column_src, next.columns,
            std::abs(reach) + view_.width};
  }

  Tile columns_of(Tile tile, std::int64_t first, std::int64_t count) const {
    if (plan_.method == TileMethod::gather) {
      tile.column_src += first;
    } else {
      tile.src += first * view_.width;
    }
    tile.column_dst += first;
    tile.columns = count;
    return tile;
  }

  std::uintptr_t column_address(const Tile& tile, std::int64_t column) const {
    return reinterpret_cast<std::uintptr_t>(tile.src) +
           (plan_.method == TileMethod::gather ? tile.column_src[column] : column * view_.width);
  }

  const model::CopyView& view_;
  const model::CopyPlan& plan_;
  const TileFunctions functions_;
  const bool joined_;
};

}  // namespace opgauge::kernels
