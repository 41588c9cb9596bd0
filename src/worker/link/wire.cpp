#include "worker/link/wire.hpp"

#include "core/error.hpp"

namespace opgauge {
namespace {

// Each part of each element as a signed integer of its width.
DType bit_carrier_of(DType dtype) {
  const std::size_t width = size_of(part_of(dtype));
  return width == 1   ? DType::int8
         : width == 2 ? DType::int16
         : width == 4 ? DType::int32
                      : DType::int64;
}

Shape bits_to_wire(const Tensor& values) {
  return values.parts().viewed_as(bit_carrier_of(values.dtype())).to_integers();
}

Tensor values_from_wire(const Json& entry) {
  const auto layout = entry.get<Layout>();
  const Shape bits = entry.at("constant");
  if (std::ssize(bits) != element_count(layout.shape) * (is_complex(layout.dtype) ? 2 : 1)) {
    fail("malformed message: the values of '{}' do not fit it", entry.value("name", "a tensor"));
  }
  Tensor values(layout.dtype, layout.shape);
  Tensor carriers = values.parts().viewed_as(bit_carrier_of(layout.dtype));
  for (std::int64_t i = 0; i < carriers.size(); ++i) carriers.set_integer(i, bits[i]);
  return values;
}

// Reals travel as text, because JSON has no NaN or infinity.
Json attribute_to_wire(const Attribute& attribute) {
  if (const auto* value = std::get_if<std::int64_t>(&attribute)) return {{"int", *value}};
  if (const auto* value = std::get_if<double>(&attribute)) {
    return {{"float", fmt::to_string(*value)}};
  }
  if (const auto* value = std::get_if<std::string>(&attribute)) return {{"string", *value}};
  if (const auto* value = std::get_if<Shape>(&attribute)) return {{"ints", *value}};
  if (const auto* value = std::get_if<Tensor>(&attribute)) {
    Json entry = Layout{value->dtype(), value->shape()};
    entry["constant"] = bits_to_wire(*value);
    return {{"tensor", entry}};
  }
  std::vector<std::string> reals;
  for (const double value : std::get<std::vector<double>>(attribute)) {
    reals.push_back(fmt::to_string(value));
  }
  return {{"floats", reals}};
}

double real_from_wire(const Json& text) {
  return std::strtod(text.get<std::string>().c_str(), nullptr);
}

Attribute attribute_from_wire(const Json& json) {
  if (json.contains("int")) return json["int"].get<std::int64_t>();
  if (json.contains("float")) return real_from_wire(json["float"]);
  if (json.contains("string")) return json["string"].get<std::string>();
  if (json.contains("ints")) return json["ints"].get<Shape>();
  if (json.contains("tensor")) return values_from_wire(json["tensor"]);
  std::vector<double> reals;
  for (const Json& text : json.at("floats")) reals.push_back(real_from_wire(text));
  return reals;
}

Json operands_to_wire(const Operands& operands) {
  Json list = Json::array();
  for (const auto& operand : operands) {
    Json& entry = list.emplace_back();
    if (!operand) continue;
    entry = operand->layout;
    entry["name"] = operand->name;
    if (operand->constant) entry["constant"] = bits_to_wire(*operand->constant);
    if (operand->is_weight) entry["is_weight"] = true;
    if (operand->alias) entry["alias"] = *operand->alias;
  }
  return list;
}

Operands operands_from_wire(const Json& list) {
  Operands operands;
  for (const Json& entry : list) {
    auto& operand = operands.emplace_back();
    if (entry.is_null()) continue;
    operand = Operand{entry.at("name").get<std::string>(), entry.get<Layout>(), {}};
    operand->is_weight = entry.value("is_weight", false);
    if (entry.contains("alias")) operand->alias = entry["alias"].get<std::size_t>();
    if (entry.contains("constant")) operand->constant = values_from_wire(entry);
  }
  return operands;
}

}  // namespace

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void to_json(Json& json, const KernelResources& kernel) {
  json = {{"name", kernel.name}};
  for (const auto& [key, member] : kernel_resource_keys) {
    if (const auto amount = kernel.*member) json[key] = *amount;
  }
}

void from_json(const Json& json, KernelResources& kernel) {
  kernel.name = json.at("name");
  for (const auto& [key, member] : kernel_resource_keys) {
    if (json.contains(key)) kernel.*member = json[key].get<std::uint64_t>();
  }
}

void to_json(Json& json, const Layout& layout) {
  json["dtype"] = name_of(layout.dtype);
  json["shape"] = layout.shape;
  json["strides"] = layout.strides;
}

void from_json(const Json& json, Layout& layout) {
  layout.dtype = parse_dtype(json.at("dtype").get<std::string>());
  json.at("shape").get_to(layout.shape);
  json.at("strides").get_to(layout.strides);
}

void to_json(Json& json, const Problem& problem) {
  Json& nodes = json["nodes"] = Json::array();
  for (const Node& node : problem.nodes) {
    Json& entry = nodes.emplace_back();
    entry["op"] = node.op;
    entry["opset"] = node.opset;
    entry["inputs"] = node.inputs;
    entry["outputs"] = node.outputs;
    if (!node.boolean_attributes.empty()) entry["booleans"] = node.boolean_attributes;
    Json& attributes = entry["attributes"] = Json::object();
    for (const auto& [name, value] : node.attributes) attributes[name] = attribute_to_wire(value);
  }
  json["inputs"] = operands_to_wire(problem.inputs);
  json["outputs"] = operands_to_wire(problem.outputs);
  if (problem.precision) json["precision"] = info_of(*problem.precision).name;
  if (const auto& bits = problem.roundings) {
    json["roundings"] = {bits->stored_bits, bits->working_bits, bits->narrowest_bits};
  }
  if (!problem.parameters.empty()) json["parameters"] = problem.parameters;
  for (const auto& [name, value] : problem.scalars) {
    json["scalars"][name] =
        std::visit([](const auto& held) { return attribute_to_wire(held); }, value);
  }
}

void from_json(const Json& json, Problem& problem) {
  for (const Json& entry : json.at("nodes")) {
    Node& node = problem.nodes.emplace_back();
    entry.at("op").get_to(node.op);
    entry.at("opset").get_to(node.opset);
    entry.at("inputs").get_to(node.inputs);
    entry.at("outputs").get_to(node.outputs);
    if (entry.contains("booleans")) entry["booleans"].get_to(node.boolean_attributes);
    for (const auto& item : entry.at("attributes").items()) {
      node.attributes.emplace(item.key(), attribute_from_wire(item.value()));
    }
  }
  problem.inputs = operands_from_wire(json.at("inputs"));
  problem.outputs = operands_from_wire(json.at("outputs"));
  if (json.contains("precision"))
    problem.precision = parse_precision(json["precision"].get<std::string>());
  if (const auto bits = json.find("roundings"); bits != json.end()) {
    problem.roundings = {bits->at(0), bits->at(1), bits->at(2)};
  }
  if (json.contains("parameters")) json["parameters"].get_to(problem.parameters);
  if (!json.contains("scalars")) return;
  for (const auto& item : json["scalars"].items()) {
    const Attribute value = attribute_from_wire(item.value());
    auto& scalar = problem.scalars[item.key()];
    if (const auto* number = std::get_if<double>(&value)) scalar = *number;
    if (const auto* list = std::get_if<std::vector<double>>(&value)) scalar = *list;
    if (const auto* word = std::get_if<std::string>(&value)) scalar = *word;
  }
}

}  // namespace opgauge
