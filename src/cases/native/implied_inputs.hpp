// Shape inputs that webgpu-kernels' cases leave to the declared shapes of their outputs.
#pragma once

#include "cases/native/wiring.hpp"

namespace opgauge {

// Adds the sizes of Resize and AffineGrid, and the lengths of an uneven Split, if they are missing.
void imply_inputs(Wiring& wiring, const Node& node);

}  // namespace opgauge
