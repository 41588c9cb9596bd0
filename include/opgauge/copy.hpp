// The strided copy: transposes, slices and broadcasts. docs/copy.md has the rules and methods.
#pragma once

#include <memory>
#include <string>

#include "opgauge/tensor.hpp"

namespace opgauge {

struct CopyOptions {
  int threads = 0;  // at most this many; 0 means every CPU that the process may use
  // Lets the sides be of different float types of 8 to 64 bits. Each value is rounded once, to
  // nearest even; too large a one becomes infinity, or NaN in a type that has none.
  bool convert = false;
};

// Copies each element bit for bit, and writes nothing between the destination's elements. Strides
// may be negative, and the source's may be zero. If the two sides overlap, the result is as if the
// whole source had been read first.
//
// A thread that repeats a copy times the likeliest plans on its own calls, and keeps the quickest.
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

// What copy would do first between sides that do not overlap. The data pointers may be null. The
// time leaves out conversion, and the unpacking of sub-byte elements that change their neighbours.
CopyEstimate estimate_copy(const TensorView& source, const MutableTensorView& destination,
                           const CopyOptions& options = {});

// A copy between two layouts, checked and planned once for any memory. For one thread at a time.
class CopyPlan {
 public:
  // Ignores the data pointers, and keeps no reference. Throws as copy does.
  CopyPlan(const TensorView& source, const MutableTensorView& destination,
           const CopyOptions& options = {});
  CopyPlan(CopyPlan&&) noexcept;
  CopyPlan& operator=(CopyPlan&&) noexcept;
  ~CopyPlan();

  // As copy, with these addresses of element [0, ..., 0].
  void run(const void* source, void* destination);

  // Whether run has tried the other methods. It still tries one again now and then.
  bool is_settled() const;
  // Of the quickest method so far.
  CopyEstimate estimate() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opgauge
