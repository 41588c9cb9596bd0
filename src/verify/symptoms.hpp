// What a wrong output itself tells of its cause.
#pragma once

#include <string>

#include "core/tensor.hpp"

namespace opgauge {

// Names zeros for an answer, and values that went through a narrower dtype; else empty.
std::string symptom_of(const Tensor& got, const Tensor& want);

// About the median of the finite magnitudes; 0 if there are none.
double typical_size(const Tensor& tensor);

}  // namespace opgauge
