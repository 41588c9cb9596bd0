#include "starter/starting_cases.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cases/json/document.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

// With a space after each comma and colon.
std::string on_one_line(const Json& json) {
  std::string text;
  for (const std::string& line : split(json.dump(0), '\n')) {
    text += line + (line.ends_with(',') ? " " : "");
  }
  return text;
}

Json outline_of(const OpSchema& schema) {
  Json inputs = Json::object();
  for (const OperandSchema& input : schema.inputs) {
    if (input.optional) continue;
    const bool is_list = input.role == Role::shape || input.decides_shape;
    Json& tensor = inputs[input.names.front()];
    tensor["dtype"] = name_of(input.dtype.value_or(is_list ? DType::int64 : DType::float32));
    tensor["shape"] = input.is_scalar ? Shape{} : is_list ? Shape{1} : Shape{4, 4};
    if (is_list) tensor["data"] = {{"kind", "values"}, {"values", Shape{4}}};
  }
  return {{"name", "outline"}, {"attrs", Json::object()}, {"inputs", inputs}};
}

}  // namespace

void set_starting_cases(Sections& sections, const OpSchema& schema,
                        const std::filesystem::path& built_in) {
  std::error_code ignored;
  if (!std::filesystem::exists(built_in, ignored)) {
    sections.set("cases", on_one_line(outline_of(schema)));
    sections.define("cases_advice", "@outline_advice@");
    return;
  }
  Document document(built_in);
  if (const auto opset = document.root().find("opset")) {
    sections.set("file_keys", fmt::format("\"opset\": {},", opset->integer()));
  }
  std::vector<std::string> cases;
  for (const Field& the_case : document.root().at("cases").items()) {
    // A kernel that is not written yet would pass these.
    if (!the_case.has_key("expectError")) cases.push_back(on_one_line(the_case.json()));
  }
  sections.set("cases", fmt::to_string(fmt::join(cases, ",\n")));
}

}  // namespace opgauge
