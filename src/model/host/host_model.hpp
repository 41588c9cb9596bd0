// The time that the copy kernel takes on this machine, and the planner that goes by it.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "model/host/copy_plan.hpp"

namespace opgauge::model {

// What a thread does when all its data is in the first cache. Each has a price in nanoseconds.
inline constexpr std::string_view work_names[] = {
    "tile",
    "table_entry",
    "table_lap",
    "run",
    "packed_run",
    "dense_byte",
    "fill_byte",
    "ragged_run",
    "tiny_run",
    "reversed_byte",
    "stepped_byte",
    "stepped_run",
    "strided_element",
    "gathered_element",
    "gathered_16_bytes",
    "paired_element",
    "gathered_column",
    "gathered_short_element",
    "transposed_byte_of_1",
    "transposed_byte_of_2",
    "transposed_byte_of_4",
    "transposed_byte_of_8",
    "straddling_byte",
    "interleaved_byte",
    "deinterleaved_byte",
    "flushed_byte",
    "flushed_run",
    "read_conflict",
    "element_conflict",
    "write_conflict",
    "run_conflict",
    "prefetch",
    "streamed_line",
    "scattered_streamed_line",
    "conflicting_streamed_line",
    "partial_line",
    "streamed_page",
};

// What costs more with each cache that it misses. Each has a price in nanoseconds per level.
inline constexpr std::string_view traffic_names[] = {
    "read_line",
    "prefetched_line",
    "looked_ahead_line",
    "read_jump",
    "prefetched_jump",
    "far_jump",
    "read_page",
    "crowded_read_line",
    "evicted_read_line",
    "evicted_prefetch",
    "evicted_element",
    "crowded_prefetch",
    "steady_jump",
    "write_line",
    "flushed_line",
    "write_jump",
    "write_page",
    "crowded_write_line",
    "evicted_write_line",
    "prefetched_write_line",
    "prefetched_write_jump",
    "ragged_write_jump",
    "scattered_run",
};

inline constexpr std::size_t cache_levels = 3;
using WorkVector = std::array<double, std::size(work_names)>;
using TrafficVector = std::array<double, std::size(traffic_names)>;

// All its numbers are positive.
struct HostProfile {
  struct Cache {
    double reach = 1;    // the share of its size that a working set may fill before half misses
    double sharing = 1;  // by how much each further thread slows a thread's misses
    TrafficVector miss{};
  };

  std::string name;  // the CPU that it was fitted on
  double call = 0;
  double fork = 0;  // per doubling of the threads
  double contended_line = 0;
  double work_sharing = 0;
  double overlap = 1;  // the share of the lesser of work and traffic that the greater does not hide
  WorkVector work{};
  std::array<Cache, cache_levels> caches;
};

// How much of the last cache a copy can count on. The largest are shared by the most cores, and
// often among virtual machines.
std::int64_t dependable_cache_bytes();

// Each number of a profile, under its name in the file.
std::vector<std::pair<std::string, double*>> named_coefficients(HostProfile& profile);

// How often a plan does each thing that has a price. The same for any number of threads.
struct CopyCounts {
  WorkVector work{};
  TrafficVector traffic{};
  double tiles = 0;
  double contended_lines = 0;  // that two threads take from each other where their shares meet
  double read_bytes = 0;       // of distinct lines
  double written_bytes = 0;    // of distinct lines that pass through the caches
};

CopyCounts count_copy(const CopyView& view, const CopyPlan& plan);
double predict_seconds(const CopyCounts& counts, int threads, const HostProfile& profile);

// Every plan that the planner weighs, with its predicted time. The view must not be empty.
std::vector<CopyPlan> candidate_plans(const CopyView& view, int max_threads,
                                      const HostProfile& profile);
// The first of them with the least time.
CopyPlan choose_plan(const CopyView& view, int max_threads, const HostProfile& profile);

}  // namespace opgauge::model
