#include "ops/shape/moving.hpp"

#include "core/error.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {

Definition moving(OpSchema schema, OfLayouts<std::vector<Layout>> infer, Evaluate evaluate,
                  Match match) {
  return {.schema = std::move(schema),
          .infer = std::move(infer),
          .evaluate = std::move(evaluate),
          .match = match,
          .budget = [](const Call& call, const Tensors&) { return evaluate_on_errors(call); }};
}

Tensor take_along(const Tensor& x, std::size_t axis, const Shape& places,
                  const std::optional<Tensor>& filler) {
  const AxisSplit split = split_at(x.shape(), axis, axis + 1);
  const std::int64_t count = std::ssize(places);
  Shape shape = x.shape();
  shape[axis] = count;
  Tensor result(x.dtype(), shape);
  if (result.size() == 0) return result;
  parallel_ranges(split.outer * count, grain_for(split.inner / 8), [&](auto begin, auto end) {
    for (std::int64_t slice = begin; slice < end; ++slice) {
      const std::int64_t place = places[slice % count];
      if (place >= 0) {
        const std::int64_t source = slice / count * split.extent + place;
        copy_elements(result, slice * split.inner, x, source * split.inner, split.inner);
      }
      for (std::int64_t i = 0; place < 0 && filler && i < split.inner; ++i) {
        copy_elements(result, slice * split.inner + i, *filler, 0);
      }
    }
  });
  return result;
}

std::int64_t checked_place(std::int64_t index, std::int64_t extent) {
  if (index < -extent || index >= extent) {
    fail("index {} lies outside an axis of extent {}", index, extent);
  }
  return index < 0 ? index + extent : index;
}

}  // namespace opgauge
