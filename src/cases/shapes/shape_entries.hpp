// Which ops each entry of a shape file stands for.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/dtype.hpp"

namespace opgauge {

struct ShapeRecipe {
  enum class Naming { onnx, pytorch, benchmark_class };

  std::string op;
  std::string form;  // a BenchmarkOp's name, or empty if none is for this op
  Naming named_by = Naming::onnx;
  DType dtype = DType::float32;  // if the file and the command give none
};

// By the entries' names, which are ONNX's, PyTorch's, or those of FlagGems' benchmark classes. As
// in FlagGems, an op with no entry of its own takes that of its class, or else of the nearest base.
// An entry that stands for no op is left out.
std::map<std::string, std::vector<ShapeRecipe>> resolve_entries(
    const std::vector<std::string>& names);

}  // namespace opgauge
