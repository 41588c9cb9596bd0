#include "cases/shapes/shape_recipes.hpp"

#include <nlohmann/json.hpp>

#include "cases/native/node_reader.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

void expect_numbers(bool holds, std::string_view op, std::string_view meaning) {
  if (!holds) fail("for {}, a shape is {}, or a list of its inputs' shapes", op, meaning);
}

// The shapes of the op's inputs. May set attributes.
std::vector<Shape> conventional_inputs(std::string_view op, const Shape& s, Json& attributes) {
  const std::size_t rank = s.size();
  if (op == "Add" || op == "Mul") return {s, s};
  if (op == "MatMul") {
    expect_numbers(rank == 3 || rank == 4, op, "[M, N, K] or [B, M, N, K]");
    if (rank == 3) return {{s[0], s[2]}, {s[2], s[1]}};
    return {{s[0], s[1], s[3]}, {s[0], s[3], s[2]}};
  }
  if (op == "Conv") {
    expect_numbers(rank == 10 && s[9] > 0, op,
                   "[N, Cin, H, W, Cout, KH, KW, stride, padding, groups]");
    attributes = {{"strides", Shape(2, s[7])}, {"pads", Shape(4, s[8])}, {"group", s[9]}};
    return {{s[0], s[1], s[2], s[3]}, {s[4], s[1] / s[9], s[5], s[6]}};
  }
  if (op == "Attention") {
    expect_numbers(rank == 4, op, "[batch, heads, length, head size]");
    return {s, s, s};
  }
  if (op == "BatchNormalization") {
    expect_numbers(rank >= 2, op, "[N, C, ...]");
    return {s, {s[1]}, {s[1]}, {s[1]}, {s[1]}};
  }
  if (op == "LayerNormalization" || op == "RMSNormalization") {
    expect_numbers(rank >= 1, op, "[..., width]");
    return std::vector<Shape>{s, {s.back()}};
  }
  if (op.ends_with("Pool")) {
    expect_numbers(rank >= 3, op, "[N, C, ...] with at least one more extent");
    attributes = {{"kernel_shape", Shape(rank - 2, 2)}, {"strides", Shape(rank - 2, 2)}};
  }
  return {s};
}

}  // namespace

std::optional<ShapeRecipe> find_shape_recipe(const std::string& entry_name) {
  static const std::map<std::string, std::string> other_names = {
      {"unique2", "Unique"},
      {"uniquedim", "Unique"},
      {"mm", "MatMul"},
      {"bmm", "MatMul"},
      {"blasbenchmark", "MatMul"},
      {"conv2d", "Conv"},
      {"convbenchmark", "Conv"},
      {"scaleddotproductattention", "Attention"},
      {"attentionbenchmark", "Attention"},
      {"batchnorm", "BatchNormalization"},
      {"layernorm", "LayerNormalization"},
      {"rmsnorm", "RMSNormalization"},
      {"maxpool2d", "MaxPool"},
      {"avgpool2d", "AveragePool"},
      {"permute", "Transpose"},
  };
  std::string form = lower_case(entry_name);
  if (form.starts_with("aten::")) form.erase(0, 6);
  std::erase(form, '_');
  const auto other = other_names.find(form);
  const std::string op = full_op_name(other == other_names.end() ? form : other->second);
  if (find_schema(op) != nullptr && find_schema(op)->is_strict) return ShapeRecipe{op, form};
  if (is_named_like_an_op(entry_name)) return ShapeRecipe{entry_name, form};
  return std::nullopt;
}

Json case_for_shapes(const ShapeRecipe& recipe, const std::vector<Shape>& shapes) {
  const OpSchema* schema = find_schema(recipe.op);
  const std::string short_op = recipe.op.substr(recipe.op.rfind('.') + 1);
  Json the_case = {{"op", recipe.op}, {"attrs", Json::object()}, {"bench", {{"primary", true}}}};
  const std::vector<Shape> inputs =
      shapes.size() == 1 && schema != nullptr
          ? conventional_inputs(short_op, shapes[0], the_case["attrs"])
          : shapes;
  if (schema != nullptr && inputs.size() > schema->inputs.size()) {
    fail("{} takes at most {} inputs", recipe.op, schema->inputs.size());
  }
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    const std::string name =
        schema != nullptr ? schema->inputs[slot].names.front() : fmt::format("input{}", slot);
    the_case["inputs"][name]["shape"] = inputs[slot];
  }
  if (recipe.form == "uniquedim") {
    the_case["inputs"]["x"]["dist"] = "distinct";
    the_case["outputs"] = {{"y", Json::object()}, {"inverse_indices", Json::object()}};
    the_case["sweep"]["attrs.axis"] = inputs[0].size() > 1 ? Shape{0, 1} : Shape{0};
  }
  return the_case;
}

}  // namespace opgauge
