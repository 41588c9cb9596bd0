// Launches the kernels of table.cl.
#include <algorithm>
#include <bit>

#include "gpu_kernels/unique/call.hpp"

namespace opgauge::gpu_kernels {
namespace {

// A search this long is likely only once the table is three quarters full. A multiple of 8.
constexpr int most_probes = 48;

}  // namespace

void plan_table(UniqueCall& call, i64 slots) {
  Job& job = call.job;
  const i64 key = key_bytes(call.widths);
  const i64 position = position_bytes(call.widths);
  const i64 most_keys = std::min(job.input.count, slots + 1);
  const auto by_slot_if = [slots](bool needed) { return needed ? slots + 1 : 0; };
  const bool has_leads = job.of_slices != 0 && job.is_sorted != 0;
  job.slots = slots;
  job.tracks_firsts = job.wants_index != 0 || job.is_sorted == 0 || job.of_slices != 0;
  job.has_payloads = job.tracks_firsts != 0 || job.wants_inverse != 0 || job.wants_counts != 0;

  ScratchPlan plan;
  job.at.earliest = plan.add(2, position);
  job.at.common = plan.add(1, sizeof(u64));
  job.at.table = plan.add(slots + 1, key);
  job.at.firsts = plan.add(by_slot_if(job.tracks_firsts != 0), position);
  const i64 paired = has_leads ? std::min(most_keys, call.limits.paired_slices) : 0;
  job.at.pairs = plan.add(paired * paired, sizeof(u64));
  job.ones_bytes = plan.bytes();
  job.at.flags = plan.add(1, sizeof(u32));
  job.at.totals = plan.add(2, position);
  job.at.counts = plan.add(by_slot_if(job.wants_counts != 0), position);
  job.at.hashes = plan.add(job.of_slices != 0 ? job.input.count : 0, sizeof(u64));
  job.at.prints = plan.add(by_slot_if(has_leads), sizeof(u32));
  job.cleared_bytes = plan.bytes();
  job.at.places = plan.add(by_slot_if(job.wants_inverse != 0), position);
  job.at.leads = plan.add(by_slot_if(has_leads), key);
  job.at.chosen = plan.add(job.of_slices != 0 ? most_keys : 0, position);
  call.plan_list(plan, most_keys);
  call.scratch = call.queue.allocate(plan.bytes());
  call.launch_over(Method::table, "clear_scratch", job.cleared_bytes / 16);
}

void build_table(UniqueCall& call) {
  // A longer task repeats fewer keys to the table, but a filter that is full stays so to its end.
  constexpr i64 most_tiles_per_task = 16;
  constexpr i64 tasks_per_processor = 8;
  const i64 tiles = divide_up(call.job.input.count, TILE);
  call.job.tiles_per_task = std::min(
      divide_up(tiles, tasks_per_processor * call.queue.traits().processors), most_tiles_per_task);
  call.launch(Method::table, "build_table", divide_up(tiles, call.job.tiles_per_task));
}

Mail collect_keys(const UniqueCall& call) {
  return call.launch_and_wait(Method::table, "collect_keys", call.job.slots / TILE + 1);
}

void write_groups(UniqueCall& call, int bits) {
  const Job& job = call.job;
  if (job.is_sorted == 0) bits = std::bit_width(static_cast<u64>(job.input.count - 1));
  if (bits > 0 && job.distinct <= call.limits.ranked_keys) {
    call.launch(Method::table, "rank_groups", divide_up(job.distinct, RANKED_PER_GROUP));
  } else {
    call.sort_list(job.distinct, bits);
    call.launch_over(Method::table, "write_groups", job.distinct);
  }
  if (job.wants_inverse != 0) {
    call.launch(Method::table, "look_up_inverse", divide_up(job.input.count, TILE));
  }
}

bool unique_by_table(UniqueCall& call) {
  Job& job = call.job;
  const i64 sure = call.limits.sure_keys;
  // A table cannot keep NaNs apart, and for a small input finding one would waste too much.
  if (job.splits_nans != 0 && job.input.count <= sure) return false;
  const int bits = 8 * job.codec.width;
  const i64 most_keys = bits < 32 ? std::min(job.input.count, i64{1} << bits) : job.input.count;
  i64 slots = std::bit_ceil(static_cast<u64>(2 * most_keys));
  if (most_keys > sure) {
    // A table that leaves the L2 cache is no faster than the sort.
    slots = std::clamp(slots / 16, 2 * sure, 8 * sure);
    job.probe_limit = most_probes;
  }
  plan_table(call, slots);
  build_table(call);
  const Mail mail = collect_keys(call);
  if ((mail.flags & GAVE_UP) != 0) return false;
  call.allocate_outputs(mail.count);
  write_groups(call, bits);
  return true;
}

}  // namespace opgauge::gpu_kernels
