// What a plan will do, counted without running it. This follows src/kernels/copy.
#include <algorithm>
#include <cmath>

#include "machine/host.hpp"
#include "model/host/host_model.hpp"

namespace opgauge::model {
namespace {

template <std::size_t Count>
consteval std::size_t place_among(const std::string_view (&names)[Count], std::string_view name) {
  std::size_t place = 0;
  while (names[place] != name) ++place;  // A wrong name runs off the end, and does not compile.
  return place;
}

struct WorkName {
  consteval WorkName(const char* name) : place(place_among(work_names, name)) {}
  std::size_t place;
};

struct TrafficName {
  consteval TrafficName(const char* name) : place(place_among(traffic_names, name)) {}
  std::size_t place;
};

using Box = std::array<double, std::tuple_size_v<AxisOrder>>;

// The stretches of memory that a box of elements touches on one side.
struct Stretches {
  double count = 1;
  double bytes = 0;  // of each
  double pages = 1;  // that they lie in

  double lines() const { return count * std::max(1.0, bytes / line_bytes); }
};

// The share, 0 to 1, by which `lines` lines at this stride overfill the sets that they fall in.
double overfill(double lines, std::int64_t stride, double cache_bytes) {
  constexpr double ways = 8;
  const double period =
      std::min(static_cast<double>(std::max(stride & -stride, line_bytes)), cache_bytes / ways);
  return std::clamp(lines * period / cache_bytes - 0.5, 0.0, 2.0) / 2;
}

// Rises from 0 to 1 as there are more streams than a hardware prefetcher follows.
double crowding(double streams) {
  return std::max(0.0, 1 - 16 / streams);
}

class Counter {
 public:
  Counter(const CopyView& view, const CopyPlan& plan)
      : view_(view),
        plan_(plan),
        width_(static_cast<double>(view.width)),
        elements_(static_cast<double>(view.elements())),
        bytes_(elements_ * width_),
        rows_(static_cast<double>(plan.rows)),
        columns_(static_cast<double>(plan.columns)),
        row_tiles_(std::ceil(rows_ / static_cast<double>(plan.tile_rows))),
        column_tiles_(std::ceil(columns_ / static_cast<double>(plan.tile_columns))),
        tile_rows_(rows_ / row_tiles_),
        tile_columns_(columns_ / column_tiles_),
        column_visits_(elements_ / tile_rows_),
        column_axis_(plan.column_axes > 0 ? view.axes[plan.order[plan.row_axes]] : CopyAxis{}),
        aligned_(columns_share_alignment(view, plan)),
        moves_lines_(moves_lines(view, plan)) {
    counts_.tiles = column_visits_ / tile_columns_;
  }

  CopyCounts count() && {
    const AxisOrder by_source = source_order_of(view_);
    Box box;
    for (std::size_t axis = 0; axis < view_.axes.size(); ++axis) {
      box[axis] = static_cast<double>(view_.axes[axis].extent);
    }
    const double distinct_read_lines = stretches(box, by_source.data(), &CopyAxis::src).lines();
    const double distinct_written_lines = stretches(box, nullptr, &CopyAxis::dst).lines();
    counts_.read_bytes = distinct_read_lines * line_bytes;
    counts_.written_bytes = plan_.streamed ? 0 : distinct_written_lines * line_bytes;

    std::size_t place = 0;
    for (auto [axes, left] :
         {std::pair(plan_.row_axes, tile_rows_), std::pair(plan_.column_axes, tile_columns_)}) {
      for (; axes > 0; --axes) {
        double& extent = box[plan_.order[place++]];
        extent = std::min(extent, left);
        left /= extent;
      }
    }
    while (place < view_.axes.size()) box[plan_.order[place++]] = 1;

    count_moves();
    count_writes(stretches(box, nullptr, &CopyAxis::dst));
    const Stretches tile = stretches(box, by_source.data(), &CopyAxis::src);
    for (place = plan_.row_axes; place < view_.axes.size(); ++place) box[plan_.order[place]] = 1;
    count_reads(tile, stretches(box, by_source.data(), &CopyAxis::src));
    return counts_;
  }

 private:
  double& work(WorkName name) { return counts_.work[name.place]; }
  double& traffic(TrafficName name) { return counts_.traffic[name.place]; }

  Stretches stretches(const Box& box, const std::uint8_t* order,
                      std::int64_t CopyAxis::*side) const {
    constexpr double page_bytes = 4096;
    Stretches result{1, width_};
    double paged_bytes = width_;
    for (std::size_t place = 0; place < view_.axes.size(); ++place) {
      const std::size_t axis = order == nullptr ? place : order[place];
      const double stride = std::abs(static_cast<double>(view_.axes[axis].*side));
      if (stride < result.bytes + line_bytes) {
        result.bytes += stride * (box[axis] - 1);
      } else {
        result.count *= box[axis];
      }
      if (stride < paged_bytes + page_bytes) {
        paged_bytes += stride * (box[axis] - 1);
      } else {
        result.pages *= box[axis];
      }
    }
    result.pages *= std::max(1.0, paged_bytes / page_bytes);
    return result;
  }

  void count_moves() {
    work("tile") = counts_.tiles;
    if (plan_.method <= TileMethod::transpose) count_tables();
    switch (plan_.method) {
      case TileMethod::runs:
        return count_runs();
      case TileMethod::gather:
        (tile_rows_ < 8 ? work("gathered_short_element") : work("gathered_column")) =
            tile_rows_ < 8 ? elements_ : column_visits_;
        (moves_lines_                    ? work("paired_element")
         : view_.width == widest_element ? work("gathered_16_bytes")
                                         : work("gathered_element")) = elements_;
        return;
      case TileMethod::transpose:
        return count_transposes();
      case TileMethod::interleave:
        work("interleaved_byte") = bytes_;
        return;
      case TileMethod::deinterleave:
        work("deinterleaved_byte") = bytes_;
        return;
    }
  }

  // Tiles share a table if they span whole laps of all but the outermost axis of its group.
  bool shares_table(int first_axis, int axes, std::int64_t tile) const {
    std::int64_t lap = 1;
    for (int place = first_axis; place + 1 < first_axis + axes; ++place) {
      lap *= view_.axes[plan_.order[place]].extent;
    }
    return tile % lap == 0;
  }

  // There are two of each table, and each is filled a lap of its innermost axis at a time.
  void count_tables() {
    const auto fills = [&](int axes, double tiles, bool shared) {
      if (axes == 1) return 0.0;  // kept from the last copy
      return tiles == 1 || shared ? std::min(2.0, counts_.tiles) : counts_.tiles;
    };
    const double column_entries =
        (plan_.method == TileMethod::transpose ? 1 : 2) * tile_columns_ *
        fills(plan_.column_axes, column_tiles_,
              shares_table(plan_.row_axes, plan_.column_axes, plan_.tile_columns));
    const double row_entries =
        plan_.method == TileMethod::runs
            ? 0
            : tile_rows_ * fills(plan_.row_axes, row_tiles_,
                                 shares_table(0, plan_.row_axes, plan_.tile_rows));
    work("table_entry") = column_entries + row_entries;
    work("table_lap") = column_entries / static_cast<double>(column_axis_.extent) +
                        row_entries / static_cast<double>(view_.axes[0].extent);
  }

  bool is_long_dense_run() {
    return work("dense_byte") > 0 &&
           (rows_ * width_ > max_short_run_bytes || (plan_.streamed && !plan_.staged));
  }

  void count_runs() {
    const CopyAxis& inner = view_.axes[0];
    const std::int64_t step = inner.src / view_.width;
    const bool vectors = inner.dst == view_.width && view_.width < widest_element &&
                         inner.src % view_.width == 0 && step >= -1 && step <= 4;
    (packs_runs(view_, plan_) ? work("packed_run") : work("run")) = column_visits_;
    if (inner.dst == view_.width && inner.src == view_.width) {
      work("dense_byte") = bytes_;
      // Its ends take branches that depend on where it lies.
      if (rows_ * width_ < 32) work("tiny_run") = column_visits_;
      if (is_long_dense_run()) work("ragged_run") = column_visits_;
    } else if (vectors) {
      // The end of a run, short of a vector, goes by elements.
      work("stepped_run") = column_visits_;
      const std::int64_t unread = step > 1;  // a vector would read past the last element
      work("strided_element") =
          column_visits_ * ((plan_.tile_rows - unread) % (16 / view_.width) + unread);
      (step == 0  ? work("fill_byte")
       : step < 0 ? work("reversed_byte")
                  : work("stepped_byte")) = bytes_ * std::max(1.0, static_cast<double>(step));
    } else {
      work("strided_element") = elements_;
    }
  }

  void count_transposes() {
    const double block_columns = 16 / width_;
    if (std::min(rows_, columns_) < block_columns) {
      work("strided_element") = elements_;
      return;
    }
    const auto overlap = [](double extent, double tile, double block) {
      const double rest = extent - std::floor(extent / tile) * tile;
      return (std::floor(extent / tile) * std::ceil(tile / block) + std::ceil(rest / block)) *
             block / extent;
    };
    const double bytes = bytes_ *
                         overlap(rows_, static_cast<double>(plan_.tile_rows), 2 * block_columns) *
                         overlap(columns_, static_cast<double>(plan_.tile_columns), block_columns);
    (view_.width == 1   ? work("transposed_byte_of_1")
     : view_.width == 2 ? work("transposed_byte_of_2")
     : view_.width == 4 ? work("transposed_byte_of_4")
                        : work("transposed_byte_of_8")) = bytes;
    if (!plan_.staged && column_axis_.dst % 32 != 0) work("straddling_byte") = bytes;
  }

  void count_reads(const Stretches& tile, const Stretches& column) {
    const double lines = tile.lines() * counts_.tiles;
    const double jumps = tile.count * counts_.tiles;
    const bool turns = plan_.method == TileMethod::transpose;
    const bool prefetches = plan_.prefetched || is_long_dense_run();
    if (plan_.prefetched) work("prefetch") = bytes_ / line_bytes * (plan_.streamed ? 1 : 2);
    (plan_.staged ? traffic("looked_ahead_line")
     : prefetches ? traffic("prefetched_line")
                  : traffic("read_line")) = lines;
    // The hardware learns a steady step between runs, if several share a page.
    const bool steady = plan_.method == TileMethod::runs && std::abs(column_axis_.src) <= 2048;
    (plan_.staged || prefetches ? traffic("prefetched_jump")
     : steady                   ? traffic("steady_jump")
                                : traffic("read_jump")) = jumps;
    traffic("read_page") = tile.pages * counts_.tiles;
    if (!plan_.source_order) traffic("far_jump") = jumps;

    const auto l1 = static_cast<double>(host().l1_bytes);
    const auto l2 = static_cast<double>(host().l2_bytes);
    const bool cells = view_.axes[0].src == view_.width && plan_.row_axes > 1;
    const std::int64_t stride = view_.axes[cells ? 1 : 0].src;
    if (turns) {
      // A square reads a line's worth of rows at once, and the next goes on in all of the tile's.
      const double streams = std::min(column.count, line_bytes / width_);
      if (!plan_.in_strips) work("read_conflict") = lines * overfill(streams, stride, l1);
      traffic("evicted_read_line") =
          lines * overfill((plan_.staged || plan_.prefetched ? 2 : 1) * column.count, stride, l2);
      if (plan_.prefetched)
        traffic("evicted_prefetch") = lines * overfill(column.count, stride, l1);
    } else if (std::abs(stride) >= line_bytes && (cells || view_.axes[0].src != view_.width)) {
      // Each column takes a little from each of these lines, and the next comes back for more.
      const double streams = column.count;
      const double revisits = std::max(0.0, column_visits_ * streams - lines);
      work("element_conflict") = revisits * overfill(streams, stride, l1);
      traffic("evicted_element") = revisits * overfill(streams, stride, l2);
    }
    if (!plan_.staged && (turns || plan_.method == TileMethod::gather)) {
      (plan_.prefetched ? traffic("crowded_prefetch") : traffic("crowded_read_line")) =
          lines * crowding(column.pages);
    }
  }

  void count_writes(const Stretches& tile) {
    const double lines = tile.lines() * counts_.tiles;
    const double jumps = tile.count * counts_.tiles;
    const bool joined = joins_columns(view_, plan_);
    if (plan_.staged) {
      work("flushed_byte") = bytes_;
      work("flushed_run") = joined ? jumps : column_visits_;
    }
    if (plan_.streamed) {
      // Where each column has its own alignment, or is one piece, it has parts of lines at its
      // ends.
      const bool shifts =
          plan_.in_strips || (aligned_ && (plan_.tile_rows < plan_.rows || !plan_.staged) &&
                              plan_.method != TileMethod::runs);
      work("streamed_line") = lines;
      work("streamed_page") = tile.pages * counts_.tiles;
      work("scattered_streamed_line") = jumps;
      work("conflicting_streamed_line") = jumps * overfill(64, column_axis_.dst, 128 << 10);
      const Seam seam = seam_of(view_, plan_);
      const auto seam_extent = static_cast<double>(seam.axis.extent);
      work("partial_line") = joined   ? jumps
                             : shifts ? elements_ / rows_ / seam_extent
                                      : column_visits_;
      return;
    }
    (plan_.staged       ? traffic("flushed_line")
     : plan_.prefetched ? traffic("prefetched_write_line")
                        : traffic("write_line")) = lines;
    (plan_.prefetched ? traffic("prefetched_write_jump") : traffic("write_jump")) = jumps;
    traffic("write_page") = tile.pages * counts_.tiles;
    // Runs that take turns at several stretches leave the hardware's prefetcher behind.
    if (plan_.method == TileMethod::runs && !plan_.staged &&
        column_axis_.dst > plan_.rows * view_.axes[0].dst + line_bytes) {
      traffic("scattered_run") = column_visits_;
      work("run_conflict") = column_visits_ * overfill(std::min(tile.count, 64.0), column_axis_.dst,
                                                       static_cast<double>(host().l1_bytes));
    }
    if (plan_.method != TileMethod::runs && row_tiles_ > 1) {
      if (!aligned_) traffic("ragged_write_jump") = jumps;
      if (plan_.source_order) counts_.contended_lines = columns_ * (aligned_ ? 1 : 2);
    }
    if (plan_.staged || plan_.method != TileMethod::transpose) return;
    // A band writes one line of each column, and comes back for the next.
    const double streams = column_axis_.dst <= line_bytes ? 1 : tile_columns_;
    if (!plan_.prefetched) traffic("crowded_write_line") = lines * crowding(streams);
    traffic("evicted_write_line") =
        lines * overfill(streams, column_axis_.dst, static_cast<double>(host().l2_bytes));
    work("write_conflict") =
        lines * overfill(std::min(streams, line_bytes / width_), column_axis_.dst,
                         static_cast<double>(host().l1_bytes));
  }

  const CopyView& view_;
  const CopyPlan& plan_;
  const double width_;
  const double elements_;
  const double bytes_;
  const double rows_;
  const double columns_;
  const double row_tiles_;
  const double column_tiles_;
  const double tile_rows_;  // on average
  const double tile_columns_;
  const double column_visits_;
  const CopyAxis column_axis_;
  const bool aligned_;
  const bool moves_lines_;
  CopyCounts counts_;
};

}  // namespace

CopyCounts count_copy(const CopyView& view, const CopyPlan& plan) {
  return Counter(view, plan).count();
}

}  // namespace opgauge::model
