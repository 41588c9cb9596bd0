#include "cases/shapes/shape_file.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cases/json/yaml.hpp"
#include "cases/native/case_file.hpp"
#include "cases/native/tensor_reader.hpp"
#include "cases/reading.hpp"
#include "cases/selection.hpp"
#include "cases/shapes/shape_recipes.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

// [64, 64], or [[64, 32], [32, 8]] for several inputs; a bare number is one extent.
std::vector<Shape> read_listed_shapes(const Field& field) {
  if (!field.is_list()) return {{field.integer()}};
  if (field.size() == 0 || !field.item(0).is_list()) return {read_shape(field)};
  std::vector<Shape> shapes;
  for (const Field& item : field.items()) shapes.push_back(read_shape(item));
  return shapes;
}

std::vector<Case> read_shape_cases(const Field& entry, const ShapeRecipe& recipe,
                                   const Field& field, const SuiteOptions& options) {
  const std::vector<Shape> shapes = read_listed_shapes(field);
  Json the_case = field.attempt([&] { return case_for_shapes(recipe, shapes); });
  std::string name = entry.key();
  for (const Shape& shape : shapes) name += fmt::format("-{}", fmt::join(shape, "x"));
  the_case["name"] = name;

  std::vector<std::string> dtypes = options.dtypes;
  if (entry.is_object()) {
    if (const auto own = entry.find("dtypes"); own && dtypes.empty()) {
      for (const Field& dtype : own->is_list() ? own->items() : std::vector{*own}) {
        dtypes.emplace_back(name_of(read_dtype(dtype)));
      }
    }
    if (const auto attributes = entry.find("attrs")) {
      for (const Field& attribute : attributes->members()) {
        the_case["attrs"][attribute.key()] = attribute.json();
        if (the_case.contains("sweep")) the_case["sweep"].erase("attrs." + attribute.key());
      }
    }
  }
  if (dtypes.empty()) dtypes.emplace_back(name_of(recipe.dtype));
  const auto read_in = [&](const auto& wanted) {
    Json swept = the_case;
    for (const DType dtype : wanted) swept["sweep"]["dtype"].push_back(name_of(dtype));
    Document made(field, {{"cases", Json::array({std::move(swept)})}});
    return read_case_file(made, {}, options);
  };
  std::vector<Case> cases = read_in(parse_dtypes(dtypes));
  // Not every op of a class takes every dtype.
  const auto is_invalid = [](const Case& one) { return !one.invalid_reason.empty(); };
  if (recipe.named_by == ShapeRecipe::Naming::benchmark_class &&
      std::ranges::any_of(cases, is_invalid) &&
      std::ranges::none_of(read_in(std::array{recipe.dtype}), is_invalid)) {
    std::erase_if(cases, is_invalid);
  }
  return cases;
}

void read_shape_entry(std::vector<Case>& cases, const Field& entry, const ShapeRecipe& recipe,
                      const SuiteOptions& options) {
  const auto add = [&](const Field& field, auto read) {
    Case bad{.op = recipe.op,
             .name = field.path(),
             .file = field.document().file(),
             .place = field.place()};
    record_failure(bad, read);
    if (!bad.invalid_reason.empty()) cases.push_back(std::move(bad));
  };
  add(entry, [&] {
    if (entry.is_object()) entry.warn_of_other_keys({"shapes", "shape_desc", "attrs", "dtypes"});
    const Field shapes = entry.is_object() ? entry.at("shapes") : entry;
    if (shapes.size() == 0) shapes.warn("the list is empty");
    for (const Field& field : shapes.items()) {
      add(field, [&] {
        std::ranges::move(read_shape_cases(entry, recipe, field, options),
                          std::back_inserter(cases));
      });
    }
  });
}

}  // namespace

Suite read_shape_file(const SuiteOptions& options) {
  parse_dtypes(options.dtypes);
  const auto document = read_yaml_or_json(options.shape_file);
  document->reject_duplicate_keys();
  const std::vector<Field> entries = document->root().members();
  std::vector<std::string> names;
  std::ranges::transform(entries, std::back_inserter(names), &Field::key);
  auto recipes = resolve_entries(names);
  Suite suite;
  std::vector<std::string> others;
  for (const Field& entry : entries) {
    if (!recipes.contains(entry.key())) others.push_back(entry.key());
    for (const ShapeRecipe& recipe : recipes[entry.key()]) {
      read_shape_entry(suite.cases, entry, recipe, options);
    }
  }
  suite.warnings = document->warnings();
  if (others.empty()) return suite;
  const std::string message = fmt::format(
      "{}: these name no op that opgauge knows, and are left out: {}; write another op's name in "
      "full, as ai.onnx.Acos",
      options.shape_file.string(), fmt::join(others, ", "));
  if (suite.cases.empty()) throw Error(message);
  suite.warnings.push_back(message);
  return suite;
}

}  // namespace opgauge
