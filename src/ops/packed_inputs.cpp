#include "ops/packed_inputs.hpp"

namespace opgauge {
namespace {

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

bool is_packed_ahead(const Node& node, std::size_t slot, const Shape& shape) {
  return std::ranges::any_of(packed_inputs, [&](const PackedInput& input) {
    return input.op == node.op && input.slot == slot && (!input.matrix_only || shape.size() == 2);
  });
}

}  // namespace opgauge
