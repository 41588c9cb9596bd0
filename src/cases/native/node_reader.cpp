#include "cases/native/node_reader.hpp"

#include <algorithm>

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

Attribute read_attribute_value(const Field& field, AttributeType type) {
  if (type == AttributeType::integer) return field.integer();
  if (type == AttributeType::real) return field.number();
  if (type == AttributeType::string) return field.string();
  if (type == AttributeType::integers) return field.integers();
  std::vector<double> reals;
  for (const Field& item : field.items()) reals.push_back(item.number());
  return reals;
}

std::vector<int> read_ports(const Field& names, const std::vector<OperandSchema>* operands,
                            const ValueNumber& number) {
  std::vector<int> values;
  for (const Field& name : names.items()) {
    values.push_back(name.is_null() || name.string().empty() ? absent_value : number(name));
  }
  if (operands == nullptr) return values;
  if (values.size() > operands->size()) names.fail("the op takes at most {}", operands->size());
  values.resize(operands->size(), absent_value);
  return values;
}

}  // namespace

std::string full_op_name(std::string_view spelling) {
  static const std::vector<std::string> known = known_ops();
  spelling = trim(spelling);
  if (find_schema(spelling) != nullptr) return std::string(spelling);
  const std::string ending = "." + lower_case(spelling);
  for (const std::string& op : known) {
    if (("." + lower_case(op)).ends_with(ending)) return op;
  }
  return std::string(spelling);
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

void read_attribute(Node& node, const Field& field) {
  if (field.is_null()) return;
  const OpSchema* schema = find_schema(node.op);
  if (schema == nullptr) {
    node.attributes[field.key()] = read_attribute_value(field, spelled_type(field));
    const std::vector<Field> items = field.is_list() ? field.items() : std::vector{field};
    if (!items.empty() && std::ranges::all_of(items, &Field::is_boolean)) {
      node.boolean_attributes.insert(field.key());
    }
    return;
  }
  std::vector<std::string> names;
  for (const AttributeSchema& attribute : schema->attributes) {
    if (same_operand_name(attribute.name, field.key())) {
      node.attributes[attribute.name] = read_attribute_value(field, attribute.type);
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

Node read_node(const Field& field, int opset, const ValueNumber& read, const ValueNumber& write) {
  field.warn_of_other_keys({"op", "opset", "attrs", "inputs", "outputs", "name"});
  Node node{full_op_name(field.at("op").string()), read_opset(field, opset)};
  if (const auto attributes = field.find("attrs")) {
    for (const Field& entry : attributes->members()) read_attribute(node, entry);
  }
  const OpSchema* schema = find_schema(node.op);
  node.inputs = read_ports(field.at("inputs"), schema ? &schema->inputs : nullptr, read);
  node.outputs = read_ports(field.at("outputs"), schema ? &schema->outputs : nullptr, write);
  return node;
}

}  // namespace opgauge
