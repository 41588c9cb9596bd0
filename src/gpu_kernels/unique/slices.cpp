// Launches the kernels of slices.cl.
#include <algorithm>
#include <bit>
#include <numeric>

#include "gpu_kernels/unique/call.hpp"

namespace opgauge::gpu_kernels {
namespace {

constexpr int group_shift = std::countr_zero(u32{group_size});
constexpr i64 warp_size = 32;
constexpr i64 most_batches = 8;  // in a chunk

int shift_to_hold(i64 count) {
  return static_cast<int>(std::bit_width(static_cast<u64>(std::max<i64>(count, 1) - 1)));
}

// As many lanes as give each a whole batch.
int lane_shift_for(i64 length) {
  return std::min(shift_to_hold(divide_up(length, BATCH)), group_shift);
}

i64 offset_in(const Slices& slices, i64 position) {
  return position / slices.run * slices.run_stride + position % slices.run * slices.element_stride;
}

void set_lanes(Job& job, int lane_shift) {
  job.walk.lane_shift = lane_shift;
  job.walk.chunk = i64{BATCH} << lane_shift;
  for (Slices* slices : {&job.input, &job.output}) {
    if (slices->run == 0) continue;
    slices->lane_stride = offset_in(*slices, i64{1} << lane_shift);
    slices->lane_rest = (i64{1} << lane_shift) % slices->run;
  }
}

// Adjacent threads go whichever way lies closer together in `layout`.
void launch_walk(UniqueCall& call, const char* kernel, const Slices& layout) {
  const i64 last = std::min(layout.length, warp_size) - 1;
  const i64 along = last > 0 ? offset_in(layout, last) : 0;
  Walk& walk = call.job.walk;
  walk.count = layout.count;
  walk.lanes_are_adjacent = std::abs(along) <= std::abs(layout.stride) * last || layout.count == 1;
  const int team_shift =
      walk.lanes_are_adjacent != 0 ? 0 : shift_to_hold(std::min(layout.count, 2 * warp_size));
  set_lanes(call.job, std::min(lane_shift_for(layout.length), group_shift - team_shift));
  // Chunks grow once there are enough to fill the device, since each ends in atomics.
  constexpr i64 tasks_per_processor = 16;
  const i64 groups = divide_up(layout.count, group_size >> walk.lane_shift);
  const i64 batches = groups * divide_up(layout.length, walk.chunk);
  walk.chunk *= std::clamp<i64>(batches / (tasks_per_processor * call.queue.traits().processors), 1,
                                most_batches);
  call.launch(Method::slices, kernel,
              groups * std::max<i64>(divide_up(layout.length, walk.chunk), 1));
}

i64 elements_per_key(const Job& job) {
  return std::min<i64>(static_cast<i64>(sizeof(u64)) / job.codec.width, job.input.length);
}

int bits_per_key(const Job& job) {
  return static_cast<int>(8 * job.codec.width * elements_per_key(job));
}

void sort_by_digits(UniqueCall& call) {
  Job& job = call.job;
  for (i64 digit = divide_up(job.input.length, elements_per_key(job)); digit-- > 0;) {
    job.position = digit * elements_per_key(job);
    call.launch_over(Method::slices, "key_slices", job.distinct);
    call.sort_list(job.distinct, bits_per_key(job));
  }
}

void sort_by_pairs(UniqueCall& call) {
  Job& job = call.job;
  set_lanes(job, group_shift);
  job.walk.chunk *= most_batches;
  call.launch(Method::slices, "compare_pairs",
              job.distinct * job.distinct * divide_up(job.input.length, job.walk.chunk));
  call.launch_over(Method::slices, "rank_pairs", job.distinct);
  std::swap(job.at.payloads, job.at.spare_payloads);
}

void sort_by_merging(UniqueCall& call) {
  Job& job = call.job;
  // Lanes repeat each other's bisection, so teams are only as large as an idle device allows.
  constexpr i64 threads_per_processor = 4096;
  const i64 spare = threads_per_processor * call.queue.traits().processors / job.distinct;
  job.walk = {.count = job.distinct, .lanes_are_adjacent = 1};
  set_lanes(job, std::min(lane_shift_for(job.input.length), shift_to_hold(spare)));
  for (job.merged_shift = 0; i64{1} << job.merged_shift < job.distinct; ++job.merged_shift) {
    call.launch(Method::slices, "merge_slices",
                divide_up(job.distinct, group_size >> job.walk.lane_shift));
    std::swap(job.at.keys, job.at.spare_keys);
    std::swap(job.at.payloads, job.at.spare_payloads);
  }
}

void sort_tied_slices(UniqueCall& call) {
  constexpr i64 most_digits = 4;
  const Job& job = call.job;
  if (job.distinct <= call.limits.paired_slices) return sort_by_pairs(call);
  // A radix sort would not keep the input's order among slices that only NaNs part.
  const bool by_digits = job.input.length <= most_digits * elements_per_key(job) &&
                         job.distinct > call.limits.ranked_keys && job.splits_nans == 0;
  by_digits ? sort_by_digits(call) : sort_by_merging(call);
}

// Two slices that differ have one hash about once in 2^64 times. Another seed then parts them.
Mail group_slices(UniqueCall& call) {
  for (;; call.job.seed = random_seed()) {
    plan_table(call, std::bit_ceil(static_cast<u64>(2 * call.job.input.count)));
    launch_walk(call, "hash_slices", call.job.input);
    build_table(call);
    launch_walk(call, "confirm_slices", call.job.input);
    const Mail mail = collect_keys(call);
    if ((mail.flags & HASHES_COLLIDE) == 0) return mail;
  }
}

}  // namespace

void unique_of_slices(UniqueCall& call) {
  Job& job = call.job;
  const Mail mail = group_slices(call);
  call.allocate_outputs(mail.count);
  const bool leads_tie = (mail.flags & LEADS_TIE) != 0;
  if (leads_tie) sort_tied_slices(call);
  write_groups(call, leads_tie ? 0 : bits_per_key(job));
  if (job.input.length == 0) return;

  const std::span inner_axes = std::span(call.values_shape).subspan(call.axis + 1);
  const i64 inner = std::reduce(inner_axes.begin(), inner_axes.end(), i64{1}, std::multiplies());
  const i64 run_bytes = inner * job.codec.width;
  job.output = simplified({job.output.origin, job.distinct, run_bytes, job.input.length, inner,
                           job.distinct * run_bytes, job.codec.width});
  launch_walk(call, "gather_slices", job.output);
}

}  // namespace opgauge::gpu_kernels
