// How a tensor lies in an engine's memory, and plain copies to and from that form.
#pragma once

#include "core/tensor.hpp"

namespace opgauge {

struct Layout {
  DType dtype = DType::float32;
  Shape shape;    // an output's may hold unknown_extent
  Shape strides;  // in elements; empty means dense and row-major

  bool is_known() const;
  bool is_dense() const;
  // Never empty above rank 0.
  Shape explicit_strides() const;
  bool operator==(const Layout&) const = default;
};

// The elements that a layout spans, gaps included, and where [0, ..., 0] lies among them.
struct Footprint {
  std::int64_t elements = 0;
  std::int64_t origin = 0;
};

// Throws Error if the span passes 2^59 elements.
Footprint footprint_of(const Layout& layout);

// True unless the strides prove that each element has its own address.
bool may_overlap(const Layout& layout);

// `origin` is the address of element [0, ..., 0].
void scatter(const Tensor& values, const Layout& layout, void* origin);
Tensor gather(const Layout& layout, const void* origin);

// What a reader finds after a scatter: of elements that share an address, the last one's value.
Tensor as_stored(const Tensor& values, const Layout& layout);

}  // namespace opgauge
