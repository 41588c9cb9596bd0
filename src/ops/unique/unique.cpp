#include "ops/unique/unique.hpp"

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "ops/unique/bits.hpp"

namespace opgauge {
namespace {

// A number that orders as the element does. Both zeros get one, and all NaNs the highest.
std::uint64_t rank_of_element(DType dtype, const ElementBits& format, std::uint64_t bits) {
  if (dtype == DType::boolean) return bits != 0 ? 1 : 0;
  if (!is_floating(dtype)) return is_signed_integer(dtype) ? bits ^ format.sign : bits;
  if (format.is_nan(bits)) return format.all;
  const std::uint64_t magnitude = bits & ~format.sign;
  return (bits & format.sign) != 0 ? format.sign - magnitude : format.sign + magnitude;
}

// Each slice as a string of big-endian ranks, so that memcmp orders slices.
struct SliceKeys {
  std::int64_t length;
  std::vector<std::uint8_t> bytes;
  std::vector<std::uint8_t> has_nan;

  SliceKeys(const Tensor& x, const AxisSplit& slices)
      : length(slices.outer * slices.inner * size_of(x.dtype())),
        bytes(x.bytes() + 1),  // memcmp must not get a null pointer
        has_nan(slices.extent) {
    const ElementBits format(x.dtype());
    parallel_ranges(slices.extent, (1 << 18) / (length + 1), [&](auto begin, auto end) {
      for (std::int64_t slice = begin; slice < end; ++slice) {
        std::uint8_t* key = &bytes[slice * length];
        for (std::int64_t outer = 0; outer < slices.outer; ++outer) {
          for (std::int64_t inner = 0; inner < slices.inner; ++inner) {
            const auto bits =
                format.load(x, (outer * slices.extent + slice) * slices.inner + inner);
            if (format.is_nan(bits)) has_nan[slice] = 1;
            const std::uint64_t rank = rank_of_element(x.dtype(), format, bits);
            for (int shift = format.width - 8; shift >= 0; shift -= 8) *key++ = rank >> shift;
          }
        }
      }
    });
  }

  // The first eight bytes travel with the index, which spares the sort most of its cache misses.
  struct Entry {
    std::uint64_t head;
    std::int64_t slice;
  };

  Entry entry(std::int64_t slice) const {
    std::uint64_t head = 0;
    for (int i = 0; i < 8 && i < length; ++i) head = head << 8 | bytes[slice * length + i];
    return {head, slice};
  }

  int compare(const Entry& a, const Entry& b) const {
    if (a.head != b.head) return a.head < b.head ? -1 : 1;
    return length <= 8 ? 0
                       : std::memcmp(&bytes[a.slice * length], &bytes[b.slice * length], length);
  }
};

Tensor take_slices(const Tensor& x, const UniqueGeometry& geometry, const Shape& chosen) {
  Shape shape = geometry.axis ? x.shape() : Shape{0};
  shape[geometry.axis.value_or(0)] = std::ssize(chosen);
  Tensor y = Tensor::uninitialized(x.dtype(), shape);
  const std::size_t run = geometry.slices.inner * size_of(x.dtype());
  std::byte* target = y.data();
  for (std::int64_t outer = 0; outer < geometry.slices.outer && y.size() > 0; ++outer) {
    for (const std::int64_t slice : chosen) {
      std::memcpy(target, x.data() + (outer * geometry.slices.extent + slice) * run, run);
      target += run;
    }
  }
  return y;
}

Tensors evaluate_unique(const Call& call) {
  const Tensor& x = call.inputs[0].value();
  const UniqueGeometry geometry = unique_geometry(call.node, call.operands);
  const std::int64_t count = geometry.slices.extent;
  const SliceKeys keys(x, geometry.slices);
  std::vector<SliceKeys::Entry> order(count);
  for (std::int64_t slice = 0; slice < count; ++slice) order[slice] = keys.entry(slice);
  std::ranges::stable_sort(order, [&](auto& a, auto& b) { return keys.compare(a, b) < 0; });

  // The sort is stable, so each run of equal slices begins with its first occurrence.
  Shape firsts;
  Shape first_of(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const bool alone = !geometry.equal_nan && keys.has_nan[order[i].slice] != 0;
    if (i == 0 || alone || keys.compare(order[i - 1], order[i]) != 0) {
      firsts.push_back(order[i].slice);
    }
    first_of[order[i].slice] = firsts.back();
  }
  if (!geometry.sorted) std::ranges::sort(firsts);

  Shape inverse(count);
  Shape counts(firsts.size());
  if (call.node.requests(2) || call.node.requests(3)) {
    for (std::int64_t group = 0; group < std::ssize(firsts); ++group) {
      inverse[firsts[group]] = group;
    }
    for (std::int64_t slice = 0; slice < count; ++slice) {
      inverse[slice] = inverse[first_of[slice]];
      ++counts[inverse[slice]];
    }
  }
  const auto list = [](const Shape& values) {
    return Tensor::from_integers(DType::int64, {std::ssize(values)}, values);
  };
  return {take_slices(x, geometry, firsts), list(firsts), list(inverse), list(counts)};
}

std::vector<Layout> infer_unique(const Node& node, const Operands& inputs) {
  const Layout& x = layout_at(inputs, 0);
  if (!is_basic(x.dtype)) fail<Declined>("{} is not covered", name_of(x.dtype));
  const UniqueGeometry geometry = unique_geometry(node, inputs);
  Shape shape = geometry.axis ? x.shape : Shape{0};
  shape[geometry.axis.value_or(0)] = unknown_extent;
  const Layout per_group{DType::int64, {unknown_extent}};
  return {{x.dtype, shape}, per_group, {DType::int64, {geometry.slices.extent}}, per_group};
}

}  // namespace

UniqueGeometry unique_geometry(const Node& node, const Operands& inputs) {
  const Shape& shape = layout_at(inputs, 0).shape;
  UniqueGeometry geometry{.slices = split_at(shape, 0, shape.size()),
                          .sorted = flag_attribute(node, "sorted", true),
                          .equal_nan = flag_attribute(node, "equal_nan", true)};
  if (const auto attribute = node.attribute<std::int64_t>("axis")) {
    const std::size_t axis = resolve_axis(*attribute, shape.size());
    geometry.axis = axis;
    geometry.slices = split_at(shape, axis, axis + 1);
  }
  return geometry;
}

Definition unique_definition() {
  return {.schema = {"ai.onnx.Unique",
                     {{{"x", "X"}, false, Role::key}},
                     {{{"y", "Y"}},
                      {{"indices"}, true, Role::index},
                      {{"inverse_indices"}, true, Role::index},
                      {{"counts"}, true, Role::index}},
                     {{"axis"}, {"sorted"}, {"equal_nan"}}},
          .infer = infer_unique,
          .evaluate = evaluate_unique,
          .match = Match::value,
          .redraw_same_work = relabel_unique_keys,
          .redraw_probing = probing_unique_keys};
}

}  // namespace opgauge
