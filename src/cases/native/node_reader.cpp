#include "cases/native/node_reader.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cases/native/fill_reader.hpp"
#include "cases/native/tensor_reader.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

AttributeType spelled_type(const Field& field) {
  if (field.is_string()) return AttributeType::string;
  bool whole = true;
  for (const Field& item : field.is_list() ? field.items() : std::vector{field}) {
    if (!item.is_number() && !item.is_boolean()) {
      field.fail<Declined>("an attribute can only be a number, a string or a list of numbers");
    }
    whole = whole && item.is_written_as_integer();
  }
  if (field.is_list()) return whole ? AttributeType::integers : AttributeType::reals;
  return whole ? AttributeType::integer : AttributeType::real;
}

bool spells_non_finite(const Field& field) {
  if (!field.is_string()) return false;
  const std::string& text = field.string();
  return text == "Infinity" || text == "-Infinity" || text == "NaN";
}

// A number or a list of them, or {"dtype": ..., "shape": [...], "values": [...]}.
Tensor read_tensor_attribute(const Field& field, std::optional<DType> dtype) {
  const Field values = field.is_object() ? field.at("values") : field;
  std::optional<Shape> shape = values.is_list() ? std::nullopt : std::optional(Shape());
  if (field.is_object()) {
    field.warn_of_other_keys({"dtype", "shape", "values"});
    if (const auto named = field.find("dtype")) dtype = read_dtype(*named);
    if (const auto extents = field.find("shape")) shape = read_shape(*extents);
  }
  const Tensor listed = read_values(values, dtype.value_or(DType::float32));
  if (shape && element_count(*shape) != listed.size()) {
    values.fail("{} values do not fill shape {}", listed.size(), format_shape(*shape));
  }
  return shape ? listed.reshaped(*shape) : listed;
}

bool names_a_dtype(const Field& field) {
  const std::string& key = field.key();
  return field.is_string() && (key == "to" || key.ends_with("type")) && find_dtype(field.string());
}

Attribute read_attribute_value(const Field& field, AttributeType type,
                               std::optional<DType> output_dtype = {}) {
  const std::vector<Field> items = field.is_list() ? field.items() : std::vector{field};
  switch (type) {
    case AttributeType::integer:
      return names_a_dtype(field) ? info_of(read_dtype(field)).onnx_number : field.integer();
    case AttributeType::real:
      return field.number();
    case AttributeType::string:
      return field.string();
    case AttributeType::strings:
      return fmt::to_string(fmt::join(field.words(), ","));
    case AttributeType::tensor:
      return read_tensor_attribute(field, output_dtype);
    case AttributeType::integers:
      return field.integers();
    default:
      std::vector<double> reals;
      reals.reserve(items.size());
      for (const Field& item : items) reals.push_back(item.number());
      return reals;
  }
}

std::vector<int> read_ports(const Field& names, const std::vector<OperandSchema>* operands,
                            const ValueNumber& number) {
  std::vector<int> values;
  for (const Field& name : names.items()) {
    values.push_back(name.is_null() || name.string().empty() ? absent_value : number(name));
  }
  if (operands == nullptr) return values;
  if (!values.empty() && operand_at(*operands, values.size() - 1) == nullptr) {
    names.fail("the op takes at most {}", operands->size());
  }
  values.resize(slot_count(*operands, values.size()), absent_value);
  return values;
}

}  // namespace

std::optional<std::string> op_spelled_like(std::string_view spelling) {
  static const std::vector<std::string> known = known_ops();
  const std::string ending = "." + lower_case(trim(spelling));
  for (const std::string& op : known) {
    if (("." + lower_case(op)).ends_with(ending)) return op;
  }
  return std::nullopt;
}

std::string full_op_name(std::string_view spelling) {
  spelling = trim(spelling);
  if (find_schema(spelling) != nullptr) return std::string(spelling);
  const auto op = op_spelled_like(spelling);
  return op && op->starts_with("ai.onnx.") && find_schema(*op)->is_strict ? *op
                                                                          : std::string(spelling);
}

std::string onnx_op_name(const std::string& op) {
  return find_schema("ai.onnx." + op) != nullptr ? "ai.onnx." + op : op;
}

bool is_named_like_an_op(const std::string& name) {
  return matches_glob("[[:lower:]]*.[[:lower:]]*.[[:upper:]]*", name);
}

bool same_operand_name(std::string_view a, std::string_view b) {
  const auto plain = [](std::string_view name) {
    std::string letters = lower_case(trim(name));
    std::erase(letters, '_');
    return letters;
  };
  return plain(a) == plain(b);
}

std::optional<std::size_t> find_operand(const std::vector<OperandSchema>& operands,
                                        std::string_view name) {
  for (std::size_t slot = 0; slot < operands.size(); ++slot) {
    for (const std::string& known : operands[slot].names) {
      if (same_operand_name(known, name)) return slot;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> supplied_slot(const OpSchema* schema, const Field& entry) {
  if (schema == nullptr || entry.is_object()) return std::nullopt;
  const auto is_named_so = [&](const AttributeSchema& attribute) {
    return same_operand_name(attribute.name, entry.key());
  };
  const auto slot = find_operand(schema->inputs, entry.key());
  if (!slot || std::ranges::any_of(schema->attributes, is_named_so)) return std::nullopt;
  const Role role = schema->inputs[*slot].role;
  return role == Role::shape || role == Role::setting ? slot : std::nullopt;
}

void read_attribute(Node& node, const Field& field, std::optional<DType> output_dtype) {
  if (field.is_null()) return;
  const OpSchema* schema = find_schema(node);
  if (schema == nullptr) {
    const bool is_real = node.op.starts_with("aten.") && spells_non_finite(field);
    node.attributes[field.key()] =
        read_attribute_value(field, is_real ? AttributeType::real : spelled_type(field));
    const std::vector<Field> items = field.is_list() ? field.items() : std::vector{field};
    if (!items.empty() && std::ranges::all_of(items, &Field::is_boolean)) {
      node.boolean_attributes.insert(field.key());
    }
    return;
  }
  std::vector<std::string> names;
  for (const AttributeSchema& attribute : schema->attributes) {
    if (same_operand_name(attribute.name, field.key())) {
      const bool is_single = attribute.type == AttributeType::integers && !field.is_list();
      node.attributes[attribute.name] =
          is_single && !schema->is_strict
              ? Shape{field.integer()}
              : read_attribute_value(field, attribute.type, output_dtype);
      return;
    }
    names.push_back(attribute.name);
  }
  field.warn(fmt::format("{} has no attribute '{}', so it is ignored{}", node.op, field.key(),
                         suggestion(field.key(), names)));
}

int read_opset(const Field& owner, int otherwise) {
  const auto field = owner.find("opset");
  if (!field) return otherwise;
  if (field->integer() < 1 || field->integer() > 1000)
    field->fail("an opset lies between 1 and 1000");
  return static_cast<int>(field->integer());
}

Node read_node(const Field& field, int opset, const ValueNumber& read, const ValueNumber& write,
               bool may_supply) {
  field.warn_of_other_keys({"op", "opset", "attrs", "inputs", "outputs", "name"});
  Node node{onnx_op_name(full_op_name(field.at("op").string())), read_opset(field, opset)};
  if (const auto attributes = field.find("attrs")) {
    for (const Field& entry : attributes->members()) {
      if (!may_supply || !supplied_slot(find_schema(node), entry)) read_attribute(node, entry);
    }
  }
  const OpSchema* schema = find_schema(node);
  node.inputs = read_ports(field.at("inputs"), schema ? &schema->inputs : nullptr, read);
  node.outputs = read_ports(field.at("outputs"), schema ? &schema->outputs : nullptr, write);
  return node;
}

}  // namespace opgauge
