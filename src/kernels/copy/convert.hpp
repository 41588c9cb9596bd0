// A copy that changes the float type, in blocks that stay in a core's own caches.
#pragma once

#include "core/layout.hpp"

namespace opgauge::kernels {

// Both are dense, and need not be aligned.
void convert_floats(DType from_dtype, const std::byte* from, DType to_dtype, std::byte* to,
                    std::int64_t count);

class Conversion {
 public:
  // Throws std::invalid_argument as checked_view does, and unless both dtypes are floats.
  Conversion(const TensorView& source, const MutableTensorView& destination);

  DType wider_dtype() const {
    return size_of(from_dtype_) > size_of(to_dtype_) ? from_dtype_ : to_dtype_;
  }
  // Throws std::invalid_argument for a null pointer.
  bool overlaps() const;
  void run(int threads) const;

 private:
  void run_block(std::int64_t number, std::byte* scratch) const;

  DType from_dtype_;
  DType to_dtype_;
  const std::byte* from_;
  std::byte* to_;
  // Outermost in the destination first, without axes of one element.
  Shape shape_;
  Shape from_strides_;
  Shape to_strides_;
  Shape block_;
};

}  // namespace opgauge::kernels
