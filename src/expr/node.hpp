// The tree inside an Expression, and the table of operators and functions.
#pragma once

#include <span>

#include "expr/expression.hpp"

namespace opgauge {

// From the loosest to the tightest.
enum class Binding { conditional, either, both, negation, comparison, sum, product, sign, atom };

struct Operation {
  std::string_view name;
  Binding binding;  // atom for a function
  // A letter per argument: n number, l list, s string, a any. A last + repeats the one before.
  std::string_view arguments;
  // Null for those that skip an argument: if, and, or.
  double (*apply)(std::span<const Expression::Value>);
  // With {0}, {1}, {2} for the arguments. Empty if C has no counterpart.
  std::string_view c_form;
};

std::span<const Operation> all_operations();
const Operation* find_operation(std::string_view name, Binding binding);

struct ExpressionNode {
  enum class Kind { literal, name, operation };

  Kind kind = Kind::literal;
  Expression::Value value;  // a literal, or the text of a name
  const Operation* operation = nullptr;
  std::vector<Expression> arguments;
  std::size_t column = 0;  // from 1; 0 if it was not parsed
  int depth = 1;
};

Expression make_leaf(ExpressionNode::Kind kind, Expression::Value value, std::size_t column);
// Folds to a literal where all arguments are literals.
Expression make_operation(const Operation& operation, std::vector<Expression> arguments,
                          std::size_t column = 0);

[[noreturn]] void fail_at_column(std::size_t column, std::string_view cause);

}  // namespace opgauge
