#include "model/host/copy_view.hpp"

#include <algorithm>
#include <bit>

#include "core/error.hpp"
#include "model/axis_rules.hpp"

namespace opgauge::model {
namespace {

// Low enough that no sum or product of strides and extents further on can overflow.
constexpr std::int64_t max_span_bytes = std::int64_t{1} << 60;

std::int64_t bounded_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product >= max_span_bytes ||
      product <= -max_span_bytes) {
    fail<std::invalid_argument>("copy: the shape and strides span 2^60 bytes or more");
  }
  return product;
}

void check_rank(const char* side, std::span<const std::int64_t> strides, std::size_t rank) {
  if (!strides.empty() && strides.size() != rank) {
    fail<std::invalid_argument>("copy: the {} has {} strides for {} axes", side, strides.size(),
                                rank);
  }
}

void reverse_axis(CopyView& view, CopyAxis& axis) {
  view.src_offset += axis.src * (axis.extent - 1);
  view.dst_offset += axis.dst * (axis.extent - 1);
  axis.src = -axis.src;
  axis.dst = -axis.dst;
}

void merge_axes(std::vector<CopyAxis>& axes) {
  std::size_t last = 0;
  for (std::size_t next = 1; next < axes.size(); ++next) {
    if (continues_run(axes[next], axes[last], axes[last].extent)) {
      axes[last].extent *= axes[next].extent;
    } else {
      axes[++last] = axes[next];
    }
  }
  axes.resize(last + 1);
}

void widen_element(CopyView& view) {
  CopyAxis& inner = view.axes.front();
  if (inner.src != view.width || inner.dst != view.width) return;
  const std::int64_t bytes = inner.extent * view.width;
  view.width = std::min(widest_element, bytes & -bytes);
  inner = {bytes / view.width, view.width, view.width};
  if (inner.extent == 1 && view.axes.size() > 1) view.axes.erase(view.axes.begin());
}

}  // namespace

std::int64_t CopyView::elements() const {
  std::int64_t count = axes.empty() ? 0 : 1;
  for (const CopyAxis& axis : axes) count *= axis.extent;
  return count;
}

CopyView normalize_copy(std::size_t element_bytes, std::span<const std::int64_t> shape,
                        std::span<const std::int64_t> src_strides,
                        std::span<const std::int64_t> dst_strides) {
  check_rank("source", src_strides, shape.size());
  check_rank("destination", dst_strides, shape.size());
  CopyView view{.width = static_cast<std::int64_t>(element_bytes)};
  const std::int64_t least = shape.empty() ? 1 : *std::min_element(shape.begin(), shape.end());
  if (least < 0) fail<std::invalid_argument>("copy: the extent {} is negative", least);
  if (least == 0) return view;

  view.axes.reserve(shape.size());
  std::int64_t dense = view.width;
  std::int64_t src_span = 0;
  std::int64_t dst_span = 0;
  for (std::size_t index = shape.size(); index-- > 0;) {
    if (shape[index] == 1) continue;
    const auto stride_in = [&](std::span<const std::int64_t> strides, std::int64_t& span) {
      const auto stride = strides.empty() ? dense : bounded_product(strides[index], view.width);
      span = bounded_product(span + std::abs(bounded_product(stride, shape[index] - 1)), 1);
      return stride;
    };
    CopyAxis axis{shape[index], stride_in(src_strides, src_span), stride_in(dst_strides, dst_span)};
    if (axis.dst < 0) reverse_axis(view, axis);
    view.axes.push_back(axis);
    dense = bounded_product(dense, shape[index]);
  }
  if (view.axes.empty()) view.axes.push_back({1, view.width, view.width});

  std::sort(view.axes.begin(), view.axes.end(),
            [](const CopyAxis& a, const CopyAxis& b) { return a.dst < b.dst; });
  merge_axes(view.axes);
  widen_element(view);
  // Vector loads run forwards, and only the innermost axis needs to be written that way.
  for (CopyAxis& axis : std::span(view.axes).subspan(1)) {
    if (axis.src == -view.width) reverse_axis(view, axis);
  }
  return view;
}

}  // namespace opgauge::model
