#include "cases/shapes/shape_file.hpp"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>

#include "cases/limits.hpp"
#include "cases/native/case_file.hpp"
#include "cases/native/tensor_reader.hpp"
#include "cases/reading.hpp"
#include "cases/selection.hpp"
#include "cases/shapes/shape_recipes.hpp"
#include "cases/text_file.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

// YAML as a JSON document with the same lines, so that both share their checks and messages.
class YamlConverter {
 public:
  explicit YamlConverter(const std::filesystem::path& file) : file_(file) {}

  Json convert(const YAML::Node& node, const std::string& path, std::size_t depth) {
    // Aliases can make a short file endless.
    if (depth > max_json_depth || ++values_ > 1'000'000) {
      fail("{}:{}: the file is nested too deep or holds over a million values", file_.string(),
           node.Mark().line + 1);
    }
    lines.try_emplace(path, node.Mark().line + 1);
    if (node.IsScalar()) {
      const Json parsed = Json::parse(node.Scalar(), nullptr, false);
      return parsed.is_number() || parsed.is_boolean() ? parsed : Json(node.Scalar());
    }
    Json json = node.IsMap() ? Json::object() : node.IsSequence() ? Json::array() : Json();
    Json merged = Json::array();
    for (const auto& entry : node) {
      if (node.IsSequence()) {
        json.push_back(convert(entry, item_path(path, json.size()), depth + 1));
      } else if (const std::string key = entry.first.Scalar(); key == "<<") {
        merged = convert(entry.second, path, depth + 1);
      } else if (json.contains(key)) {
        fail("{}:{}: the key '{}' was given already; keep one of the two", file_.string(),
             entry.first.Mark().line + 1, key);
      } else {
        json[key] = convert(entry.second, member_path(path, key), depth + 1);
      }
    }
    for (const Json& source : merged.is_array() ? merged : Json::array({merged})) {
      if (source.is_object()) {
        for (const auto& [key, value] : source.get_ref<const Json::object_t&>()) {
          if (!json.contains(key)) json[key] = value;
        }
      }
    }
    return json;
  }

  Document::Lines lines;

 private:
  const std::filesystem::path& file_;
  std::size_t values_ = 0;
};

std::unique_ptr<Document> read_yaml_or_json(const std::filesystem::path& file) {
  if (lower_case(file.extension().string()) == ".json") return std::make_unique<Document>(file);
  try {
    YamlConverter converter(file);
    Json root = converter.convert(YAML::Load(read_text_file(file)), "", 0);
    return std::make_unique<Document>(file, std::move(root), std::move(converter.lines));
  } catch (const YAML::Exception& error) {
    fail("{}:{}: malformed YAML: {}", file.string(), error.mark.line + 1, error.msg);
  }
}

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
