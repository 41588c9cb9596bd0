#include <cmath>

#include "core/error.hpp"
#include "expr/node.hpp"

namespace opgauge {
namespace {

Binding binding_of(const Expression& expression) {
  if (const Operation* operation = expression.node().operation) return operation->binding;
  return std::signbit(expression.constant().value_or(0)) ? Binding::sign : Binding::atom;
}

// In brackets unless it binds more tightly than `parent`, or as tightly where that is enough.
std::string operand_text(const Expression& operand, Binding parent, bool equal_is_enough) {
  const Binding own = binding_of(operand);
  const bool bare = own > parent || (own == parent && equal_is_enough);
  return bare ? operand.to_string() : "(" + operand.to_string() + ")";
}

std::string fill_c_form(std::string_view form, const std::string& a, const std::string& b,
                        const std::string& c) {
  return fmt::format(fmt::runtime(form), a, b, c);
}

}  // namespace

std::string Expression::to_string() const {
  if (const auto number = constant()) return fmt::format("{}", *number);
  if (node_->operation == nullptr) {
    const auto& text = std::get<std::string>(node_->value);
    if (node_->kind == ExpressionNode::Kind::name) return text;
    return fmt::format("{0}{1}{0}", text.find('"') == std::string::npos ? '"' : '\'', text);
  }
  const std::string_view name = node_->operation->name;
  const Binding binding = node_->operation->binding;
  const std::vector<Expression>& arguments = node_->arguments;
  switch (binding) {
    case Binding::conditional:
      return fmt::format("{} if {} else {}", operand_text(arguments[1], binding, false),
                         operand_text(arguments[0], binding, false), arguments[2].to_string());
    case Binding::negation:
      return "not " + operand_text(arguments[0], binding, true);
    case Binding::sign:
      return "-" + operand_text(arguments[0], binding, true);
    case Binding::atom: {
      std::string text;
      for (const Expression& argument : arguments) {
        text += (text.empty() ? "" : ", ") + argument.to_string();
      }
      return fmt::format("{}({})", name, text);
    }
    default:
      return fmt::format("{} {} {}",
                         operand_text(arguments[0], binding, binding != Binding::comparison), name,
                         operand_text(arguments[1], binding, false));
  }
}

std::string Expression::to_c() const {
  if (const auto number = constant()) {
    std::string text = to_string();
    if (text.find_first_of(".e") == std::string::npos) text += ".0";
    return std::signbit(*number) ? "(" + text + ")" : text;
  }
  if (node_->kind == ExpressionNode::Kind::name) return to_string();
  if (node_->operation == nullptr || node_->operation->c_form.empty()) {
    fail_at_column(node_->column, fmt::format("{} cannot be written in C", to_string()));
  }
  const std::string_view form = node_->operation->c_form;
  std::vector<std::string> parts;
  for (const Expression& argument : node_->arguments) parts.push_back(argument.to_c());
  while (node_->operation->arguments.ends_with('+') && parts.size() > 2) {
    parts[parts.size() - 2] = fill_c_form(form, parts[parts.size() - 2], parts.back(), "");
    parts.pop_back();
  }
  parts.resize(3);
  return fill_c_form(form, parts[0], parts[1], parts[2]);
}

}  // namespace opgauge
