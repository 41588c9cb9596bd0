#include "cases/shapes/benchmark_ops.hpp"

#include "cases/native/node_reader.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

struct BenchmarkGroup {
  std::string_view classes;
  std::string_view ops;  // each NAME=OP, or NAME alone if ONNX spells it alike
  DType dtype = DType::float32;
};

// A class that ends in "..." goes on to GenericBenchmark. All that do, and those that end in "..",
// go on to Benchmark.
constexpr auto benchmark_groups = std::to_array<BenchmarkGroup>({
    {"UnaryPointwiseBenchmark..",
     "abs acos acosh asin asinh atan atanh ceil celu cos cosh elu erf exp floor gelu hardsigmoid "
     "hardswish isinf isnan leaky_relu log mish neg reciprocal relu round selu sigmoid sign "
     "silu=Swish sin sinh softplus softshrink=Shrink sqrt tan tanh"},
    {"UnaryPointwiseBenchmark..", "bitwise_not", DType::int32},
    {"UnaryPointwiseBenchmark..", "logical_not=Not", DType::boolean},
    {"BinaryPointwiseBenchmark..",
     "add sub mul div_tensor=Div true_divide=Div maximum=Max minimum=Min eq=Equal gt=Greater "
     "ge=GreaterOrEqual lt=Less le=LessOrEqual"},
    {"BinaryPointwiseBenchmark..",
     "remainder=Mod bitwise_and_tensor=BitwiseAnd bitwise_or_tensor=BitwiseOr "
     "bitwise_xor_tensor=BitwiseXor",
     DType::int32},
    {"BinaryPointwiseBenchmark..", "logical_and=And logical_or=Or logical_xor=Xor", DType::boolean},
    {"ScalarBinaryPointwiseBenchmark..", "pow_tensor_tensor=Pow"},
    {"BitwiseLeftShiftBenchmark..", "bitwise_left_shift=BitShift", DType::uint32},
    {"BitwiseRightShiftBenchmark..", "bitwise_right_shift=BitShift", DType::uint32},
    {"GenericBenchmark..", "where_self=Where clip clamp=Clip"},
    {"UnaryReductionBenchmark..",
     "sum=ReduceSum mean=ReduceMean prod=ReduceProd amax=ReduceMax max=ReduceMax amin=ReduceMin "
     "min=ReduceMin argmax argmin softmax"},
    {"GenericBenchmarkExcluse1D...",
     "logsumexp=ReduceLogSumExp vector_norm=ReduceL2 skip_layer_norm=SkipLayerNormalization"},
    {"GenericBenchmarkExcluse1D", "triu=Trilu tril=Trilu"},
    {"GenericBenchmark2DOnly...", "log_softmax cumsum cumprod nonzero rms_norm=RMSNormalization"},
    {"GenericBenchmark2DOnly...", "unique2=Unique unique_dim=Unique", DType::int32},
    {"GenericBenchmark2DOnly",
     "nll_loss_forward=NegativeLogLikelihoodLoss cross_entropy_loss=SoftmaxCrossEntropyLoss"},
    {"SortBenchmark GenericBenchmark2DOnly...", "sort=TopK"},
    {"EmbeddingBenchmark GenericBenchmark2DOnly", "embedding=Gather"},
    {"TensorSelectBenchmark GenericBenchmark2DOnly", "gather=GatherElements index_select=Gather"},
    {"ConcatBenchmark..", "concat"},
    {"HStackBenchmark..", "hstack=Concat"},
    {"TileBenchmark...", "tile"},
    {"RepeatBenchmark...", "repeat=Tile"},
    {"NormBenchmark",
     "batch_norm=BatchNormalization layer_norm=LayerNormalization group_norm=GroupNormalization "
     "instance_norm=InstanceNormalization"},
    {"BlasBenchmark", "mm=MatMul bmm=MatMul addmm=Gemm"},
    {"MvBenchmark MvAndOuterBenchmark GenericBenchmark2DOnly", "mv=MatMul"},
    {"Conv2DBenchmark ConvBenchmark", "conv2d=Conv"},
    {"Conv1DBenchmark", "conv1d=Conv"},
    {"Conv3DBenchmark", "conv3d=Conv"},
    {"ConvDepthwise2DBenchmark", "conv_depthwise2d=Conv"},
    {"ConvTranspose2DBenchmark", "conv_transpose2d=ConvTranspose"},
    {"AttentionBenchmark", "scaled_dot_product_attention=Attention"},
    // FlagGems has no class with shapes for these.
    {"",
     "max_pool2d=MaxPool avg_pool2d=AveragePool permute=Transpose expand slice cat=Concat "
     "pixel_shuffle=DepthToSpace fused_add_rms_norm=SkipSimplifiedLayerNormalization"},
});

std::vector<std::string> with_base_classes(std::string_view classes) {
  std::vector<std::string> all = split(classes.substr(0, classes.find('.')), ' ');
  if (classes.ends_with("...")) all.emplace_back("GenericBenchmark");
  if (classes.ends_with("..")) all.emplace_back("Benchmark");
  return all;
}

}  // namespace

const std::vector<BenchmarkOp>& benchmark_ops() {
  static const std::vector<BenchmarkOp> all = [] {
    std::vector<BenchmarkOp> ops;
    for (const BenchmarkGroup& group : benchmark_groups) {
      for (const std::string& entry : split(group.ops, ' ')) {
        const std::vector<std::string> names = split(entry, '=');
        ops.push_back({plain_entry_name(names.front()),
                       op_spelled_like(plain_entry_name(names.back())).value(),
                       with_base_classes(group.classes), group.dtype});
      }
    }
    return ops;
  }();
  return all;
}

std::string plain_entry_name(std::string_view name) {
  std::string plain = lower_case(name);
  if (plain.starts_with("aten::")) plain.erase(0, 6);
  std::erase(plain, '_');
  return plain;
}

}  // namespace opgauge
