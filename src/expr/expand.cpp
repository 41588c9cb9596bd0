// Formulas as polynomials. Whatever is not a sum or a product counts as a variable of its own.
#include <algorithm>
#include <cmath>

#include "expr/node.hpp"

namespace opgauge {
namespace {

// The sorted texts of a term's factors, and its coefficient.
using Polynomial = std::map<std::vector<std::string>, double>;
using Variables = std::map<std::string, Expression>;

constexpr std::size_t max_terms = 512;

std::optional<Polynomial> polynomial_of(const Expression& expression, Variables& variables) {
  if (const auto number = expression.constant()) return Polynomial{{{}, *number}};
  const ExpressionNode& node = expression.node();
  const std::string_view name = node.operation == nullptr ? "" : node.operation->name;
  if (name != "+" && name != "-" && name != "*") {
    const std::string text = expression.to_string();
    variables.emplace(text, expression);
    return Polynomial{{{text}, 1}};
  }
  auto left =
      node.arguments.size() == 1 ? Polynomial{} : polynomial_of(node.arguments[0], variables);
  const auto right = polynomial_of(node.arguments.back(), variables);
  if (!left || !right) return std::nullopt;
  if (name != "*") {
    for (const auto& [factors, scale] : *right) (*left)[factors] += name == "+" ? scale : -scale;
    return left->size() > max_terms ? std::nullopt : left;
  }
  if (left->size() * right->size() > max_terms) return std::nullopt;
  Polynomial product;
  for (const auto& [left_factors, left_scale] : *left) {
    for (const auto& [right_factors, right_scale] : *right) {
      std::vector<std::string> factors = left_factors;
      factors.insert(factors.end(), right_factors.begin(), right_factors.end());
      std::sort(factors.begin(), factors.end());
      product[factors] += left_scale * right_scale;
    }
  }
  return product;
}

}  // namespace

Expression expanded(const Expression& expression) {
  Variables variables;
  const auto polynomial = polynomial_of(expression, variables);
  if (!polynomial) return expression;
  Expression sum = 0;
  for (const auto& [factors, scale] : *polynomial) {
    if (!std::isfinite(scale)) return expression;
    const bool subtract = scale < 0 && sum.constant() != 0.0;
    Expression term = subtract ? -scale : scale;
    for (const std::string& factor : factors) term = term * variables.at(factor);
    sum = subtract ? sum - term : sum + term;
  }
  return sum;
}

}  // namespace opgauge
