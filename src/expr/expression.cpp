#include "expr/expression.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "expr/node.hpp"

namespace opgauge {
namespace {

using NodeKind = ExpressionNode::Kind;

// In the order of Expression::Value's alternatives.
constexpr std::string_view type_letters = "nls";
constexpr std::string_view type_names[] = {"a number", "a list", "a string"};

void require_type(const Expression::Value& value, char letter, const Expression& source,
                  std::string_view user) {
  if (letter == 'a' || type_letters[value.index()] == letter) return;
  const bool list_for_number = letter == 'n' && type_letters[value.index()] == 'l';
  fail_at_column(
      source.node().column,
      fmt::format("{} needs {}, but {} is {}{}", user, type_names[type_letters.find(letter)],
                  source.to_string(), type_names[value.index()],
                  list_for_number ? "; use numel() or dim()" : ""));
}

bool is_true(const Expression::Value& value) {
  if (const auto* number = std::get_if<double>(&value)) return *number != 0;
  if (const auto* text = std::get_if<std::string>(&value)) return !text->empty();
  return !std::get<std::vector<double>>(value).empty();
}

Expression::Value look_up(const ExpressionNode& node, const Expression::Environment& environment) {
  const auto& name = std::get<std::string>(node.value);
  if (const auto found = environment.find(name); found != environment.end()) return found->second;
  std::vector<std::string> known;
  for (const auto& entry : environment) known.push_back(entry.first);
  fail_at_column(node.column, fmt::format("unknown name '{}'{}", name,
                                          known.empty() ? "" : suggestion(name, known)));
}

Expression::Value value_of(const Expression& expression,
                           const Expression::Environment& environment) {
  const ExpressionNode& node = expression.node();
  if (node.kind == NodeKind::literal) return node.value;
  if (node.kind == NodeKind::name) return look_up(node, environment);

  const Operation& operation = *node.operation;
  if (operation.apply == nullptr) {
    Expression::Value first = value_of(node.arguments[0], environment);
    if (operation.binding == Binding::conditional) {
      return value_of(node.arguments[is_true(first) ? 1 : 2], environment);
    }
    if (is_true(first) == (operation.binding == Binding::either)) return first;
    return value_of(node.arguments[1], environment);
  }

  const std::string_view letters = operation.arguments.substr(0, operation.arguments.find('+'));
  std::vector<Expression::Value> values;
  for (const Expression& argument : node.arguments) {
    const char letter = letters[std::min(values.size(), letters.size() - 1)];
    values.push_back(value_of(argument, environment));
    require_type(values.back(), letter, argument, operation.name);
  }
  try {
    const double result = operation.apply(values);
    if (!std::isfinite(result)) fail("the result of {} is not a finite number", operation.name);
    return result;
  } catch (const Error& error) {
    fail_at_column(node.column, error.what());
  }
}

void collect_names(const ExpressionNode& node, std::set<std::string>& names) {
  if (node.kind == NodeKind::name) names.insert(std::get<std::string>(node.value));
  for (const Expression& argument : node.arguments) collect_names(argument.node(), names);
}

Expression combine(std::string_view name, Binding binding, std::vector<Expression> arguments) {
  return make_operation(*find_operation(name, binding), std::move(arguments));
}

}  // namespace

void fail_at_column(std::size_t column, std::string_view cause) {
  if (column == 0) fail("{}", cause);
  fail("column {}: {}", column, cause);
}

Expression make_leaf(NodeKind kind, Expression::Value value, std::size_t column) {
  return Expression(std::make_shared<const ExpressionNode>(
      ExpressionNode{.kind = kind, .value = std::move(value), .column = column}));
}

Expression make_operation(const Operation& operation, std::vector<Expression> arguments,
                          std::size_t column) {
  ExpressionNode node{.kind = NodeKind::operation, .operation = &operation, .column = column};
  bool all_literal = true;
  for (const Expression& argument : arguments) {
    node.depth = std::max(node.depth, argument.node().depth + 1);
    all_literal = all_literal && argument.node().kind == NodeKind::literal;
  }
  if (node.depth > Expression::max_depth) {
    fail_at_column(column,
                   fmt::format("more than {} operations in a chain", Expression::max_depth));
  }
  node.arguments = std::move(arguments);
  Expression result(std::make_shared<const ExpressionNode>(std::move(node)));
  if (!all_literal) return result;
  try {
    return make_leaf(NodeKind::literal, value_of(result, {}), column);
  } catch (const Error&) {
    return result;  // It may lie in a branch that is never taken.
  }
}

Expression::Expression(double number) : Expression(make_leaf(NodeKind::literal, number, 0)) {}

double Expression::evaluate(const Environment& environment) const {
  const Value value = value_of(*this, environment);
  require_type(value, 'n', *this, "the formula");
  const double number = std::get<double>(value);
  if (!std::isfinite(number)) fail_at_column(node_->column, "the result is not a finite number");
  return number;
}

std::optional<double> Expression::constant() const {
  const auto* number = std::get_if<double>(&node_->value);
  if (node_->kind != NodeKind::literal || number == nullptr) return std::nullopt;
  return *number;
}

std::vector<std::string> Expression::names() const {
  std::set<std::string> names;
  collect_names(*node_, names);
  return {names.begin(), names.end()};
}

Expression operator+(const Expression& a, const Expression& b) {
  if (a.constant() == 0.0) return b;
  if (b.constant() == 0.0) return a;
  if (const auto number = b.constant(); number && *number < 0) return a - -*number;
  return combine("+", Binding::sum, {a, b});
}

Expression operator-(const Expression& a, const Expression& b) {
  if (b.constant() == 0.0) return a;
  return combine("-", Binding::sum, {a, b});
}

Expression operator*(const Expression& a, const Expression& b) {
  if (a.constant() == 0.0 || b.constant() == 1.0) return a;
  if (b.constant() == 0.0 || a.constant() == 1.0) return b;
  return combine("*", Binding::product, {a, b});
}

Expression operator/(const Expression& a, const Expression& b) {
  if (b.constant() == 1.0) return a;
  return combine("/", Binding::product, {a, b});
}

Expression min(const Expression& a, const Expression& b) {
  return combine("min", Binding::atom, {a, b});
}

Expression abs(const Expression& a) {
  return combine("abs", Binding::atom, {a});
}

Expression at_most(const Expression& a, const Expression& b) {
  return combine("<=", Binding::comparison, {a, b});
}

Expression choose(const Expression& condition, const Expression& if_true,
                  const Expression& if_false) {
  if (const auto known = condition.constant()) return *known != 0 ? if_true : if_false;
  return combine("if", Binding::conditional, {condition, if_true, if_false});
}

}  // namespace opgauge
