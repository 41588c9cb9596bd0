// One call of Unique: the kernels' arguments and buffers, which the methods fill in and launch.
#pragma once

#include <utility>

#include "gpu_kernels/sort/sort.hpp"
#include "gpu_kernels/unique/unique.hpp"

namespace opgauge::gpu_kernels {

#include "gpu_kernels/unique/job.cl"

enum class Method { table, runs, slices };

// With a `width` of 0 the program reads it from the job.
GroupProgram unique_program(Method method, Widths widths, int width);

// Places arrays one after another in the scratch buffer.
class ScratchPlan {
 public:
  i64 add(i64 count, i64 width) {
    constexpr i64 alignment = 128;
    return std::exchange(bytes_, bytes_ + divide_up(count * width, alignment) * alignment);
  }
  i64 bytes() const { return bytes_; }

 private:
  i64 bytes_ = 0;
};

struct Mail {
  i64 count;
  u64 flags;
};

struct UniqueCall {
  Queue& queue;
  const UniqueLimits& limits;
  const AllocateOutput& allocate;
  std::vector<i64> values_shape;
  std::size_t axis = 0;  // of the values
  Widths widths = Widths::narrow;
  Job job{};
  void* input = nullptr;
  std::shared_ptr<void> scratch;
  std::array<void*, 4> outputs{};

  // The table's kernels take the hashes of slices as their elements.
  void launch(Method method, const char* kernel, i64 tasks, void* mailbox = nullptr) const;
  // For a kernel that takes `count` items one at a time.
  void launch_over(Method method, const char* kernel, i64 count) const;
  Mail launch_and_wait(Method method, const char* kernel, i64 tasks) const;

  // Adds the keys, the payloads if the job has any, and their spares.
  void plan_list(ScratchPlan& plan, i64 count);
  void sort_list(i64 count, int bits);
  // Also sets the job's `distinct`.
  void allocate_outputs(i64 distinct);
};

// The hash method's steps, which slices share.
void plan_table(UniqueCall& call, i64 slots);
void build_table(UniqueCall& call);
Mail collect_keys(const UniqueCall& call);
// Sorts the list by its keys' low `bits`, or takes it as it is for 0, and writes the groups.
void write_groups(UniqueCall& call, int bits);

// False, with nothing allocated or written, if the keys prove too many for the table.
bool unique_by_table(UniqueCall& call);
void unique_by_sorting(UniqueCall& call);
void unique_of_slices(UniqueCall& call);

// Puts slices whose runs continue each other, or hold one element, in the form that is cheapest.
Slices simplified(Slices slices);
u64 random_seed();

}  // namespace opgauge::gpu_kernels
