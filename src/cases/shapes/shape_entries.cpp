#include "cases/shapes/shape_entries.hpp"

#include <set>

#include "cases/native/node_reader.hpp"
#include "cases/shapes/benchmark_ops.hpp"

namespace opgauge {
namespace {

// Many of PyTorch's names mean another op than ONNX's like one: "sum" reduces, and "Sum" adds.
std::optional<ShapeRecipe> recipe_by_name(const std::string& name) {
  const std::vector<BenchmarkOp>& rows = benchmark_ops();
  const std::string plain = plain_entry_name(name);
  const bool is_onnx_name = is_named_like_an_op(name) || onnx_op_name(name) != name;
  auto row = std::ranges::find(rows, plain, &BenchmarkOp::name);
  if (row != rows.end() && !is_onnx_name) {
    return ShapeRecipe{row->op, row->name, ShapeRecipe::Naming::pytorch, row->dtype};
  }
  const std::string op = is_onnx_name ? onnx_op_name(name) : op_spelled_like(plain).value_or("");
  row = std::ranges::find(rows, op, &BenchmarkOp::op);
  if (row != rows.end()) return ShapeRecipe{op, row->name, ShapeRecipe::Naming::onnx, row->dtype};
  return is_onnx_name ? std::optional(ShapeRecipe{op}) : std::nullopt;
}

}  // namespace

std::map<std::string, std::vector<ShapeRecipe>> resolve_entries(
    const std::vector<std::string>& names) {
  std::map<std::string, std::vector<ShapeRecipe>> recipes;
  std::map<std::string, std::string> by_plain_name;
  std::set<std::string> served;
  for (const std::string& name : names) {
    by_plain_name.emplace(plain_entry_name(name), name);
    const auto recipe = recipe_by_name(name);
    if (!recipe) continue;
    recipes[name] = {*recipe};
    // To FlagGems, the op that works in place is another.
    if (!name.ends_with('_')) served.insert(recipe->form);
  }
  for (const BenchmarkOp& row : benchmark_ops()) {
    if (served.contains(row.name)) continue;
    for (const std::string& base : row.classes) {
      const auto entry = by_plain_name.find(plain_entry_name(base));
      if (entry == by_plain_name.end()) continue;
      // Cases bear the entry's name, so it serves each of ONNX's ops once.
      std::vector<ShapeRecipe>& of_class = recipes[entry->second];
      if (std::ranges::count(of_class, row.op, &ShapeRecipe::op) == 0) {
        of_class.push_back({row.op, row.name, ShapeRecipe::Naming::benchmark_class, row.dtype});
      }
      break;
    }
  }
  return recipes;
}

}  // namespace opgauge
