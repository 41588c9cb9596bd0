#include "core/layout.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "core/error.hpp"

namespace opgauge {
namespace {

// Calls move(dense byte offset, strided byte offset, bytes) until all elements are covered.
template <std::size_t Width, class Move>
void walk_elements(const Layout& layout, std::int64_t count, Move move) {
  constexpr auto width = static_cast<std::int64_t>(Width);
  const std::int64_t length = layout.shape.back();
  const std::int64_t step = layout.strides.back();
  Shape index(layout.shape.size() - 1, 0);
  std::int64_t offset = 0;
  for (std::int64_t row = 0; row < count; row += length) {
    for (std::int64_t i = 0; i < length; ++i) {
      move((row + i) * width, (offset + i * step) * width, Width);
    }
    for (std::size_t axis = index.size(); axis-- > 0;) {
      if (++index[axis] < layout.shape[axis]) {
        offset += layout.strides[axis];
        break;
      }
      offset -= layout.strides[axis] * (layout.shape[axis] - 1);
      index[axis] = 0;
    }
  }
}

template <class Move>
void walk_layout(const Layout& layout, Move move) {
  const std::int64_t count = element_count(layout.shape);
  if (count == 0) return;
  if (layout.is_dense()) return move(0, 0, count * size_of(layout.dtype));
  switch (size_of(layout.dtype)) {
    case 1:
      return walk_elements<1>(layout, count, move);
    case 2:
      return walk_elements<2>(layout, count, move);
    case 4:
      return walk_elements<4>(layout, count, move);
    case 8:
      return walk_elements<8>(layout, count, move);
    default:
      return walk_elements<16>(layout, count, move);
  }
}

}  // namespace

bool Layout::is_known() const {
  return std::find(shape.begin(), shape.end(), unknown_extent) == shape.end();
}

bool Layout::is_dense() const {
  if (strides.empty()) return true;
  const Shape dense = dense_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != dense[axis]) return false;
  }
  return true;
}

Shape Layout::explicit_strides() const {
  return strides.empty() ? dense_strides(shape) : strides;
}

Footprint footprint_of(const Layout& layout) {
  const std::int64_t count = element_count(layout.shape);
  if (count == 0 || layout.strides.empty()) return {count, 0};
  Footprint footprint{1, 0};
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    constexpr std::int64_t limit = 1LL << 59;
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(layout.shape[axis] - 1, layout.strides[axis], &reach) ||
        reach < -limit || reach > limit || (footprint.elements += std::abs(reach)) > limit) {
      fail("the strides of shape {} span more than 2^59 elements", format_shape(layout.shape));
    }
    if (reach < 0) footprint.origin -= reach;
  }
  return footprint;
}

bool may_overlap(const Layout& layout) {
  if (layout.strides.empty() || footprint_of(layout).elements == 0) return false;
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (layout.shape[axis] > 1) {
      axes.emplace_back(std::abs(layout.strides[axis]), layout.shape[axis]);
    }
  }
  std::sort(axes.begin(), axes.end());
  std::int64_t reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (stride <= reach) return true;
    reach += stride * (extent - 1);
  }
  return false;
}

void scatter(const Tensor& values, const Layout& layout, void* origin) {
  if (values.dtype() != layout.dtype || values.shape() != layout.shape) {
    throw std::logic_error("scatter into a layout of another dtype or shape");
  }
  walk_layout(layout, [&](std::int64_t dense, std::int64_t strided, std::size_t bytes) {
    std::memcpy(static_cast<std::byte*>(origin) + strided, values.data() + dense, bytes);
  });
}

Tensor gather(const Layout& layout, const void* origin) {
  Tensor values = Tensor::uninitialized(layout.dtype, layout.shape);
  walk_layout(layout, [&](std::int64_t dense, std::int64_t strided, std::size_t bytes) {
    std::memcpy(values.data() + dense, static_cast<const std::byte*>(origin) + strided, bytes);
  });
  return values;
}

Tensor as_stored(const Tensor& values, const Layout& layout) {
  if (!may_overlap(layout)) return values;
  const Footprint footprint = footprint_of(layout);
  // A copy of a span that is mostly gaps would cost more than a table of the elements.
  if (footprint.elements / 64 > values.size()) {
    std::unordered_map<std::int64_t, std::int64_t> last_at;
    walk_layout(layout, [&](auto dense, auto strided, auto) { last_at[strided] = dense; });
    Tensor stored = Tensor::uninitialized(layout.dtype, layout.shape);
    walk_layout(layout, [&](std::int64_t dense, std::int64_t strided, std::size_t bytes) {
      std::memcpy(stored.data() + dense, values.data() + last_at[strided], bytes);
    });
    return stored;
  }
  Tensor memory = Tensor::uninitialized(layout.dtype, {footprint.elements});
  std::byte* origin = memory.data() + footprint.origin * size_of(layout.dtype);
  scatter(values, layout, origin);
  return gather(layout, origin);
}

}  // namespace opgauge
