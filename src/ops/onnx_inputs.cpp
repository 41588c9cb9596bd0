#include "ops/onnx_inputs.hpp"

#include "core/text.hpp"

namespace opgauge {
namespace {

constexpr std::array<PlainInput, 16> plain_inputs = {{
    {"TopK", "k", 1, 10},
    {"Reshape", "shape", 1, 5},
    {"Squeeze", "axes", 1, 13},
    {"Unsqueeze", "axes", 1, 13},
    {"Split", "split", 1, 13},
    {"Tile", "repeats", 1, 6},
    {"ReduceSum", "axes", 1, 13},
    {"Reduce*", "axes", 1, 18},
    {"Pad", "pads", 1, 11},
    {"Pad", "constant_value", 2, 11, false, true},
    {"Pad", "axes", 3, 18},
    {"Resize", "sizes", 3, 11},
    {"CumSum", "axis", 1, 11, true, true},
    {"Trilu", "k", 1, 14, true, true},
    {"Clip", "min", 1, 11, false, true},
    {"Clip", "max", 2, 11, false, true},
}};

struct PackedInput {
  std::string_view op;
  std::size_t slot;
  bool matrix_only = false;  // a batch of matrices is an activation, as in attention
};

constexpr std::array<PackedInput, 20> packed_inputs = {{
    {"ai.onnx.Conv", 1},
    {"ai.onnx.ConvInteger", 1},
    {"ai.onnx.ConvTranspose", 1},
    {"ai.onnx.GRU", 1},
    {"ai.onnx.GRU", 2},
    {"ai.onnx.Gemm", 1},
    {"ai.onnx.LSTM", 1},
    {"ai.onnx.LSTM", 2},
    {"ai.onnx.MatMul", 1, true},
    {"ai.onnx.MatMulInteger", 1, true},
    {"ai.onnx.QLinearConv", 3},
    {"ai.onnx.QLinearMatMul", 3, true},
    {"com.microsoft.Attention", 1},
    {"com.microsoft.DynamicQuantizeMatMul", 1, true},
    {"com.microsoft.FusedConv", 1},
    {"com.microsoft.FusedGemm", 1},
    {"com.microsoft.MatMulIntegerToFloat", 1, true},
    {"com.microsoft.MatMulNBits", 1},
    {"com.microsoft.MatMulNBits", 2},
    {"com.microsoft.MatMulNBits", 3},
}};

}  // namespace

std::vector<PlainInput> plain_inputs_of(const Node& node) {
  std::vector<PlainInput> found;
  for (const PlainInput& input : plain_inputs) {
    const bool is_of_op = matches_glob("ai.onnx." + std::string(input.op), node.op);
    if (is_of_op && node.opset >= input.since_opset) found.push_back(input);
  }
  return found;
}

bool is_packed_ahead(const Node& node, std::size_t slot, const Shape& shape) {
  return std::ranges::any_of(packed_inputs, [&](const PackedInput& input) {
    return input.op == node.op && input.slot == slot && (!input.matrix_only || shape.size() == 2);
  });
}

}  // namespace opgauge
