// What the ops that only move elements share.
#pragma once

#include "ops/arguments.hpp"
#include "ops/definition.hpp"

namespace opgauge {

// An op that does no arithmetic, and so hands the errors of its inputs on as it does their values.
Definition moving(OpSchema schema, OfLayouts<std::vector<Layout>> infer, Evaluate evaluate,
                  Match match = Match::bits);

// The slices at `places` along the axis. A place of -1 gives `filler`, or else zeros.
Tensor take_along(const Tensor& x, std::size_t axis, const Shape& places,
                  const std::optional<Tensor>& filler = {});

// A place along an axis, which counts from the end if it is negative. Throws Error if outside.
std::int64_t checked_place(std::int64_t index, std::int64_t extent);

}  // namespace opgauge
