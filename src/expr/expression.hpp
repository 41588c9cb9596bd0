// Formulas over doubles: the metrics of case files, and the symbolic cost model.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace opgauge {

struct ExpressionNode;

// Immutable, and cheap to copy. Constants fold as it is built.
class Expression {
 public:
  using Value = std::variant<double, std::vector<double>, std::string>;
  // Keys are whole dotted names: "shapes.x", "attrs.k", "n".
  using Environment = std::map<std::string, Value, std::less<>>;

  static constexpr std::size_t max_length = 65536;
  static constexpr int max_nesting = 100;
  static constexpr int max_depth = 1000;

  Expression(double number = 0);
  explicit Expression(std::shared_ptr<const ExpressionNode> node) : node_(std::move(node)) {}

  // Both throw Error, with a message that begins "column N: ". The result is always finite.
  static Expression parse(std::string_view text);
  double evaluate(const Environment& environment = {}) const;

  std::optional<double> constant() const;
  // Sorted, each once.
  std::vector<std::string> names() const;

  // Text that parses back to the same formula.
  std::string to_string() const;
  // A C99 expression over doubles that needs <math.h>. Throws Error if it uses lists or strings.
  std::string to_c() const;

  const ExpressionNode& node() const { return *node_; }

 private:
  std::shared_ptr<const ExpressionNode> node_;
};

// These also drop terms of 0 and factors of 1.
Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);

Expression min(const Expression& a, const Expression& b);
Expression abs(const Expression& a);
Expression at_most(const Expression& a, const Expression& b);
Expression choose(const Expression& condition, const Expression& if_true,
                  const Expression& if_false);

// A sum of products in a fixed order, so that `n * 64 - 64 * n` becomes 0. A formula that would
// grow to thousands of terms comes back unchanged.
Expression expanded(const Expression& expression);

}  // namespace opgauge
