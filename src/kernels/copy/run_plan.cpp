// The loop nest: cuts a plan into tiles, shares them among threads, and fills their tables.
#include "kernels/copy/run_plan.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <utility>

#include "kernels/copy/offsets.hpp"
#include "kernels/copy/tile.hpp"
#include "kernels/thread_pool.hpp"

namespace opgauge::kernels {
namespace {

using model::TileMethod;

// Too large for a small stack. Only the pages that a copy touches are ever resident.
struct CopyScratch {
  alignas(model::line_bytes)
      std::byte staging[model::max_staged_bytes + 2 * model::line_bytes * model::max_table_entries];
  std::int64_t staging_offsets[model::max_table_entries];
  OffsetTable row_src[2];
  OffsetTable column_src[2];
  OffsetTable column_dst;
};

CopyScratch& fresh_copy_scratch() {
  thread_local const auto scratch = std::make_unique_for_overwrite<CopyScratch>();
  for (int side = 0; side < 2; ++side) {
    scratch->row_src[side].forget();
    scratch->column_src[side].forget();
  }
  scratch->column_dst.forget();
  return *scratch;
}

class TileLoop {
 public:
  TileLoop(const model::CopyView& view, const model::CopyPlan& plan, const void* src, void* dst)
      : view_(view),
        plan_(plan),
        functions_(select_tile_functions(view, plan)),
        src_(static_cast<const std::byte*>(src) + view.src_offset),
        dst_(static_cast<std::byte*>(dst) + view.dst_offset),
        rows_(view, plan.order.data(), plan.row_axes),
        columns_(view, plan.order.data() + plan.row_axes, plan.column_axes),
        outer_(view, plan.order.data() + plan.row_axes + plan.column_axes,
               static_cast<int>(view.axes.size()) - plan.row_axes - plan.column_axes),
        joined_(model::joins_columns(view, plan)) {
    // Shortening the first tile makes all others start on a line of the destination.
    const auto misalignment =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(dst_) % model::line_bytes);
    const bool whole_columns = plan.tile_rows == plan.rows;
    if ((!whole_columns || streams_lines()) && view.axes[0].dst == view.width &&
        misalignment % view.width == 0 && model::columns_share_alignment(view, plan)) {
      const std::int64_t head = (model::line_bytes - misalignment) % model::line_bytes / view.width;
      if (head != 0 && head < plan.tile_rows) row_shift_ = plan.tile_rows - head;
    }
    row_tiles_ = (plan.rows + row_shift_ + plan.tile_rows - 1) / plan.tile_rows;
    column_tiles_ = (plan.columns + plan.tile_columns - 1) / plan.tile_columns;
  }

  std::int64_t tiles() const {
    return view_.elements() / (plan_.rows * plan_.columns) * row_tiles_ * column_tiles_;
  }

  void run(std::int64_t first, std::int64_t end) const {
    if (first == end) return;
    CopyScratch& scratch = fresh_copy_scratch();
    const std::int64_t pitch = plan_.staged ? prepare_staging(scratch) : 0;
    Place place = place_of(first);
    Tile tile = tile_at(place, scratch, first & 1);
    for (std::int64_t index = first; index < end; ++index) {
      if (plan_.method != TileMethod::interleave) {
        tile.column_dst = scratch.column_dst.get(columns_, column_range(place), &CopyAxis::dst);
      }
      Tile next;
      if (index + 1 < end) {
        advance(place);
        next = tile_at(place, scratch, (index + 1) & 1);
      }
      if (plan_.staged) {
        move_staged(tile, next, scratch, pitch);
      } else if (streams_lines()) {
        stream_lines(tile, next);
      } else {
        (functions_.stream != nullptr ? functions_.stream : functions_.move)(tile);
      }
      tile = next;
    }
    if (plan_.streamed) functions_.fence();
  }

 private:
  struct Place {
    std::int64_t outer;
    std::int64_t row_tile;
    std::int64_t column_tile;
  };

  bool streams_lines() const {
    return functions_.stream != nullptr && plan_.method != TileMethod::runs;
  }

  // A run goes on in its next rows, so only other methods can follow the source by columns.
  bool columns_first() const { return plan_.source_order && plan_.method != TileMethod::runs; }

  Place place_of(std::int64_t index) const {
    const std::int64_t outer = index / (row_tiles_ * column_tiles_);
    index %= row_tiles_ * column_tiles_;
    if (columns_first()) return {outer, index / column_tiles_, index % column_tiles_};
    return {outer, index % row_tiles_, index / row_tiles_};
  }

  void advance(Place& place) const {
    const auto wraps = [](std::int64_t& index, std::int64_t count) {
      if (++index == count) index = 0;
      return index == 0;
    };
    if (columns_first()
            ? wraps(place.column_tile, column_tiles_) && wraps(place.row_tile, row_tiles_)
            : wraps(place.row_tile, row_tiles_) && wraps(place.column_tile, column_tiles_)) {
      ++place.outer;
    }
  }

  IndexRange column_range(const Place& place) const {
    const std::int64_t first = place.column_tile * plan_.tile_columns;
    return {first, std::min(plan_.tile_columns, plan_.columns - first)};
  }

  // All but column_dst, which nothing needs ahead of time.
  Tile tile_at(const Place& place, CopyScratch& scratch, std::int64_t side) const {
    const std::int64_t row_end = (place.row_tile + 1) * plan_.tile_rows - row_shift_;
    const std::int64_t first_row = std::max<std::int64_t>(0, row_end - plan_.tile_rows);
    const IndexRange rows{first_row, std::min(row_end, plan_.rows) - first_row};
    const IndexRange columns = column_range(place);
    const CopyAxis& inner = view_.axes[0];
    Tile tile{.src = src_ + outer_.offset(place.outer, &CopyAxis::src),
              .dst = dst_ + outer_.offset(place.outer, &CopyAxis::dst) + rows.first * inner.dst,
              .rows = rows.count,
              .columns = columns.count,
              .src_step = inner.src,
              .dst_step = inner.dst};
    if (plan_.method == TileMethod::runs || plan_.method == TileMethod::deinterleave) {
      tile.src += rows.first * inner.src;
    } else {
      tile.row_src = scratch.row_src[side].get(rows_, rows, &CopyAxis::src);
    }
    if (plan_.method <= TileMethod::gather) {
      tile.column_src = scratch.column_src[side].get(columns_, columns, &CopyAxis::src);
    } else {
      tile.src += columns.first * view_.width;
    }
    if (plan_.method == TileMethod::interleave)
      tile.dst += columns.first * plan_.rows * view_.width;
    return tile;
  }

  // Returns the distance between staged columns: an odd number of lines, which spreads them over
  // the sets of the cache, unless they are to leave as one run.
  std::int64_t prepare_staging(CopyScratch& scratch) const {
    const std::int64_t bytes = plan_.tile_rows * view_.width;
    const std::int64_t pitch =
        joined_ ? bytes
                : ((bytes + model::line_bytes - 1) / model::line_bytes | 1) * model::line_bytes;
    const std::int64_t count = plan_.method == TileMethod::interleave ? 1 : plan_.tile_columns;
    for (std::int64_t c = 0; c < count; ++c) scratch.staging_offsets[c] = c * pitch;
    return pitch;
  }

  Lookahead lookahead_over(const Tile& next) const {
    static constexpr std::int64_t origin = 0;
    const auto base = reinterpret_cast<std::uintptr_t>(next.src);
    if (next.rows == 0) return {};
    if (plan_.method == TileMethod::deinterleave) {
      return {base, &origin, 1, next.rows * next.src_step};
    }
    if (plan_.method != TileMethod::runs) {
      return {base, next.row_src, next.rows, next.columns * view_.width};
    }
    if (std::abs(next.src_step) > model::line_bytes) return {};
    const std::int64_t reach = (next.rows - 1) * next.src_step;
    return {base + std::min<std::int64_t>(reach, 0), next.column_src, next.columns,
            std::abs(reach) + view_.width};
  }

  void move_staged(const Tile& tile, const Tile& next, CopyScratch& scratch,
                   std::int64_t pitch) const {
    Tile inward = tile;
    inward.dst = scratch.staging;
    inward.column_dst = scratch.staging_offsets;
    functions_.move(inward);

    Tile outward = tile;
    outward.src = scratch.staging;
    outward.src_step = pitch;
    outward.rows = tile.rows * view_.width;
    if (plan_.method == TileMethod::interleave) {
      outward.rows *= std::exchange(outward.columns, 1);
      outward.column_dst = scratch.staging_offsets;
    }
    functions_.flush(outward, lookahead_over(next), joined_);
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

  // Streams the whole lines of each column. Prefetches run some columns ahead, and from the last
  // columns on into the next tile.
  void stream_lines(Tile tile, const Tile& next) const {
    const std::int64_t line = model::line_bytes / view_.width;
    const bool aligned = reinterpret_cast<std::uintptr_t>(tile.dst) % model::line_bytes == 0;
    const std::int64_t whole_rows = aligned ? tile.rows / line * line : 0;
    if (whole_rows < tile.rows) {
      Tile rest = tile;
      rest.rows -= whole_rows;
      rest.row_src += whole_rows;
      rest.dst += whole_rows * view_.width;
      functions_.move(rest);
    }
    if (whole_rows == 0) return;
    tile.rows = whole_rows;

    constexpr std::int64_t bytes_ahead = 384;
    const std::int64_t column_step =
        tile.columns > 1 ? std::abs(view_.axes[plan_.order[plan_.row_axes]].src) : 0;
    const std::int64_t distance =
        std::min(tile.columns, 1 + (bytes_ahead - 1) / std::max<std::int64_t>(1, column_step));
    const std::int64_t early = (tile.columns - distance) / (line / 4) * (line / 4);
    const auto stream_part = [&](std::int64_t first, std::int64_t count, const Tile& target,
                                 std::int64_t target_column) {
      Tile part = columns_of(tile, first, count);
      part.ahead = reinterpret_cast<std::uintptr_t>(part.src) +
                   column_address(target, target_column) - column_address(tile, first);
      part.ahead_row_src = target.row_src;
      functions_.stream(part);
    };
    if (early > 0) stream_part(0, early, tile, distance);
    stream_part(early, tile.columns - early, next.rows >= tile.rows ? next : tile, 0);
  }

  const model::CopyView& view_;
  const model::CopyPlan& plan_;
  const TileFunctions functions_;
  const std::byte* const src_;
  std::byte* const dst_;
  const AxisGroup rows_;
  const AxisGroup columns_;
  const AxisGroup outer_;
  const bool joined_;
  std::int64_t row_shift_ = 0;
  std::int64_t row_tiles_ = 0;
  std::int64_t column_tiles_ = 0;
};

}  // namespace

void run_copy_plan(const model::CopyView& view, const model::CopyPlan& plan, const void* src,
                   void* dst) {
  const TileLoop loop(view, plan, src, dst);
  const std::int64_t tiles = loop.tiles();
  if (plan.threads == 1) return loop.run(0, tiles);
  // Each thread starts on its own share, which its caches may still hold, and then helps the
  // others. A large share is cut into pieces, so that a thread that is late or slow holds up
  // nobody.
  const std::int64_t megabytes = view.elements() * view.width >> 20;
  const std::int64_t pieces = std::clamp<std::int64_t>(megabytes / plan.threads, 1, 16);
  const std::int64_t all_pieces = pieces * plan.threads;
  const auto start_of = [&](std::int64_t piece) {
    return tiles / all_pieces * piece + tiles % all_pieces * piece / all_pieces;
  };
  std::vector<std::atomic<std::int64_t>> taken(plan.threads);
  parallel_for(plan.threads, plan.threads, [&](std::int64_t, int worker) {
    for (int turn = 0; turn < plan.threads; ++turn) {
      const int share = (worker + turn) % plan.threads;
      while (taken[share].load(std::memory_order_relaxed) < pieces) {
        const std::int64_t piece = taken[share].fetch_add(1, std::memory_order_relaxed);
        if (piece >= pieces) break;
        loop.run(start_of(share * pieces + piece), start_of(share * pieces + piece + 1));
      }
    }
  });
}

}  // namespace opgauge::kernels
