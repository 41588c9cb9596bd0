#include "ops/onnx_schemas.hpp"

#include <nlohmann/json.hpp>

#include "core/json.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

constexpr std::string_view onnx_schemas_text =
#include "onnx_schemas.json.inc"
    ;

std::vector<OperandSchema> listed_operands(const std::string& list) {
  std::vector<OperandSchema> operands;
  for (const std::string& entry : split(list, ' ')) {
    const std::vector<std::string> parts = split(entry, ':');
    const std::string& name = parts.front();
    OperandSchema& operand = operands.emplace_back();
    operand.names = {name.substr(0, name.find_first_of("?*."))};
    operand.optional = name.ends_with('?');
    operand.variadic = name.ends_with('*');
    operand.keeps_slot = !operand.optional;
    if (parts.size() > 1) operand.dtype = parse_dtype(parts.back());
  }
  return operands;
}

AttributeSchema listed_attribute(const std::string& name, const Json& entry) {
  constexpr std::array types = {"integer", "real",    "string", "integers",
                                "reals",   "strings", "tensor"};
  const auto type = static_cast<AttributeType>(
      std::ranges::find(types, entry.at(0).get<std::string>()) - types.begin());
  if (entry.size() == 1) return {name, type};
  const Json& fallback = entry.at(1);
  switch (type) {
    case AttributeType::integer:
      return {name, type, fallback.get<std::int64_t>()};
    case AttributeType::real:
      return {name, type, static_cast<double>(fallback.get<float>())};
    case AttributeType::integers:
      return {name, type, fallback.get<Shape>()};
    case AttributeType::reals:
      return {name, type, fallback.get<std::vector<double>>()};
    default:
      return {name, type, fallback.get<std::string>()};
  }
}

}  // namespace

std::vector<OpSchema> onnx_schemas() {
  std::vector<OpSchema> schemas;
  // Embedded text begins with a line directive, for the sake of compilers.
  for (const Json& entry : Json::parse(onnx_schemas_text.substr(onnx_schemas_text.find('[')))) {
    OpSchema& schema = schemas.emplace_back();
    schema.name = entry.at("op").get<std::string>();
    schema.inputs = listed_operands(entry.at("inputs").get<std::string>());
    schema.outputs = listed_operands(entry.at("outputs").get<std::string>());
    for (const auto& item : entry.at("attributes").items()) {
      schema.attributes.push_back(listed_attribute(item.key(), item.value()));
    }
    schema.since = entry.at("since").get<int>();
    schema.is_strict = false;
  }
  return schemas;
}

}  // namespace opgauge
