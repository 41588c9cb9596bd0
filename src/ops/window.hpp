// The sliding window of Conv and the pools.
#pragma once

#include <functional>

#include "ops/op.hpp"

namespace opgauge {

// Each list has one entry per spatial axis, with auto_pad and ceil_mode resolved. Along an axis,
// tap t of output position p reads the input at p * strides + t * dilations - pads_before.
struct Window {
  Shape input;
  Shape output;
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads_before;
  Shape pads_after;
};

// `x` is the whole input shape: batch, channels, then the spatial axes. Throws Error.
Window resolve_window(const Node& node, const Shape& x, const Shape& kernel);

// For ConvTranspose, whose `x` is the window's output.
Window transposed_window(const Node& node, const Shape& x, const Shape& kernel);

// Those that resolve_window reads, ceil_mode apart, followed by `others`.
std::vector<AttributeSchema> window_attributes(const std::vector<AttributeSchema>& others);

// Consecutive output positions of one plane, and where each of their taps reads.
struct WindowTile {
  static constexpr std::int64_t in_padding = -1;
  static constexpr std::int64_t past_padding = -2;  // only with ceil_mode

  std::int64_t plane = 0;
  std::int64_t first = -1;
  std::int64_t count = 0;
  std::int64_t taps = 0;
  Shape sources;  // [count, taps]: a row-major index in the input plane, or one of the above

  std::span<const std::int64_t> sources_of(std::int64_t position) const {
    return std::span(sources).subspan(position * taps, taps);
  }
};

// One entry of WindowTile::sources.
std::int64_t source_of_tap(const Window& window, std::int64_t position, std::int64_t tap);

// Covers every output position of `planes` planes, on all threads. One tap costs about `steps`.
void for_each_tile(const Window& window, std::int64_t planes, std::int64_t steps,
                   const std::function<void(const WindowTile&)>& body);

}  // namespace opgauge
