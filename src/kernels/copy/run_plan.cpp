// The loop nest: cuts a plan into tiles, shares them among threads, and fills their tables.
#include "kernels/copy/run_plan.hpp"

#include <algorithm>
#include <memory>

#include "kernels/copy/offsets.hpp"
#include "kernels/copy/tile_mover.hpp"
#include "kernels/thread_pool.hpp"

namespace opgauge::kernels {
namespace {

// Too large for a small stack. Only the pages that a copy touches are ever resident.
struct CopyScratch {
  Staging staging;
  OffsetTable row_src[2];
  OffsetTable column_src[2];
  OffsetTable column_dst[2];
  std::int64_t seam_row_src[model::max_table_entries];
};

CopyScratch& fresh_copy_scratch() {
  thread_local const auto scratch = std::make_unique_for_overwrite<CopyScratch>();
  for (int side = 0; side < 2; ++side) {
    scratch->row_src[side].begin_copy();
    scratch->column_src[side].begin_copy();
    scratch->column_dst[side].begin_copy();
  }
  return *scratch;
}

class TileLoop {
 public:
  TileLoop(const model::CopyView& view, const model::CopyPlan& plan, const void* src, void* dst)
      : view_(view),
        plan_(plan),
        mover_(view, plan),
        src_(static_cast<const std::byte*>(src) + view.src_offset),
        dst_(static_cast<std::byte*>(dst) + view.dst_offset),
        rows_(view, plan.order.data(), plan.row_axes),
        columns_(view, plan.order.data() + plan.row_axes, plan.column_axes),
        outer_(view, plan.order.data() + plan.row_axes + plan.column_axes,
               static_cast<int>(view.axes.size()) - plan.row_axes - plan.column_axes),
        shares_alignment_(model::columns_share_alignment(view, plan)) {
    align_rows();
    row_tiles_ = (plan.rows + row_shift_ + plan.tile_rows - 1) / plan.tile_rows;
    column_tiles_ = (plan.columns + plan.tile_columns - 1) / plan.tile_columns;
  }

  std::int64_t tiles() const {
    return view_.elements() / (plan_.rows * plan_.columns) * row_tiles_ * column_tiles_;
  }

  void run(std::int64_t first, std::int64_t end) const {
    if (first == end) return;
    CopyScratch& scratch = fresh_copy_scratch();
    if (plan_.staged) mover_.prepare(scratch.staging);
    if (wrapped_rows_ != 0) prepare_seam(scratch);
    Place place = place_of(first);
    Tile tile = tile_at(place, scratch, first & 1);
    for (std::int64_t index = first; index < end; ++index) {
      const std::int64_t first_column = column_range(place).first;
      Tile next;
      if (index + 1 < end) {
        advance(place);
        next = tile_at(place, scratch, (index + 1) & 1);
      }
      if (plan_.staged) {
        mover_.move_staged(tile, next, scratch.staging);
      } else if (tile.row_src == scratch.seam_row_src) {
        mover_.move_seam(tile, next, first_column, seam_, wrapped_rows_);
      } else {
        mover_.move_direct(tile, next);
      }
      tile = next;
    }
    mover_.finish();
  }

 private:
  struct Place {
    std::int64_t outer;
    std::int64_t row_tile;
    std::int64_t column_tile;
    const std::byte* src;  // of the matrix
    std::byte* dst;
  };

  // Makes tiles start on a line of the destination. The rows before the first whole line go with
  // the end of the column before if there is a seam, and else into a short tile of their own.
  void align_rows() {
    const std::int64_t gap = -reinterpret_cast<std::uintptr_t>(dst_) % line_bytes;
    const std::int64_t head = gap / view_.width;
    if (head == 0 || head >= plan_.tile_rows || gap % view_.width != 0 ||
        view_.axes[0].dst != view_.width || !shares_alignment_) {
      return;
    }
    seam_ = model::seam_of(view_, plan_);
    if (seam_.columns_apart != 0) {
      wrapped_rows_ = head;
    } else if (plan_.tile_rows < plan_.rows || (plan_.prefetched && plan_.streamed)) {
      row_shift_ = plan_.tile_rows - head;
    }
  }

  // A run goes on in its next rows, so only other methods can follow the source by columns.
  bool columns_first() const { return plan_.source_order && plan_.method != TileMethod::runs; }

  Place place_of(std::int64_t index) const {
    if (index == 0) return {0, 0, 0, src_, dst_};  // divisions would show in a tiny copy's time
    const std::int64_t outer = index / (row_tiles_ * column_tiles_);
    index %= row_tiles_ * column_tiles_;
    Place place = matrix_at(outer);
    place.row_tile = columns_first() ? index / column_tiles_ : index % row_tiles_;
    place.column_tile = columns_first() ? index % column_tiles_ : index / row_tiles_;
    return place;
  }

  Place matrix_at(std::int64_t outer) const {
    return {outer, 0, 0, src_ + outer_.offset(outer, &CopyAxis::src),
            dst_ + outer_.offset(outer, &CopyAxis::dst)};
  }

  void advance(Place& place) const {
    const auto wraps = [](std::int64_t& index, std::int64_t count) {
      if (++index == count) index = 0;
      return index == 0;
    };
    if (columns_first()
            ? wraps(place.column_tile, column_tiles_) && wraps(place.row_tile, row_tiles_)
            : wraps(place.row_tile, row_tiles_) && wraps(place.column_tile, column_tiles_)) {
      place = matrix_at(place.outer + 1);
    }
  }

  IndexRange column_range(const Place& place) const {
    const std::int64_t first = place.column_tile * plan_.tile_columns;
    return {first, std::min(plan_.tile_columns, plan_.columns - first)};
  }

  IndexRange row_range(std::int64_t row_tile) const {
    const std::int64_t end = (row_tile + 1) * plan_.tile_rows - row_shift_;
    const std::int64_t first = std::max<std::int64_t>(0, end - plan_.tile_rows);
    return {first + wrapped_rows_, std::min(end, plan_.rows) - first};
  }

  // Those that share a line of the destination with the last of `rows`, in any column.
  std::int64_t rows_past(IndexRange rows) const {
    const std::int64_t end = rows.first + rows.count;
    const auto address = reinterpret_cast<std::uintptr_t>(dst_ + end * view_.width);
    if (shares_alignment_ && address % line_bytes == 0) return 0;
    return std::min(line_bytes / view_.width, plan_.rows - end);
  }

  Tile tile_at(const Place& place, CopyScratch& scratch, std::int64_t side) const {
    const IndexRange rows = row_range(place.row_tile);
    const IndexRange columns = column_range(place);
    const CopyAxis& inner = view_.axes[0];
    Tile tile{.src = place.src,
              .dst = place.dst + rows.first * inner.dst,
              .rows = rows.count,
              .columns = columns.count,
              .src_step = inner.src,
              .dst_step = inner.dst};
    if (plan_.method == TileMethod::runs || plan_.method == TileMethod::deinterleave) {
      tile.src += rows.first * inner.src;
    } else if (rows.first + rows.count > plan_.rows) {
      tile.row_src = scratch.seam_row_src;
    } else {
      if (plan_.in_strips) {
        tile.is_top = rows.first == 0;
        tile.further_rows = rows_past(rows);
      }
      tile.row_src = scratch.row_src[side].get(rows_, {rows.first, rows.count + tile.further_rows},
                                               &CopyAxis::src, tile.src);
    }
    if (plan_.method <= TileMethod::gather) {
      tile.column_src = scratch.column_src[side].get(columns_, columns, &CopyAxis::src, tile.src);
    } else {
      tile.src += columns.first * view_.width;
    }
    if (plan_.method == TileMethod::interleave) {
      tile.dst += columns.first * plan_.rows * view_.width;
    } else {
      tile.column_dst = scratch.column_dst[side].get(columns_, columns, &CopyAxis::dst, tile.dst);
    }
    return tile;
  }

  void prepare_seam(CopyScratch& scratch) const {
    const IndexRange rows = row_range(row_tiles_ - 1);
    const std::int64_t own = rows.count - wrapped_rows_;
    std::int64_t* const wrapped = scratch.seam_row_src + own;
    rows_.fill({rows.first, own}, &CopyAxis::src, scratch.seam_row_src);
    rows_.fill({0, wrapped_rows_}, &CopyAxis::src, wrapped);
    for (std::int64_t r = 0; r < wrapped_rows_; ++r) wrapped[r] += seam_.axis.src;
  }

  const model::CopyView& view_;
  const model::CopyPlan& plan_;
  const TileMover mover_;
  const std::byte* const src_;
  std::byte* const dst_;
  const AxisGroup rows_;
  const AxisGroup columns_;
  const AxisGroup outer_;
  const bool shares_alignment_;
  model::Seam seam_;
  std::int64_t wrapped_rows_ = 0;
  std::int64_t row_shift_ = 0;
  std::int64_t row_tiles_ = 0;
  std::int64_t column_tiles_ = 0;
};

}  // namespace

void run_copy_plan(const model::CopyView& view, const model::CopyPlan& plan, const void* src,
                   void* dst, CopyPart part) {
  const TileLoop loop(view, plan, src, dst);
  if (plan.threads == 1 && part.count == 1) return loop.run(0, loop.tiles());
  const std::int64_t skipped = loop.tiles() / part.count * part.number;
  const std::int64_t tiles = loop.tiles() / part.count;
  if (plan.threads == 1) return loop.run(skipped, skipped + tiles);
  // A large share is cut into pieces, so that a thread that is late or slow holds up nobody.
  const std::int64_t megabytes = view.elements() * view.width >> 20;
  const std::int64_t pieces =
      plan.threads * std::clamp<std::int64_t>(megabytes / plan.threads, 1, 16);
  const auto start_of = [&](std::int64_t piece) {
    return skipped + tiles / pieces * piece + tiles % pieces * piece / pieces;
  };
  parallel_for(pieces, plan.threads,
               [&](std::int64_t piece, int) { loop.run(start_of(piece), start_of(piece + 1)); });
}

}  // namespace opgauge::kernels
