#include "kernels/copy/checks.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"

namespace opgauge::kernels {
namespace {

using model::CopyAxis;
using model::CopyView;

// Marks the places of the elements that the first `rank` axes reach. False if one is taken.
bool mark_places(const CopyView& view, std::size_t rank, std::int64_t unit, std::int64_t place,
                 std::vector<bool>& taken) {
  if (rank == 0) {
    const auto first = taken.begin() + place / unit;
    const auto last = first + view.width / unit;
    if (std::find(first, last, true) != last) return false;
    std::fill(first, last, true);
    return true;
  }
  const CopyAxis& axis = view.axes[rank - 1];
  for (std::int64_t i = 0; i < axis.extent; ++i) {
    if (!mark_places(view, rank - 1, unit, place + i * std::abs(axis.dst), taken)) return false;
  }
  return true;
}

// Exact. Axes that each step over all inner ones cannot collide; those that interleave are tried.
bool destination_overlaps_itself(const CopyView& view, std::int64_t element_bytes) {
  std::int64_t span = view.width;
  std::int64_t doubtful_span = 0;
  std::size_t doubtful_rank = 0;
  for (std::size_t rank = 1; rank <= view.axes.size(); ++rank) {
    const CopyAxis& axis = view.axes[rank - 1];
    if (axis.dst == 0) return true;
    const bool interleaves = std::abs(axis.dst) < span;
    span += std::abs(axis.dst) * (axis.extent - 1);
    if (interleaves) {
      doubtful_rank = rank;
      doubtful_span = span;
    }
  }
  if (doubtful_rank == 0) return false;
  std::vector<bool> taken(doubtful_span / element_bytes);
  return !mark_places(view, doubtful_rank, element_bytes, 0, taken);
}

struct AddressRange {
  std::uintptr_t begin;
  std::uintptr_t end;
};

AddressRange addresses_of(const CopyView& view, const void* data, std::int64_t offset,
                          std::int64_t CopyAxis::*side) {
  const std::uintptr_t origin = reinterpret_cast<std::uintptr_t>(data) + offset;
  AddressRange range{origin, origin + view.width};
  for (const CopyAxis& axis : view.axes) {
    (axis.*side < 0 ? range.begin : range.end) += axis.*side * (axis.extent - 1);
  }
  return range;
}

}  // namespace

CopyView checked_view(const TensorView& source, const MutableTensorView& destination) {
  if (source.dtype != destination.dtype) {
    fail<std::invalid_argument>("copy: the source is {}, but the destination is {}",
                                name_of(source.dtype), name_of(destination.dtype));
  }
  if (!std::ranges::equal(source.shape, destination.shape)) {
    fail<std::invalid_argument>("copy: the source has shape {}, but the destination {}",
                                format_shape(source.shape), format_shape(destination.shape));
  }
  const std::size_t element_bytes = size_of(source.dtype);
  CopyView view =
      model::normalize_copy(element_bytes, source.shape, source.strides, destination.strides);
  if (destination_overlaps_itself(view, static_cast<std::int64_t>(element_bytes))) {
    fail<std::invalid_argument>(
        "copy: the destination overlaps itself: with shape {} and strides [{}], two elements share "
        "an address",
        format_shape(destination.shape), fmt::join(destination.strides, ", "));
  }
  return view;
}

void require_data(const void* source, const void* destination) {
  if (source == nullptr || destination == nullptr) {
    fail<std::invalid_argument>("copy: the {} has no data",
                                source == nullptr ? "source" : "destination");
  }
}

Overlap overlap_of(const CopyView& view, const void* source, const void* destination) {
  require_data(source, destination);
  const AddressRange from = addresses_of(view, source, view.src_offset, &CopyAxis::src);
  const AddressRange to = addresses_of(view, destination, view.dst_offset, &CopyAxis::dst);
  if (from.end <= to.begin || to.end <= from.begin) return Overlap::none;
  const auto stays = [](const CopyAxis& axis) { return axis.src == axis.dst; };
  const bool same = source == destination && std::ranges::all_of(view.axes, stays);
  return same ? Overlap::same_elements : Overlap::partial;
}

Temporary temporary_for(const TensorView& source) {
  Shape shape(source.shape.begin(), source.shape.end());
  for (std::size_t axis = 0; axis < source.strides.size(); ++axis) {
    if (source.strides[axis] == 0) shape[axis] = 1;
  }
  Shape strides(shape.size());
  std::int64_t count = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; count *= shape[axis]) {
    strides[axis] = shape[axis] == 1 ? 0 : count;
  }
  return {std::move(shape), std::move(strides), count};
}

}  // namespace opgauge::kernels
