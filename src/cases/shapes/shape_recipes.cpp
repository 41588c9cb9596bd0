#include "cases/shapes/shape_recipes.hpp"

#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "ops/op.hpp"

namespace opgauge {
namespace {

// Each function gives the shapes of the op's inputs, or none if the op is not among its own.
class Convention {
 public:
  using Shapes = std::vector<Shape>;

  Convention(const ShapeRecipe& recipe, const Shape& numbers, Json& attributes)
      : recipe_(recipe),
        op_(recipe.op.substr(recipe.op.rfind('.') + 1)),
        s_(numbers),
        rank_(std::ssize(numbers)),
        attributes_(attributes) {}

  Shapes inputs(const OpSchema& schema) {
    for (const auto family : {&Convention::products, &Convention::windows, &Convention::norms,
                              &Convention::along_an_axis, &Convention::moves}) {
      if (Shapes shapes = (this->*family)(); !shapes.empty()) return shapes;
    }
    return elementwise(schema);
  }

 private:
  void expect(bool holds, std::string_view meaning) const {
    if (!holds) fail("for {}, a shape is {}, or a list of its inputs' shapes", op_, meaning);
  }
  bool is(std::string_view form) const { return recipe_.form == form; }
  bool is_by_class() const { return recipe_.named_by == ShapeRecipe::Naming::benchmark_class; }
  // FlagGems works along axis 1 wherever there is one.
  std::int64_t second_axis() const { return rank_ > 1 ? 1 : 0; }

  Shapes products() {
    if (is("mv")) {
      expect(rank_ == 2, "[M, K]");
      return {s_, Shape{s_[1]}};
    }
    if (op_ == "MatMul" || op_ == "Gemm") {
      expect(rank_ == 3 || rank_ == 4, "[M, N, K] or [B, M, N, K]");
      const auto [m, n, k] = std::tuple(s_[rank_ - 3], s_[rank_ - 2], s_[rank_ - 1]);
      if (op_ == "Gemm") return {{m, k}, {k, n}, {m, n}};
      return rank_ == 3 ? Shapes{{m, k}, {k, n}} : Shapes{{s_[0], m, k}, {s_[0], k, n}};
    }
    if (op_ != "Attention") return {};
    expect(rank_ == 4, "[batch, heads, length, head size]");
    return {s_, s_, s_};
  }

  Shapes windows() {
    if (op_ == "MaxPool" || op_ == "AveragePool") {
      expect(rank_ >= 3, "[N, C, ...] with at least one more extent");
      attributes_ = {{"kernel_shape", Shape(rank_ - 2, 2)}, {"strides", Shape(rank_ - 2, 2)}};
      return {s_};
    }
    if (is("convdepthwise2d")) {
      expect(rank_ == 9, "[N, C, H, W, KH, KW, stride, padding, dilation]");
      attributes_ = {{"strides", Shape(2, s_[6])},
                     {"pads", Shape(4, s_[7])},
                     {"dilations", Shape(2, s_[8])},
                     {"group", s_[1]}};
      return {{s_[0], s_[1], s_[2], s_[3]}, {s_[1], 1, s_[4], s_[5]}};
    }
    if (op_ != "Conv" && op_ != "ConvTranspose") return {};
    expect(
        rank_ >= 8 && rank_ <= 12 && rank_ % 2 == 0 && s_.back() > 0,
        "[N, Cin, H, W, Cout, KH, KW, stride, padding, groups] or the like in 1 or 3 dimensions");
    const std::int64_t axes = (rank_ - 6) / 2;
    const std::int64_t groups = s_.back();
    attributes_ = {{"strides", Shape(axes, s_[rank_ - 3])},
                   {"pads", Shape(2 * axes, s_[rank_ - 2])},
                   {"group", groups}};
    const auto channels_out = s_.begin() + 2 + axes;
    Shape weights =
        op_ == "Conv" ? Shape{*channels_out, s_[1] / groups} : Shape{s_[1], *channels_out / groups};
    weights.insert(weights.end(), channels_out + 1, channels_out + 1 + axes);
    return {Shape(s_.begin(), channels_out), weights};
  }

  Shapes norms() {
    if (is("batchnorm") || is("groupnorm") || is("instancenorm")) {
      expect(rank_ >= 2, "[N, C, ...]");
      if (is("groupnorm")) attributes_["num_groups"] = s_[1] % 2 == 0 ? s_[1] / 2 : s_[1];
      Shapes shapes(is("batchnorm") ? 5 : 3, Shape{s_[1]});
      shapes.front() = s_;
      return shapes;
    }
    if (!op_.ends_with("Normalization") || recipe_.form.empty()) return {};
    expect(rank_ >= 1, "[..., width]");
    const Shape width = {s_.back()};
    if (is("skiplayernorm")) return {s_, s_, width, width};
    if (is("fusedaddrmsnorm")) return {s_, s_, width};
    if (!is("layernorm") || !is_by_class()) return {s_, width};
    attributes_["axis"] = second_axis();
    return {s_, Shape(s_.begin() + second_axis(), s_.end())};
  }

  Shapes along_an_axis() {
    const bool is_pytorchs = recipe_.named_by != ShapeRecipe::Naming::onnx;
    if (op_.starts_with("Reduce") && is_pytorchs) {
      attributes_["keepdims"] = 0;
      if (!is("vectornorm")) attributes_["axes"] = Shape{second_axis()};
    } else if (op_.starts_with("Arg") && is_pytorchs) {
      attributes_ = {{"axis", second_axis()}, {"keepdims", 0}};
    } else if (is("cumsum") || is("cumprod") || (is("softmax") && is_by_class())) {
      attributes_["axis"] = second_axis();
    } else if (is("sort")) {
      expect(rank_ >= 1, "[..., width]");
      attributes_ = {{"K", Shape{s_.back()}}, {"largest", 0}};
    } else if (op_.ends_with("Loss")) {
      expect(rank_ >= 2, "[N, C, ...]");
      Shape labels = s_;
      labels.erase(labels.begin() + 1);
      return {s_, labels};
    } else {
      return {};
    }
    return {s_};
  }

  Shapes moves() {
    if (op_ == "Gather" || op_ == "GatherElements") {
      expect(rank_ >= 1, "[rows, ...]");
      if (op_ == "Gather") return {s_, Shape{is("indexselect") ? s_[0] / 10 : s_[0]}};
      attributes_["axis"] = -1;
      Shape indices = s_;
      indices.back() += std::min(s_.back(), INT64_MAX - s_.back());
      return {s_, indices};
    }
    if (op_ == "Concat") {
      attributes_["axis"] = is("hstack") ? second_axis() : 0;
      return {s_, s_, s_};
    }
    if (op_ == "Tile") {
      attributes_["repeats"] = Shape(rank_, 1);
      if (rank_ > 0) attributes_["repeats"][0] = 2;
      return {s_};
    }
    if (!is("pixelshuffle") || recipe_.named_by == ShapeRecipe::Naming::onnx) return {};
    expect(rank_ == 5, "[N, C, H, W, factor]");
    attributes_ = {{"blocksize", s_.back()}, {"mode", "CRD"}};
    return {Shape(s_.begin(), s_.end() - 1)};
  }

  Shapes elementwise(const OpSchema& schema) {
    if (is("tril")) attributes_["upper"] = 0;
    if (is("softshrink")) attributes_["bias"] = 0.5;
    if (op_ == "Clip") attributes_ = {{"min", -0.5}, {"max", 0.5}};
    if (op_ == "BitShift") attributes_["direction"] = is("bitwiseleftshift") ? "LEFT" : "RIGHT";
    if (recipe_.form.empty()) return {s_};
    if (schema.inputs.front().variadic) return {s_, s_};
    const auto is_data = [](const OperandSchema& input) {
      return !input.optional && input.role != Role::shape;
    };
    return Shapes(std::ranges::count_if(schema.inputs, is_data), s_);
  }

  const ShapeRecipe& recipe_;
  std::string op_;
  const Shape& s_;
  std::int64_t rank_;
  Json& attributes_;
};

// That of an input which does not follow the case's.
std::optional<DType> own_dtype_of(const OperandSchema& input) {
  const std::string& name = input.names.front();
  if (name == "indices" || name == "target" || name == "labels") return DType::int64;
  return name == "condition" ? DType::boolean : input.dtype;
}

}  // namespace

Json case_for_shapes(const ShapeRecipe& recipe, const std::vector<Shape>& shapes) {
  const OpSchema* schema = find_schema(recipe.op);
  Json the_case = {{"op", recipe.op}, {"attrs", Json::object()}, {"bench", {{"primary", true}}}};
  const std::vector<Shape> inputs =
      shapes.size() == 1 && schema != nullptr
          ? Convention(recipe, shapes[0], the_case["attrs"]).inputs(*schema)
          : shapes;
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    const OperandSchema* input = schema != nullptr ? operand_at(schema->inputs, slot) : nullptr;
    if (schema != nullptr && input == nullptr) fail("{} takes at most {} inputs", recipe.op, slot);
    const bool is_named = input != nullptr && !input->variadic;
    Json& tensor =
        the_case["inputs"][is_named ? input->names.front() : fmt::format("input{}", slot)];
    tensor["shape"] = inputs[slot];
    if (const auto dtype = is_named ? own_dtype_of(*input) : std::nullopt) {
      // Logical ops follow the case's, so that a dtype in its name is one that it has.
      if (*dtype != recipe.dtype) tensor["dtype"] = name_of(*dtype);
    }
  }
  if (recipe.form == "fusedaddrmsnorm") {
    the_case["outputs"] = {{"output", Json::object()}, {"input_skip_bias_sum", Json::object()}};
  }
  if (recipe.form == "uniquedim") {
    the_case["inputs"]["x"]["dist"] = "distinct";
    the_case["outputs"] = {{"y", Json::object()}, {"inverse_indices", Json::object()}};
    the_case["sweep"]["attrs.axis"] = inputs[0].size() > 1 ? Shape{0, 1} : Shape{0};
  }
  return the_case;
}

}  // namespace opgauge
