// What a list of numbers in a shape file means for each op.
#pragma once

#include "cases/shapes/shape_entries.hpp"
#include "core/json.hpp"
#include "core/tensor.hpp"

namespace opgauge {

// The keys of a case in a case file, with no dtype yet. One shape is read by the op's convention;
// several are its inputs' shapes. Throws Error if the numbers do not suit the op.
Json case_for_shapes(const ShapeRecipe& recipe, const std::vector<Shape>& shapes);

}  // namespace opgauge
