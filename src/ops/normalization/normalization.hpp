// BatchNormalization (inference), LayerNormalization and RMSNormalization.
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

Definition batch_normalization_definition();
Definition layer_normalization_definition();
Definition rms_normalization_definition();

}  // namespace opgauge
