// Launches the kernels of runs.cl.
#include "gpu_kernels/unique/call.hpp"

namespace opgauge::gpu_kernels {

void unique_by_sorting(UniqueCall& call) {
  Job& job = call.job;
  const i64 count = job.input.count;
  const i64 tiles = divide_up(count, SCAN_TILE);
  const i64 position = position_bytes(call.widths);
  const bool needs_finish = job.wants_counts != 0 || (job.wants_inverse != 0 && job.is_sorted == 0);
  job.tracks_firsts = job.has_payloads =
      job.wants_index != 0 || job.wants_inverse != 0 || job.is_sorted == 0 || job.splits_nans != 0;

  ScratchPlan plan;
  job.at.earliest = plan.add(2, position);
  job.ones_bytes = job.cleared_bytes = plan.bytes();
  job.at.tile_runs = plan.add(tiles + 1, position);
  job.at.ranks = plan.add(job.is_sorted == 0 ? count : 0, position);
  call.plan_list(plan, count);
  call.scratch.reset();  // first, so that a table's memory can serve again
  call.scratch = call.queue.allocate(plan.bytes());

  if (job.has_payloads == 0) call.launch(Method::table, "clear_scratch", 1);
  call.launch(Method::runs, "encode_keys", tiles);
  call.sort_list(count, 8 * job.codec.width);
  job.at.starts = job.at.spare_keys;
  call.launch(Method::runs, "count_runs", tiles);
  scan(call.queue, call.widths, {call.scratch.get(), job.at.tile_runs}, tiles + 1);
  if (job.is_sorted == 0) scan(call.queue, call.widths, {call.scratch.get(), job.at.ranks}, count);
  call.allocate_outputs(call.launch_and_wait(Method::runs, "post_runs", 1).count);
  call.launch(Method::runs, "write_runs", tiles);
  if (needs_finish) call.launch_over(Method::runs, "finish_runs", count);
}

}  // namespace opgauge::gpu_kernels
