#include "ops/window.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "ops/arguments.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// Keeps all arithmetic on a window far from overflow.
constexpr std::int64_t largest_setting = 1LL << 30;

Shape checked_settings(std::string_view name, Shape values, std::size_t count, std::int64_t least) {
  if (values.size() != count) fail("'{}' needs {} values, not {}", name, count, values.size());
  for (const std::int64_t value : values) {
    if (value < least || value > largest_setting) {
      fail("'{}' must hold values from {} to 2^30, not {}", name, least, value);
    }
  }
  return values;
}

Shape window_settings(const Node& node, std::string_view name, std::size_t count,
                      std::int64_t least) {
  return checked_settings(name, node.attribute<Shape>(name).value_or(Shape(count, least)), count,
                          least);
}

// All but the two planes' extents, with the case's own pads.
Window window_of(const Node& node, const Shape& x, const Shape& kernel) {
  if (x.size() < 3) fail("the input needs batch, channels and more, not {}", format_shape(x));
  const std::size_t rank = x.size() - 2;
  const Shape pads = window_settings(node, "pads", 2 * rank, 0);
  element_count(kernel);
  return {.kernel = checked_settings("kernel_shape", kernel, rank, 1),
          .strides = window_settings(node, "strides", rank, 1),
          .dilations = window_settings(node, "dilations", rank, 1),
          .pads_before = {pads.begin(), pads.begin() + rank},
          .pads_after = {pads.begin() + rank, pads.end()}};
}

std::string auto_pad_of(const Node& node) {
  std::string mode = node.attribute<std::string>("auto_pad").value_or("NOTSET");
  const std::vector<std::string> modes = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"};
  if (std::ranges::count(modes, mode) == 0) {
    fail("unknown auto_pad '{}'{}", mode, suggestion(mode, modes));
  }
  const Shape pads = node.attribute<Shape>("pads").value_or(Shape());
  if (mode != "NOTSET" && pads != Shape(pads.size())) fail("give 'pads' or 'auto_pad', not both");
  return mode;
}

}  // namespace

std::int64_t source_of_tap(const Window& window, std::int64_t position, std::int64_t tap) {
  std::int64_t source = 0;
  std::int64_t stride = 1;
  bool padding = false;
  for (std::size_t axis = window.input.size(); axis-- > 0;) {
    const std::int64_t at = position % window.output[axis] * window.strides[axis] +
                            tap % window.kernel[axis] * window.dilations[axis] -
                            window.pads_before[axis];
    if (at >= window.input[axis] + window.pads_after[axis]) return WindowTile::past_padding;
    padding = padding || at < 0 || at >= window.input[axis];
    if (!padding) source += at * stride;
    stride *= window.input[axis];
    position /= window.output[axis];
    tap /= window.kernel[axis];
  }
  return padding ? WindowTile::in_padding : source;
}

Window transposed_window(const Node& node, const Shape& x, const Shape& kernel) {
  Window window = window_of(node, x, kernel);
  const std::size_t rank = kernel.size();
  window.output = checked_settings("the input's shape", {x.begin() + 2, x.end()}, rank, 0);
  const std::string mode = auto_pad_of(node);
  const Shape extra = window_settings(node, "output_padding", rank, 0);
  auto wanted = node.attribute<Shape>("output_shape");
  if (wanted && wanted->size() == rank + 2) wanted->erase(wanted->begin(), wanted->begin() + 2);
  if (wanted) checked_settings("output_shape", *wanted, rank, 0);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t stride = window.strides[axis];
    if (extra[axis] >= std::max(stride, window.dilations[axis])) {
      fail("'output_padding' along axis {} must be below the stride or the dilation", axis + 2);
    }
    const std::int64_t whole = (window.output[axis] - 1) * stride + extra[axis] +
                               (kernel[axis] - 1) * window.dilations[axis] + 1;
    std::int64_t& before = window.pads_before[axis];
    std::int64_t& after = window.pads_after[axis];
    if (wanted || mode.starts_with("SAME")) {
      const std::int64_t total = whole - (wanted ? wanted->at(axis) : window.output[axis] * stride);
      // An output that is longer than the windows reach gets its zeros at the end.
      before = total <= 0 ? 0 : mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      after = total - before;
    }
    window.input.push_back(whole - before - after);
    if (window.input.back() < 0) fail("the pads along axis {} exceed the output", axis + 2);
  }
  return window;
}

Window resolve_window(const Node& node, const Shape& x, const Shape& kernel) {
  Window window = window_of(node, x, kernel);
  window.input = {x.begin() + 2, x.end()};
  const std::size_t rank = kernel.size();
  const std::string mode = auto_pad_of(node);
  const bool ceil_mode = flag_attribute(node, "ceil_mode", false);

  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t extent = window.input[axis];
    const std::int64_t stride = window.strides[axis];
    const std::int64_t reach = (kernel[axis] - 1) * window.dilations[axis] + 1;
    std::int64_t& before = window.pads_before[axis];
    std::int64_t& after = window.pads_after[axis];
    if (mode.starts_with("SAME")) {
      const std::int64_t positions = (extent + stride - 1) / stride;
      const auto total = std::max<std::int64_t>(0, (positions - 1) * stride + reach - extent);
      before = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      after = total - before;
      window.output.push_back(positions);
      continue;
    }
    const std::int64_t slack = before + extent + after - reach + (ceil_mode ? stride - 1 : 0);
    if (slack < 0) {
      fail("the window spans {} along axis {}, but the padded input only {}", reach, axis + 2,
           before + extent + after);
    }
    const std::int64_t last = slack / stride;
    const bool starts_in_end_padding = ceil_mode && last * stride >= before + extent;
    window.output.push_back(starts_in_end_padding ? last : last + 1);
  }
  return window;
}

std::vector<AttributeSchema> window_attributes(const std::vector<AttributeSchema>& others) {
  std::vector<AttributeSchema> all = {{"auto_pad", AttributeType::string},
                                      {"dilations", AttributeType::integers},
                                      {"kernel_shape", AttributeType::integers},
                                      {"pads", AttributeType::integers},
                                      {"strides", AttributeType::integers}};
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

void for_each_tile(const Window& window, std::int64_t planes, std::int64_t steps,
                   const std::function<void(const WindowTile&)>& body) {
  const std::int64_t positions = element_count(window.output);
  const std::int64_t taps = element_count(window.kernel);
  const auto length = std::clamp<std::int64_t>((1 << 18) / taps, 1, 64);
  const std::int64_t tiles = (positions + length - 1) / length;
  parallel_ranges(tiles * planes, grain_for(length * taps * steps), [&](auto begin, auto end) {
    WindowTile tile{.taps = taps};
    // Planes vary fastest, since they share a tile's sources.
    for (std::int64_t task = begin; task < end; ++task) {
      tile.plane = task % planes;
      if (tile.first != task / planes * length) {
        tile.first = task / planes * length;
        tile.count = std::min(length, positions - tile.first);
        tile.sources.resize(tile.count * taps);
        for (std::int64_t i = 0; i < tile.count * taps; ++i) {
          tile.sources[i] = source_of_tap(window, tile.first + i / taps, i % taps);
        }
      }
      body(tile);
    }
  });
}

}  // namespace opgauge
