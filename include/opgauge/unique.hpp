// Unique: the distinct elements or slices of a tensor. docs/unique.md has the rules and methods.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "opgauge/buffer.hpp"
#include "opgauge/tensor.hpp"

namespace opgauge {

struct UniqueOptions {
  std::optional<std::int64_t> axis;  // compare whole slices along it; without it, flatten
  bool sorted = true;                // false keeps the order of first appearance
  bool equal_nan = true;             // false makes each element or slice with a NaN distinct
  bool return_index = false;
  bool return_inverse = false;
  bool return_counts = false;
  int threads = 0;           // at most this many; 0 means every CPU that the process may use
  bool consecutive = false;  // merge only equal neighbours, and keep their order; on the CPU alone
};

// An output that was not requested has null data. The last three hold int64.
struct UniqueResult {
  std::int64_t count = 0;           // of distinct elements or slices
  std::vector<std::int64_t> shape;  // of `values`: [count], or the input's with count at the axis
  Buffer values;                    // dense and row-major, of the input's dtype
  Buffer index;                     // [count]: where each first occurs
  Buffer inverse;                   // flat: for each element or slice, its place in `values`
  Buffer counts;                    // [count]
};

// Safe to call from several threads at once, and after fork. If another thread writes the input
// meanwhile, the result is unspecified, but its sizes agree and its indices are in range.
// Throws std::invalid_argument for a bad argument and std::bad_alloc when memory runs out.
UniqueResult unique(const TensorView& input, const UniqueOptions& options = {});

}  // namespace opgauge
