// MaxPool, AveragePool and LpPool, with any number of spatial axes.
#pragma once

#include "ops/definition.hpp"
#include "ops/window.hpp"

namespace opgauge {

// MaxPool ignores padding, and takes the first of equal values, or else the first NaN. Its indices
// count through the whole input. An average's divisor never counts taps beyond the padding.
struct PoolGeometry {
  std::int64_t batch = 0;
  std::int64_t channels = 0;
  Window window;
  bool counts_padding = false;        // AveragePool
  bool column_major_indices = false;  // MaxPool: within each plane

  Shape output_shape() const;
};

PoolGeometry pool_geometry(const Node& node, const Operands& inputs);

// `want` with those of `got`'s choices that ONNX leaves open: which of a window's NaNs is named,
// and what a window of padding alone gives. Empty if there is no such window.
std::optional<Tensors> follow_pool(const PoolGeometry& pool, bool takes_maxima, const Tensor& x,
                                   const Tensors& want, const Tensors& got);

// MaxUnpool's indices count through `output_shape`, or in ONNX's own test through the smaller shape
// that it would otherwise have. Gives the reading that is nearer to `got`, if the two differ.
std::optional<Tensor> follow_unpool(const Problem& problem, const Tensors& inputs,
                                    const Tensor& got);

}  // namespace opgauge
