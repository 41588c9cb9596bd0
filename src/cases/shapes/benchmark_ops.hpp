// PyTorch's ops as FlagGems benchmarks them: which of ONNX's each is, and where its shapes stand.
#pragma once

#include <string>
#include <vector>

#include "core/dtype.hpp"

namespace opgauge {

struct BenchmarkOp {
  std::string name;  // PyTorch's, in lower case and without underscores
  std::string op;    // "ai.onnx.ReduceSum"
  // The benchmark's class and then its bases, as far as their shapes suit the op.
  std::vector<std::string> classes;
  DType dtype = DType::float32;
};

// Of several for one op, the first serves for ONNX's name.
const std::vector<BenchmarkOp>& benchmark_ops();

// "aten::Leaky_ReLU" becomes "leakyrelu".
std::string plain_entry_name(std::string_view name);

}  // namespace opgauge
