// What a copy asks of its arguments, on the CPU and on a device. Nothing here reads the data.
#pragma once

#include "core/layout.hpp"
#include "model/host/copy_view.hpp"

namespace opgauge::kernels {

// Throws std::invalid_argument if shapes or dtypes differ, or the destination overlaps itself.
model::CopyView checked_view(const TensorView& source, const MutableTensorView& destination);

template <class Void>
Layout layout_of(const BasicTensorView<Void>& view) {
  return {view.dtype,
          {view.shape.begin(), view.shape.end()},
          {view.strides.begin(), view.strides.end()}};
}

// Throws std::invalid_argument if one is null.
void require_data(const void* source, const void* destination);

enum class Overlap { none, partial, same_elements };

// For a view that is not empty. Throws std::invalid_argument for a null pointer.
Overlap overlap_of(const model::CopyView& view, const void* source, const void* destination);

// A dense copy of the source that holds a broadcast element once.
struct Temporary {
  Shape shape;
  Shape strides;  // with which it stands in for the source
  std::int64_t elements;
};

Temporary temporary_for(const TensorView& source);

}  // namespace opgauge::kernels
