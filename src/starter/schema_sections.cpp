#include "starter/schema_sections.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"

namespace opgauge {
namespace {

// Spelled alike in C and Python, but for a list. Empty if there is none.
std::string default_of(const AttributeSchema& attribute) {
  if (!attribute.fallback) return "";
  return std::visit(
      [&]<class Value>(const Value& value) -> std::string {
        if constexpr (std::is_same_v<Value, Tensor>) {
          return "";
        } else if constexpr (std::is_same_v<Value, double>) {
          return fmt::format("{}", static_cast<float>(value));
        } else if constexpr (std::is_same_v<Value, std::string>) {
          if (attribute.type == AttributeType::string) return '"' + value + '"';
          return fmt::format("{}", split(value, ','));
        } else {
          return fmt::format("{}", value);
        }
      },
      *attribute.fallback);
}

void set_native_attributes(Sections& sections, const OpSchema& schema, bool by_initials) {
  std::string fields;
  std::string reads;
  std::string scalars;
  std::set<std::string> helpers;
  for (const AttributeSchema& attribute : schema.attributes) {
    const std::string fallback = default_of(attribute);
    const auto add = [&](std::string_view type, std::string_view reader, std::string_view none) {
      fields += fmt::format("{} {};{}\n", type, attribute.name,
                            fallback.empty() ? "  // it has no fixed default" : "");
      reads += fmt::format("s.{0} = {1}, \"{0}\", {2});\n", attribute.name, reader,
                           fallback.empty() ? none : fallback);
      scalars +=
          fmt::format("{0} {1} = attrs.{1}\n", type == "int64_t" ? "long" : type, attribute.name);
    };
    if (attribute.type == AttributeType::integer) {
      add("int64_t", "opgauge_int_attribute(problem->nodes[0]", "0");
      continue;
    }
    helpers.insert("@attribute_finder@");
    if (attribute.type == AttributeType::real) {
      add("float", "float_attribute(problem", "0");
      helpers.insert("@float_reader@");
    } else if (attribute.type == AttributeType::string) {
      add(by_initials ? "char" : "const char*",
          by_initials ? "*string_attribute(problem" : "string_attribute(problem", "\"\"");
      helpers.insert("@string_reader@");
    } else {
      fields += fmt::format("const opgauge_attribute* {};  // null unless the case sets it{}\n",
                            attribute.name, fallback.empty() ? "" : "; by default " + fallback);
      reads += fmt::format("s.{0} = find_attribute(problem, \"{0}\");\n", attribute.name);
    }
  }
  sections.define("attribute_fields", fields);
  sections.define("attribute_scalars", scalars);
  sections.define("attribute_reads", reads);
  sections.define("attribute_helpers", fmt::to_string(fmt::join(helpers, "\n\n")));
}

// In lower case, and apart from the names in `taken`, to which it is added.
std::string variable_for(const OperandSchema& operand, std::set<std::string>& taken) {
  std::string name = lower_case(operand.names.front());
  while (!taken.insert(name).second) name += "_tensor";
  return name;
}

void set_operand_names(Sections& sections, const OpSchema& schema) {
  std::set<std::string> taken = {"s", "call", "out", "problem"};
  for (const AttributeSchema& attribute : schema.attributes) taken.insert(attribute.name);
  std::string tensors;
  std::vector<std::string> variables;
  std::vector<std::string> python_inputs;
  std::vector<std::string> python_outputs;
  for (const bool is_input : {true, false}) {
    const std::string_view side = is_input ? "input" : "output";
    std::size_t slot = 0;
    bool follows_optional = false;
    std::string own_names;
    for (const OperandSchema& operand : is_input ? schema.inputs : schema.outputs) {
      const std::string name = variables.emplace_back(variable_for(operand, taken));
      own_names += operand.names.front() + " ";
      std::string remark = operand.optional ? "  // may be null" : "";
      if (operand.variadic) remark = fmt::format("  // and on, below call->{}_count", side);
      tensors +=
          fmt::format("const opgauge_tensor* {} = call->{}s[{}];{}\n", name, side, slot++, remark);
      follows_optional = follows_optional || operand.optional;
      const std::string ending = is_input && follows_optional ? "=None" : "";
      (is_input ? python_inputs : python_outputs)
          .push_back(operand.variadic ? "*" + name : name + ending);
    }
    sections.set(fmt::format("{}_names", side), own_names);
  }
  sections.define("named_tensors", tensors);
  sections.set("uses_of_tensors", fmt::format("(void){};", fmt::join(variables, ", (void)")));
  sections.set("python_outputs", fmt::to_string(fmt::join(python_outputs, ", ")));

  std::string attributes;
  for (const AttributeSchema& attribute : schema.attributes) {
    const std::string fallback = default_of(attribute);
    python_inputs.push_back(attribute.name + "=" + (fallback.empty() ? "None" : fallback));
    attributes += ", " + python_inputs.back();
  }
  sections.set("python_attributes", attributes);
  const std::string in_a_line = fmt::to_string(fmt::join(python_inputs, ", "));
  constexpr std::size_t longest_line = 86;
  sections.set("python_signature",
               in_a_line.size() <= longest_line
                   ? in_a_line
                   : fmt::format("\n    {},\n", fmt::join(python_inputs, ",\n    ")));
}

}  // namespace

void set_schema_sections(Sections& sections, const OpSchema& schema, bool by_initials) {
  set_native_attributes(sections, schema, by_initials);
  set_operand_names(sections, schema);
}

}  // namespace opgauge
