// Memory in which the plans of a random copy are checked and timed.
#pragma once

#include "calibration/random_copy.hpp"
#include "model/host/host_model.hpp"
#include "opgauge/buffer.hpp"

namespace opgauge::calibration {

class CopyBench {
 public:
  // For the copies that random_copy gives with this limit.
  explicit CopyBench(std::int64_t most_bytes);

  // Makes this the copy that the other functions run.
  const model::CopyView& load(const RandomCopy& copy, std::uint64_t seed);

  // Throws Error unless the plan gives what a plain loop gives, gaps included.
  void verify(const model::CopyPlan& plan);

  // The plan that a repeated copy settles on.
  model::CopyPlan settle(int threads, const model::HostProfile& profile) const;

  // The median time of a call that is repeated.
  double time(const model::CopyPlan& plan) const;

 private:
  Buffer source_memory_;
  Buffer destination_memory_;
  RandomCopy copy_;
  model::CopyView view_;
  const std::byte* source_ = nullptr;
  std::byte* destination_ = nullptr;
  std::optional<Buffer> expected_;
};

}  // namespace opgauge::calibration
