#pragma once

#include "model/copy_plan.hpp"

namespace opgauge::kernels {

// `src` and `dst` point at element [0, ..., 0], and the two sides must not overlap.
void run_copy_plan(const model::CopyView& view, const model::CopyPlan& plan, const void* src,
                   void* dst);

}  // namespace opgauge::kernels
