#include "gpu_kernels/copy/copy.hpp"

#include <algorithm>
#include <bit>

#include "core/error.hpp"
#include "kernels/copy/checks.hpp"

namespace opgauge::gpu_kernels {
namespace {

#include "gpu_kernels/copy/copy.cl"

using model::CopyView;
using Axes = std::vector<model::CopyAxis>;
using Side = i64 model::CopyAxis::*;

constexpr i64 packet_bytes = 16;
// Device memory is near its best for pieces of this size.
constexpr i64 long_run_bytes = 1024;

std::string copy_text(int width) {
  return fmt::format("#define WIDTH {}\ntypedef {} Element;\n", width,
                     width == packet_bytes ? "uint4" : fmt::format("u{}", 8 * width)) +
#include "copy.cl.inc"
      ;
}

// The largest power of two up to 16 that divides one side's origin and strides, but for an axis's.
i64 alignment_of(i64 origin, const Axes& axes, Side side, const model::CopyAxis* apart = nullptr) {
  i64 bits = origin | packet_bytes;
  for (const model::CopyAxis& axis : axes) bits |= &axis == apart ? 0 : axis.*side;
  return bits & -bits;
}

Axes::iterator nearest_in(Axes& axes, Side side, std::size_t first = 0) {
  // A broadcast axis reads nothing new, so it is no neighbour.
  const auto distance = [side](const model::CopyAxis& axis) {
    return axis.*side == 0 ? INT64_MAX : std::abs(axis.*side);
  };
  return std::min_element(axes.begin() + first, axes.end(),
                          [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
}

i64 product_of_extents(const Axes& axes) {
  return CopyView{.axes = axes}.elements();
}

// Short runs that change places are visited so that their neighbours on both sides move at about
// the same time: first a long run of the destination, and then the source's order.
void order_for_locality(Axes& axes, i64 width) {
  std::size_t kept = 1;
  for (i64 bytes = axes[0].extent * width; kept < axes.size() && bytes < long_run_bytes; ++kept) {
    const model::CopyAxis axis = axes[kept];
    i64 part = divide_up(long_run_bytes, bytes);
    while (part < std::min<i64>(axis.extent, long_run_bytes) && axis.extent % part != 0) ++part;
    if (part < axis.extent && axis.extent % part == 0) {
      axes[kept].extent = part;
      axes.push_back({axis.extent / part, axis.src * part, axis.dst * part});
    }
    bytes *= axes[kept].extent;
  }
  if (axes[0].extent * width >= long_run_bytes) return;
  for (; kept < axes.size(); ++kept) {
    std::iter_swap(axes.begin() + kept, nearest_in(axes, &model::CopyAxis::src, kept));
  }
}

struct Matrix {
  Axes rows;  // begins with the destination's innermost axis
  Axes columns;
};

// Each side takes further axes until it is long enough that ragged tiles are few.
Matrix as_matrix(Axes axes, i64 width) {
  Matrix matrix;
  const auto take = [&axes](Axes& taken, Side side) {
    const auto next = nearest_in(axes, side);
    taken.push_back(*next);
    axes.erase(next);
  };
  // Threads that leave a very short side do best to go on along the other, unless it continues.
  const auto can_grow = [&](const Axes& taken, Side side) {
    const model::CopyAxis& last = taken.back();
    return product_of_extents(taken) * width >= 64 ||
           (*nearest_in(axes, side)).*side == last.*side * last.extent;
  };
  take(matrix.rows, &model::CopyAxis::dst);
  take(matrix.columns, &model::CopyAxis::src);
  while (!axes.empty()) {
    const i64 rows = product_of_extents(matrix.rows);
    const i64 columns = product_of_extents(matrix.columns);
    const bool rows_are_short =
        rows < 2 * LONGEST_SIDE && (rows <= columns || columns >= 2 * LONGEST_SIDE);
    if (can_grow(matrix.rows, &model::CopyAxis::dst) &&
        (rows_are_short || !can_grow(matrix.columns, &model::CopyAxis::src))) {
      take(matrix.rows, &model::CopyAxis::dst);
    } else {
      take(matrix.columns, &model::CopyAxis::src);
    }
  }
  return matrix;
}

// As square as the matrix allows.
void choose_tile(CopyJob& job, i64 width) {
  const int area = std::countr_zero(static_cast<u64>(TILE_BYTES / width));
  const auto shift_for = [](u32 extent, int most) {
    return std::min<int>(
        {static_cast<int>(std::bit_width(extent - 1)), most, std::countr_zero(u32{LONGEST_SIDE})});
  };
  job.column_shift = shift_for(job.columns, area - shift_for(job.rows, area / 2));
  job.row_shift = shift_for(job.rows, area - job.column_shift);
}

class Copier {
 public:
  Copier(Queue& queue, void* source, void* destination, i64 per_launch)
      : queue_(queue), buffers_{source, destination}, per_launch_(per_launch) {}

  void run(CopyView view) const {
    const model::CopyAxis inner = view.axes[0];
    if (view.axes.size() == 1 && inner.src == view.width && inner.dst == view.width) {
      return queue_.copy_bytes({buffers_[0], view.src_offset}, {buffers_[1], view.dst_offset},
                               inner.extent * view.width);
    }
    narrow_to_alignment(view);
    run_in_parts(view);
  }

 private:
  i64 alignment(const CopyView& view, const Axes& axes, Side side,
                const model::CopyAxis* apart = nullptr) const {
    const bool from = side == &model::CopyAxis::src;
    // An OpenCL buffer begins at an aligned address.
    const i64 base = queue_.traits().is_cuda ? reinterpret_cast<i64>(buffers_[from ? 0 : 1]) : 0;
    return alignment_of(base + (from ? view.src_offset : view.dst_offset), axes, side, apart);
  }

  // The view's elements may lie anywhere, but a device faults on a misaligned access.
  void narrow_to_alignment(CopyView& view) const {
    const i64 word = std::min({view.width, alignment(view, view.axes, &model::CopyAxis::src),
                               alignment(view, view.axes, &model::CopyAxis::dst)});
    if (word == view.width) return;
    model::CopyAxis words{view.width / word, word, word};
    if (view.axes[0].src == view.width && view.axes[0].dst == view.width) {
      words.extent *= view.axes[0].extent;
      view.axes.erase(view.axes.begin());
    }
    view.axes.insert(view.axes.begin(), words);
    view.width = word;
  }

  void run_in_parts(const CopyView& view) const {
    if (view.elements() <= per_launch_) return launch(view);
    const model::CopyAxis outer = view.axes.back();
    for (const bool second : {false, true}) {
      const i64 begin = second ? outer.extent / 2 : 0;
      CopyView part = view;
      part.axes.back().extent = second ? outer.extent - begin : outer.extent / 2;
      part.src_offset += begin * outer.src;
      part.dst_offset += begin * outer.dst;
      if (part.axes.back().extent == 1 && part.axes.size() > 1) part.axes.pop_back();
      run_in_parts(part);
    }
  }

  void launch(const CopyView& view) const {
    Axes axes = view.axes;
    CopyJob job{.from = view.src_offset, .to = view.dst_offset, .columns = 1};
    const bool turns = axes[0].src != 0 && nearest_in(axes, &model::CopyAxis::src) != axes.begin();
    i64 tasks = 0;
    if (turns) {
      const Matrix matrix = as_matrix(axes, view.width);
      axes = matrix.rows;
      axes.insert(axes.end(), matrix.columns.begin(), matrix.columns.end());
      job.row_axes = static_cast<int>(matrix.rows.size());
      job.rows = product_of_extents(matrix.rows);
      job.columns = product_of_extents(matrix.columns);
      choose_tile(job, view.width);
      const auto has_packets = [&](const model::CopyAxis& axis, Side side) {
        return axis.*side == view.width && axis.extent * view.width % packet_bytes == 0 &&
               alignment(view, axes, side, &axis) == packet_bytes;
      };
      job.wide_loads = has_packets(axes[job.row_axes], &model::CopyAxis::src);
      job.wide_stores = has_packets(axes[0], &model::CopyAxis::dst);
      tasks =
          divide_up(job.rows, 1 << job.row_shift) * divide_up(job.columns, 1 << job.column_shift);
    } else {
      if (axes[0].src != 0) order_for_locality(axes, view.width);
      job.rows = view.elements();
      tasks = divide_up(job.rows, RUN_ITEMS * group_size);
    }
    for (const model::CopyAxis& axis : axes) {
      // Division by a constant, as Granlund and Montgomery give it.
      const u64 extent = axis.extent;
      const u64 magic = ((std::bit_ceil(extent) - extent) << 32) / extent + 1;
      job.axes[job.rank++] = {static_cast<u32>(extent), static_cast<u32>(magic), axis.src,
                              axis.dst};
    }
    queue_.launch(copy_program(static_cast<int>(view.width)), turns ? "copy_tiles" : "copy_runs",
                  tasks, bytes_of(job), buffers_);
  }

  Queue& queue_;
  void* buffers_[2];
  i64 per_launch_;
};

kernels::Overlap overlap_on(const Queue& queue, const CopyView& view, const DeviceView& source,
                            const DeviceView& destination) {
  // Different handles are different memory; one handle serves as an address for both sides.
  if (!queue.traits().is_cuda && source.view.data != destination.view.data) {
    return kernels::Overlap::none;
  }
  const auto origin = [](const DeviceView& side) {
    return reinterpret_cast<void*>(reinterpret_cast<i64>(side.view.data) + side.offset);
  };
  return kernels::overlap_of(view, origin(source), origin(destination));
}

}  // namespace

GroupProgram copy_program(int width) {
  return {copy_text, width};
}

void copy(Queue& queue, const DeviceView& source, const DeviceView& destination, i64 per_launch) {
  if (is_sub_byte(source.view.dtype)) return copy_from(queue, source, 0, destination);
  CopyView view = kernels::checked_view(source.readable(), destination.view);
  if (view.axes.empty()) return;
  const kernels::Overlap overlap = overlap_on(queue, view, source, destination);
  if (overlap == kernels::Overlap::none) {
    view.src_offset += source.offset;
    view.dst_offset += destination.offset;
    Copier(queue, source.view.data, destination.view.data, per_launch).run(std::move(view));
  } else if (overlap == kernels::Overlap::partial) {
    const auto [shape, strides, count] = kernels::temporary_for(source.readable());
    const DType dtype = source.view.dtype;
    const std::shared_ptr<void> temporary = queue.allocate(count * size_of(dtype));
    copy(queue, {{source.view.data, dtype, shape, source.view.strides}, source.offset},
         {{temporary.get(), dtype, shape}}, per_launch);
    copy(queue, {{temporary.get(), dtype, source.view.shape, strides}}, destination, per_launch);
  }
}

}  // namespace opgauge::gpu_kernels
