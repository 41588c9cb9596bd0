#include "calibration/copy_bench.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "calibration/least_squares.hpp"
#include "core/error.hpp"
#include "core/random.hpp"
#include "kernels/copy/contest.hpp"
#include "kernels/copy/run_plan.hpp"
#include "machine/host.hpp"

namespace opgauge::calibration {
namespace {

constexpr int gap_byte = 0xA5;

}  // namespace

CopyBench::CopyBench(std::int64_t most_bytes)
    : source_memory_(2 * most_bytes + line_bytes),
      destination_memory_(2 * most_bytes + line_bytes) {
  std::uint64_t index = 0;
  for (std::uint64_t& word : source_memory_.as<std::uint64_t>()) word = mix_bits(++index);
  std::memset(destination_memory_.data(), gap_byte, destination_memory_.bytes());
}

const model::CopyView& CopyBench::load(const RandomCopy& copy, std::uint64_t seed) {
  copy_ = copy;
  expected_.reset();
  const std::size_t width = size_of(copy.source.dtype);
  // PyTorch's tensors start on a line, and NumPy's large arrays 16 bytes into one.
  const std::size_t offset = mix_bits(seed) % 2 * 16;
  source_ =
      source_memory_.as<std::byte>().data() + offset + footprint_of(copy.source).origin * width;
  destination_ = destination_memory_.as<std::byte>().data() + offset;
  return view_ = model::normalize_copy(width, copy.source.shape, copy.source.strides,
                                       copy.destination.strides);
}

void CopyBench::verify(const model::CopyPlan& plan) {
  const std::size_t span = footprint_of(copy_.destination).elements * size_of(copy_.source.dtype);
  if (!expected_) {
    expected_.emplace(span);
    std::memset(expected_->data(), gap_byte, span);
    scatter(gather(copy_.source, source_), copy_.destination, expected_->data());
  }
  std::memset(destination_, gap_byte, span);
  kernels::run_copy_plan(view_, plan, source_, destination_);
  if (std::memcmp(destination_, expected_->data(), span) != 0) {
    fail("the copy kernel is wrong on {} {} from strides [{}] to [{}], run as: {}",
         name_of(copy_.source.dtype), format_shape(copy_.source.shape),
         fmt::join(copy_.source.strides, ", "), fmt::join(copy_.destination.strides, ", "),
         describe(plan));
  }
}

model::CopyPlan CopyBench::settle(int threads, const model::HostProfile& profile) const {
  kernels::Contest contest(view_, threads, profile);
  while (!contest.is_settled()) contest.run(source_, destination_);
  return contest.leader();
}

double CopyBench::time(const model::CopyPlan& plan) const {
  const auto time_batch = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call)
      kernels::run_copy_plan(view_, plan, source_, destination_);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  };
  const double first = time_batch(1);
  // No cache holds a copy this large, so there is nothing to warm.
  if (view_.elements() * view_.width > static_cast<std::int64_t>(host().last_level_bytes)) {
    return std::min(first, time_batch(1));
  }
  // Caches, workers and the CPU's own speed take milliseconds to settle, so the first half of the
  // batches does not count.
  const int calls = 1 + static_cast<int>(100e-6 / std::max(time_batch(1), 50e-9));
  std::vector<double> times;
  for (double spent = 0; spent < 5e-3 || times.size() < 5; spent += times.back() * calls) {
    times.push_back(time_batch(calls));
  }
  return quantile_of({times.begin() + times.size() / 2, times.end()}, 0.5);
}

}  // namespace opgauge::calibration
