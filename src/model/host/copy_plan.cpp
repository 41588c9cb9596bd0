#include "model/host/copy_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <tuple>

namespace opgauge::model {
namespace {

// Below this, all lies in the first cache and a choice of tiles gains less than it costs.
constexpr std::int64_t small_copy_bytes = 16 << 10;
// Below this, all lies in a core's own caches and prefetches only get in the way.
constexpr std::int64_t near_copy_bytes = 256 << 10;

struct TileBytes {
  std::int64_t rows;     // written side by side
  std::int64_t columns;  // read side by side
};

// The least multiple of `unit` that cuts `extent` into no more tiles than `most` does, so that the
// last tile is no sliver. Never above `most`.
std::int64_t evened(std::int64_t most, std::int64_t extent, std::int64_t unit) {
  if (most >= extent) return extent;
  if (most <= unit) return std::max<std::int64_t>(most, 1);
  most -= most % unit;
  const std::int64_t tiles = (extent + most - 1) / most;
  return (extent + tiles * unit - 1) / (tiles * unit) * unit;
}

class PlanList {
 public:
  PlanList(const CopyView& view, bool allow_streaming)
      : view_(view),
        width_(view.width),
        rank_(static_cast<int>(view.axes.size())),
        dense_rows_(view.axes[0].dst == view.width),
        streaming_(allow_streaming && dense_rows_),
        small_(view.elements() * view.width <= small_copy_bytes),
        beyond_caches_(allow_streaming || view.elements() * view.width > near_copy_bytes),
        by_source_(source_order_of(view)) {
    plans_.reserve(small_ ? 4 : 16);
  }

  std::vector<CopyPlan> build() && {
    if (!add_transposes()) {
      add_runs();
      add_gathers();
    }
    return std::move(plans_);
  }

 private:
  bool is_used(const CopyPlan& plan, int axis) const {
    return axis < plan.row_axes || (columns_ >> axis & 1) != 0;
  }

  bool grow_rows(CopyPlan& plan) const {
    const int next = plan.row_axes;
    if (next == rank_ || is_used(plan, next)) return false;
    if (view_.axes[next].dst != view_.axes[0].dst * plan.rows) return false;
    plan.rows *= view_.axes[plan.row_axes++].extent;
    return true;
  }

  // Takes the free axis that is closest in the source, or in the destination.
  bool grow_columns(CopyPlan& plan, bool by_source) {
    for (int place = 0; place < rank_; ++place) {
      const int next = by_source ? by_source_[place] : place;
      if (is_used(plan, next)) continue;
      const bool dense = view_.axes[next].src == width_ * plan.columns;
      if (plan.method >= TileMethod::transpose && !dense) return false;
      columns_ |= std::uint64_t{1} << next;
      column_order_[plan.column_axes++] = static_cast<std::uint8_t>(next);
      plan.columns *= view_.axes[next].extent;
      return true;
    }
    return false;
  }

  CopyPlan start(TileMethod method) {
    columns_ = 0;
    return {.method = method, .row_axes = 1, .rows = view_.axes[0].extent};
  }

  // Lengthens the shorter side in turn, since both may want the same axis. `cell` is the number of
  // rows that lie side by side in the source too.
  void grow_both(CopyPlan& plan, std::int64_t cell) {
    const std::int64_t enough = (16 << 10) / width_;
    const auto more_columns = [&] {
      return plan.columns * cell < enough && grow_columns(plan, true);
    };
    while (plan.rows <= plan.columns * cell ? grow_rows(plan) || more_columns()
                                            : more_columns() || grow_rows(plan)) {
    }
  }

  // Adds `plan`, with the columns that were grown last, in tiles of at most this size.
  void add(CopyPlan plan, std::int64_t tile_rows, std::int64_t tile_columns, bool source_order) {
    plan.source_order = source_order;
    if (plan.method != TileMethod::interleave) {
      tile_columns = std::min(tile_columns, max_table_entries);
    }
    // Tiles that span whole laps of all inner axes share their tables.
    std::int64_t lap = 1;
    for (int place = 0; place + 1 < plan.column_axes; ++place) {
      lap *= view_.axes[column_order_[place]].extent;
    }
    if (lap > tile_columns) lap = 1;
    plan.tile_rows = evened(tile_rows, plan.rows, line_bytes / width_);
    plan.tile_columns = evened(tile_columns, plan.columns,
                               plan.method <= TileMethod::gather ? lap : line_bytes / width_);
    auto* next = plan.order.begin() + plan.row_axes;
    std::iota(plan.order.begin(), next, 0);
    next = std::copy_n(column_order_.begin(), plan.column_axes, next);
    for (int place = 0; place < rank_; ++place) {
      const int axis = source_order ? by_source_[place] : place;
      if (!is_used(plan, axis)) *next++ = static_cast<std::uint8_t>(axis);
    }
    const auto key = [](const CopyPlan& p) {
      return std::tie(p.method, p.staged, p.streamed, p.prefetched, p.in_strips, p.tile_rows,
                      p.tile_columns, p.source_order);
    };
    if (plans_.empty() || key(plans_.back()) != key(plan)) plans_.push_back(plan);
  }

  // Adds it with direct stores, and through the staging buffer if that may stream.
  void add_direct_and_streamed(CopyPlan plan, std::int64_t tile_rows, std::int64_t tile_columns,
                               bool source_order) {
    add(plan, tile_rows, tile_columns, source_order);
    plan.staged = plan.streamed = true;
    if (streaming_) add(plan, tile_rows, tile_columns, source_order);
  }

  void add_runs() {
    const bool contiguous = dense_rows_ && view_.axes[0].src == width_;
    const bool same_order = std::is_sorted(by_source_.begin(), by_source_.begin() + rank_);
    for (const bool source_order : {false, true}) {
      if (source_order && (same_order || small_)) continue;
      CopyPlan plan = start(TileMethod::runs);
      const std::int64_t tile = (16 << 10) / width_;
      const std::int64_t enough = std::clamp<std::int64_t>(tile / 2 / plan.rows, 16, 256);
      while (plan.columns < enough && grow_columns(plan, source_order)) continue;
      // Longer tiles cost less each, but threads need enough of them to share.
      const std::int64_t direct = std::clamp(view_.elements() / 16, tile, 4 * tile);
      add(plan, direct, direct / plan.rows, source_order);
      plan.staged = plan.streamed = true;
      if (streaming_) add(plan, tile, tile / plan.rows, source_order);
      plan.staged = false;
      if (streaming_ && contiguous && plan.rows * width_ >= 256) {
        add(plan, 4 * tile, 4 * tile / plan.rows, source_order);
      }
    }
  }

  void add_gathers() {
    if (rank_ == 1) return;
    const bool cells = by_source_[0] == 0;
    const std::int64_t cell = cells ? view_.axes[0].extent : 1;
    if (cell * width_ > 2048) return;
    CopyPlan plan = start(TileMethod::gather);
    grow_columns(plan, true);
    grow_both(plan, cell);
    // Whole lines, so that tiles can stream.
    const std::int64_t line = line_bytes / width_;
    const auto rows_for = [&](std::int64_t count) {
      return std::min((count * cell + line - 1) / line * line, max_table_entries);
    };
    const std::int64_t few = std::max<std::int64_t>(8, line / cell);
    const std::int64_t columns = std::max<std::int64_t>(16, (8 << 10) / (cell * width_));
    if (small_ || cell * width_ < line_bytes) add(plan, rows_for(4 * few), columns, true);
    if (small_) return;
    add(plan, rows_for(few), columns, true);
    add(plan, rows_for(256), std::max<std::int64_t>(4, 256 / (cell * width_)), false);
    if (!beyond_caches_ || !moves_lines(view_, plans_.back())) return;
    plan.prefetched = true;
    add(plan, rows_for(few), columns, true);
    add(plan, rows_for(2 * few), columns, true);
    plan.streamed = true;
    if (!streaming_ || !columns_share_alignment(view_, plans_.back())) return;
    for (const std::int64_t count : {8, 16, 32}) add(plan, rows_for(count), columns, true);
  }

  // False unless it found plans that no others could beat.
  bool add_transposes() {
    if (!dense_rows_ || by_source_[0] == 0 || width_ == widest_element) return false;
    CopyPlan plan = start(TileMethod::transpose);
    if (!grow_columns(plan, true)) return false;
    const CopyAxis& column_axis = view_.axes[by_source_[0]];
    const std::int64_t tile = (16 << 10) / width_;
    bool narrow = false;
    if (plan.rows <= 4 && column_axis.dst == plan.rows * width_) {
      plan.method = TileMethod::interleave;
      narrow = plan.columns >= 64;
      add_direct_and_streamed(plan, plan.rows, tile / 4, true);
    } else if (plan.columns <= 4 && view_.axes[0].src == plan.columns * width_) {
      plan.method = TileMethod::deinterleave;
      narrow = plan.rows >= 64;
      add_direct_and_streamed(plan, tile / 4, plan.columns, true);
    }
    if (narrow) return true;

    plan.method = TileMethod::transpose;
    grow_both(plan, 1);
    if (std::min(plan.rows, plan.columns) * width_ < widest_element) return false;
    add_transpose_tiles(plan);
    return std::min(plan.rows, plan.columns) >= 8;
  }

  void add_transpose_tiles(CopyPlan plan) {
    const auto add_tile = [&](TileBytes tile, bool source_order) {
      const std::int64_t rows = std::min(plan.rows, tile.rows / width_);
      // Where rows are few, more columns keep the tile worth its overhead.
      const std::int64_t columns = std::max(tile.columns, (8 << 10) / rows) / width_;
      const std::int64_t most =
          plan.staged && !plan.in_strips ? max_staged_bytes / width_ / rows : max_table_entries;
      add(plan, rows, std::min(most, columns), source_order);
    };
    if (small_) return add_tile({2048, 2048}, true);
    add_tile({line_bytes, 16 << 10}, true);
    add_tile({2048, line_bytes}, false);
    add_tile({4 * line_bytes, 16 << 10}, true);
    const auto add_narrow_tiles = [&] {
      for (const std::int64_t lines : {1, 2, 4}) add_tile({lines * line_bytes, 16 << 10}, true);
    };
    plan.prefetched = true;
    if (beyond_caches_) add_narrow_tiles();
    plan.streamed = true;
    if (streaming_ && columns_share_alignment(view_, plans_.back())) add_narrow_tiles();
    plan.staged = true;
    plan.prefetched = plan.streamed = false;
    add_tile({256, 256}, true);
    if (!streaming_) return;
    plan.streamed = true;
    add_tile({256, 256}, true);
    if (plan.rows * width_ > 256 && plan.rows * width_ <= max_joined_bytes) {
      add_tile({max_joined_bytes, 128}, false);
    }
    if (std::min(plan.rows, plan.columns) * width_ < 2 * line_bytes) return;
    plan.in_strips = true;
    add_tile({256, width_ == 1 ? 512 : 1024}, true);
    add_tile({512, 512}, true);
    if (width_ <= 2) add_tile({128, 1024}, true);
    add_tile({width_ == 1 ? 256 : 512, 512}, false);
  }

  const CopyView& view_;
  const std::int64_t width_;
  const int rank_;
  const bool dense_rows_;
  const bool streaming_;
  const bool small_;
  const bool beyond_caches_;
  const AxisOrder by_source_;
  AxisOrder column_order_{};
  std::uint64_t columns_ = 0;  // a bit per axis
  std::vector<CopyPlan> plans_;
};

}  // namespace

AxisOrder source_order_of(const CopyView& view) {
  const auto distance = [&](std::size_t axis) {
    return static_cast<std::uint64_t>(std::abs(view.axes[axis].src)) - 1;
  };
  AxisOrder order{};
  for (std::size_t axis = 0; axis < view.axes.size(); ++axis) {
    std::size_t place = axis;
    for (; place > 0 && distance(order[place - 1]) > distance(axis); --place) {
      order[place] = order[place - 1];
    }
    order[place] = static_cast<std::uint8_t>(axis);
  }
  return order;
}

bool columns_share_alignment(const CopyView& view, const CopyPlan& plan) {
  return std::all_of(view.axes.begin() + plan.row_axes, view.axes.end(),
                     [](const CopyAxis& axis) { return axis.dst % line_bytes == 0; });
}

bool moves_lines(const CopyView& view, const CopyPlan& plan) {
  return plan.method == TileMethod::transpose ||
         (plan.method == TileMethod::gather && view.width == widest_element &&
          view.axes[0].dst == widest_element && plan.tile_rows >= 8);
}

bool packs_runs(const CopyView& view, const CopyPlan& plan) {
  const CopyAxis& inner = view.axes[0];
  const std::int64_t bytes = inner.extent * view.width;
  return plan.method == TileMethod::runs && !plan.staged && !plan.streamed &&
         plan.column_axes == 1 && view.width == widest_element && inner.src == view.width &&
         inner.dst == view.width && bytes >= 32 && bytes <= max_short_run_bytes &&
         (bytes & (bytes - 1)) == 0 && view.axes[plan.order[1]].dst == bytes;
}

Seam seam_of(const CopyView& view, const CopyPlan& plan) {
  if (plan.staged || !moves_lines(view, plan)) return {};
  if (view.elements() * view.width <= small_copy_bytes) return {};
  std::int64_t apart = 1;
  for (int place = plan.row_axes; place < plan.row_axes + plan.column_axes; ++place) {
    const CopyAxis& axis = view.axes[plan.order[place]];
    if (axis.dst == plan.rows * view.width) {
      // The first and last column along it go apart from the rest, which must outweigh them.
      return axis.extent * apart >= 24 && axis.extent >= 3 ? Seam{apart, axis} : Seam{};
    }
    apart *= axis.extent;
  }
  return {};
}

bool joins_columns(const CopyView& view, const CopyPlan& plan) {
  const std::int64_t column_bytes = plan.rows * view.width;
  return plan.staged && !plan.in_strips && plan.column_axes > 0 && plan.tile_rows == plan.rows &&
         view.axes[plan.order[plan.row_axes]].dst == column_bytes &&
         (column_bytes <= max_joined_bytes || plan.method == TileMethod::runs);
}

std::vector<CopyPlan> single_thread_plans(const CopyView& view, bool allow_streaming) {
  return PlanList(view, allow_streaming).build();
}

std::string describe(const CopyPlan& plan) {
  constexpr const char* methods[] = {"runs", "gather", "transpose", "interleave", "deinterleave"};
  return fmt::format(
      "{} {}x{} of {}x{}, {}{}{} order, {} thread{}", methods[static_cast<int>(plan.method)],
      plan.tile_rows, plan.tile_columns, plan.rows, plan.columns,
      plan.in_strips ? "in strips, "
      : plan.staged  ? "staged, "
                     : "",
      plan.streamed     ? "streamed, "
      : plan.prefetched ? "prefetched, "
                        : "",
      plan.source_order ? "source" : "destination", plan.threads, plan.threads == 1 ? "" : "s");
}

}  // namespace opgauge::model
