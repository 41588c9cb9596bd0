// The strided copy: transposes, slices and broadcasts. docs/copy.md has the rules and methods.
#pragma once

#include <string>

#include "opgauge/tensor.hpp"

namespace opgauge {

struct CopyOptions {
  int threads = 0;  // at most this many; 0 means every CPU that the process may use
};

// Copies each element bit for bit, and writes nothing between the destination's elements. Strides
// may be negative, and the source's may be zero. If the two sides overlap, the result is as if the
// whole source had been read first.
//
// Safe to call from several threads at once, and after fork. Throws std::invalid_argument, before
// it writes anything, if shapes or dtypes differ or two elements of the destination coincide.
void copy(const TensorView& source, const MutableTensorView& destination,
          const CopyOptions& options = {});

struct CopyEstimate {
  double seconds = 0;  // by the host model, for a copy that is repeated
  int threads = 1;
  std::string method;  // for people to read; the wording may change
};

// What copy would do between sides that do not overlap. The data pointers may be null. The time
// leaves out the unpacking that sub-byte elements need where they change their neighbours.
CopyEstimate estimate_copy(const TensorView& source, const MutableTensorView& destination,
                           const CopyOptions& options = {});

}  // namespace opgauge
