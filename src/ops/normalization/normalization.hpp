// BatchNormalization, LayerNormalization and RMSNormalization.
#pragma once

#include "ops/arguments.hpp"
#include "ops/definition.hpp"

namespace opgauge {

struct NormalizationGeometry {
  // BatchNormalization: `extent` channels, and each parameter holds one value per channel.
  // The others: `outer` rows of `extent` values, and the parameters broadcast to the input.
  AxisSplit split;
  double epsilon = 0;
};

NormalizationGeometry batch_normalization_geometry(const Node& node, const Operands& inputs);
NormalizationGeometry row_normalization_geometry(const Node& node, const Operands& inputs);

// BatchNormalization's facets in training mode, without a schema.
Definition batch_training_definition();

}  // namespace opgauge
