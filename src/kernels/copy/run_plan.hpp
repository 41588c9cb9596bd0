#pragma once

#include "model/host/copy_plan.hpp"

namespace opgauge::kernels {

// One of `count` equal parts of a plan's tiles, for a trial: together they may leave a few out.
struct CopyPart {
  int number = 0;
  int count = 1;
};

// `src` and `dst` point at element [0, ..., 0], and the two sides must not overlap.
void run_copy_plan(const model::CopyView& view, const model::CopyPlan& plan, const void* src,
                   void* dst, CopyPart part = {});

}  // namespace opgauge::kernels
