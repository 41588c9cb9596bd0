// Unique on a device. docs/gpu-kernels.md has the methods.
#pragma once

#include <functional>

#include "gpu_kernels/tensor.hpp"
#include "opgauge/unique.hpp"

namespace opgauge::gpu_kernels {

enum class UniqueOutput { values, index, inverse, counts };

// Gives dense memory for an output, once its shape is known. The inverse is flat.
using AllocateOutput = std::function<DeviceAddress(UniqueOutput, std::span<const i64> shape)>;

// Where one method gives way to the next. Tests lower them, to reach each with small inputs.
struct UniqueLimits {
  i64 sure_keys = 1 << 19;     // up to here the table has room for every element; a power of two
  i64 ranked_keys = 12288;     // up to here distinct keys are ranked by counting, and not sorted
  i64 narrow_count = 1 << 29;  // up to here positions have 32 bits
  i64 paired_slices = 64;      // up to here slices whose leads tie are all compared with each other
  std::optional<u64> first_seed;  // of the hashes, in place of a random one
};

// Queues what opgauge::unique does, and throws as it does. It waits for the number of groups, but
// not for the outputs. The input must be aligned to its element size.
void unique(Queue& queue, const DeviceView& input, const UniqueOptions& options,
            const AllocateOutput& allocate, const UniqueLimits& limits = {});

}  // namespace opgauge::gpu_kernels
