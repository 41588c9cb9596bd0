// The entry points: they deal with overlap, and keep plans.
#include "opgauge/copy.hpp"

#include <array>

#include "core/error.hpp"
#include "kernels/copy/checks.hpp"
#include "kernels/copy/contest.hpp"
#include "kernels/copy/convert.hpp"
#include "kernels/copy/packed.hpp"
#include "kernels/thread_pool.hpp"
#include "model/profile.hpp"
#include "opgauge/buffer.hpp"

namespace opgauge {
namespace {

using kernels::checked_view;
using kernels::Contest;
using model::CopyView;

int threads_for(const CopyOptions& options) {
  if (options.threads < 0) {
    fail<std::invalid_argument>("copy: threads is {}, but must be 0 or more", options.threads);
  }
  return kernels::resolve_threads(options.threads);
}

// Each thread remembers its last few copies, since a loop tends to repeat them.
void copy_by_recent_plan(CopyView view, int threads, const void* source, void* destination) {
  thread_local std::array<std::unique_ptr<Contest>, 16> recent;
  auto* found = std::find_if(recent.begin(), recent.end() - 1, [&](const auto& contest) {
    return contest && contest->is_for(view, threads);
  });
  // Out of the list while it runs: a thread that waits for its workers may be given another copy.
  std::unique_ptr<Contest> contest = std::move(*found);
  std::rotate(recent.begin(), found, found + 1);
  if (!contest || !contest->is_for(view, threads)) {
    contest = std::make_unique<Contest>(std::move(view), threads, model::active_host_profile());
  }
  contest->run(source, destination);
  recent[0] = std::move(contest);
}

CopyEstimate estimate_of(const model::CopyPlan& plan) {
  return {plan.seconds, plan.threads, describe(plan)};
}

bool converts(const TensorView& source, const MutableTensorView& destination,
              const CopyOptions& options) {
  return options.convert && source.dtype != destination.dtype;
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
  if (converts(source, destination, options)) {
    const kernels::Conversion conversion(source, destination);
    if (conversion.overlaps()) return copy_through_temporary(source, destination, options);
    return conversion.run(threads_for(options));
  }
  if (is_sub_byte(source.dtype)) return kernels::copy_from(source, 0, destination, options);
  CopyView view = checked_view(source, destination);
  if (view.axes.empty()) return;
  const kernels::Overlap overlap = kernels::overlap_of(view, source.data, destination.data);
  if (overlap == kernels::Overlap::none) {
    copy_by_recent_plan(std::move(view), threads_for(options), source.data, destination.data);
  } else if (overlap == kernels::Overlap::partial) {
    copy_through_temporary(source, destination, options);
  }
}

CopyEstimate estimate_copy(const TensorView& source, const MutableTensorView& destination,
                           const CopyOptions& options) {
  if (converts(source, destination, options)) {
    const DType wider = kernels::Conversion(source, destination).wider_dtype();
    return estimate_copy({nullptr, wider, source.shape, source.strides},
                         {nullptr, wider, destination.shape, destination.strides}, options);
  }
  if (is_sub_byte(source.dtype)) {
    const kernels::PackedCopy packed(source, 0, destination);
    const Layout& from = packed.from.layout;
    const Layout& to = packed.to.layout;
    return estimate_copy({nullptr, from.dtype, from.shape, from.strides},
                         {nullptr, to.dtype, to.shape, to.strides}, options);
  }
  const CopyView view = checked_view(source, destination);
  if (view.axes.empty()) return {0, 1, "nothing to copy"};
  return estimate_of(model::choose_plan(view, threads_for(options), model::active_host_profile()));
}

struct CopyPlan::State {
  Layout source;
  Layout destination;
  CopyOptions options;
  CopyEstimate first_estimate;
  CopyView view;
  std::optional<Contest> contest;  // unless it converts, unpacks or has nothing to do
};

CopyPlan::CopyPlan(const TensorView& source, const MutableTensorView& destination,
                   const CopyOptions& options)
    : state_(new State{kernels::layout_of(source), kernels::layout_of(destination), options,
                       estimate_copy(source, destination, options)}) {
  if (source.dtype != destination.dtype || is_sub_byte(source.dtype)) return;
  state_->view = checked_view(source, destination);
  if (state_->view.axes.empty()) return;
  state_->contest.emplace(state_->view, threads_for(options), model::active_host_profile());
}

CopyPlan::CopyPlan(CopyPlan&&) noexcept = default;
CopyPlan& CopyPlan::operator=(CopyPlan&&) noexcept = default;
CopyPlan::~CopyPlan() = default;

void CopyPlan::run(const void* source, void* destination) {
  auto& [from, to, options, first_estimate, view, contest] = *state_;
  if (contest && kernels::overlap_of(view, source, destination) == kernels::Overlap::none) {
    return contest->run(source, destination);
  }
  copy({source, from.dtype, from.shape, from.strides},
       {destination, to.dtype, to.shape, to.strides}, options);
}

bool CopyPlan::is_settled() const {
  return !state_->contest || state_->contest->is_settled();
}

CopyEstimate CopyPlan::estimate() const {
  const std::optional<Contest>& contest = state_->contest;
  return contest ? estimate_of(contest->leader()) : state_->first_estimate;
}

}  // namespace opgauge
