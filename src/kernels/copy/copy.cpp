// Deals with overlap, and plans.
#include "opgauge/copy.hpp"

#include "core/error.hpp"
#include "kernels/copy/checks.hpp"
#include "kernels/copy/packed.hpp"
#include "kernels/copy/run_plan.hpp"
#include "kernels/thread_pool.hpp"
#include "model/profile.hpp"
#include "opgauge/buffer.hpp"

namespace opgauge {
namespace {

using kernels::checked_view;
using model::CopyView;

// Each thread remembers its last plan, since a loop tends to repeat one copy.
model::CopyPlan plan_for(const CopyView& view, const CopyOptions& options) {
  struct Remembered {
    CopyView view;
    int threads = 0;
    model::CopyPlan plan;
  };
  thread_local Remembered last;
  if (options.threads < 0) {
    fail<std::invalid_argument>("copy: threads is {}, but must be 0 or more", options.threads);
  }
  const int threads = kernels::resolve_threads(options.threads);
  if (last.threads != threads || last.view != view) {
    last.threads = 0;  // in case one of the next two lines throws
    last.plan = model::choose_plan(view, threads, model::active_host_profile());
    last.view = view;
    last.threads = threads;
  }
  return last.plan;
}

void copy_through_temporary(const TensorView& source, const MutableTensorView& destination,
                            const CopyOptions& options) {
  const auto [shape, strides, count] = kernels::temporary_for(source);
  const Buffer temporary(count * size_of(source.dtype));
  copy({source.data, source.dtype, shape, source.strides}, {temporary.data(), source.dtype, shape},
       options);
  copy({temporary.data(), source.dtype, source.shape, strides}, destination, options);
}

}  // namespace

void copy(const TensorView& source, const MutableTensorView& destination,
          const CopyOptions& options) {
  if (is_sub_byte(source.dtype)) return kernels::copy_from(source, 0, destination, options);
  const CopyView view = checked_view(source, destination);
  if (view.axes.empty()) return;
  const kernels::Overlap overlap = kernels::overlap_of(view, source.data, destination.data);
  if (overlap == kernels::Overlap::none) {
    kernels::run_copy_plan(view, plan_for(view, options), source.data, destination.data);
  } else if (overlap == kernels::Overlap::partial) {
    copy_through_temporary(source, destination, options);
  }
}

CopyEstimate estimate_copy(const TensorView& source, const MutableTensorView& destination,
                           const CopyOptions& options) {
  if (is_sub_byte(source.dtype)) {
    const kernels::PackedCopy packed(source, 0, destination);
    const Layout& from = packed.from.layout;
    const Layout& to = packed.to.layout;
    return estimate_copy({nullptr, from.dtype, from.shape, from.strides},
                         {nullptr, to.dtype, to.shape, to.strides}, options);
  }
  const CopyView view = checked_view(source, destination);
  if (view.axes.empty()) return {0, 1, "nothing to copy"};
  const model::CopyPlan plan = plan_for(view, options);
  return {plan.seconds, plan.threads, describe(plan)};
}

}  // namespace opgauge
