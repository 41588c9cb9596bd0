// What a list of numbers in a shape file means for each op.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/tensor.hpp"

namespace opgauge {

struct ShapeRecipe {
  std::string op;
  std::string form;  // the entry's name, in lower case and without underscores
};

// Takes ONNX's names, PyTorch's, and those of FlagGems' benchmark classes.
std::optional<ShapeRecipe> find_shape_recipe(const std::string& entry_name);

// The keys of a case in a case file, with no dtype yet. One shape is read by the op's convention;
// several are its inputs' shapes. Throws Error if the numbers do not suit the op.
Json case_for_shapes(const ShapeRecipe& recipe, const std::vector<Shape>& shapes);

}  // namespace opgauge
