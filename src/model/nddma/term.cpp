#include "model/nddma/term.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"

namespace opgauge::model {
namespace {

constexpr Term::Integer saturation = Term::Integer{1} << 120;

Term saturated(Term::Integer number) {
  return std::clamp(number, -saturation, saturation);
}

}  // namespace

Term Term::folded(const Expression& formula) {
  Term term;
  term.formula_ = expanded(formula);
  const auto number = term.formula_->constant();
  if (!number || *number != std::floor(*number)) return term;
  return static_cast<Integer>(std::clamp(*number, -0x1p120, 0x1p120));
}

Term Term::from(const Quantity& quantity, std::string_view role) {
  if (const auto* number = std::get_if<std::int64_t>(&quantity)) return *number;
  const std::string_view text = trim(std::get<std::string>(quantity));
  // A double would round a large integer.
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size()) return number;
  try {
    Term term = folded(Expression::parse(text));
    if (term.formula_ && term.formula_->names().empty()) {
      fail("{} is not a whole number", term.formula_->evaluate());
    }
    return term;
  } catch (const Error& cause) {
    fail("{}: in '{}': {}", role, text, cause.what());
  }
}

std::vector<Term> Term::from(const std::vector<Quantity>& list, std::string_view role) {
  std::vector<Term> terms;
  terms.reserve(list.size());
  for (const Quantity& quantity : list) terms.push_back(from(quantity, role));
  return terms;
}

Quantity Term::quantity() const {
  if (formula_) return formula_->to_string();
  if (number_ < INT64_MIN || number_ > INT64_MAX) return fmt::format("{}", number_);
  return static_cast<std::int64_t>(number_);
}

Term Term::operator+(const Term& other) const {
  if (formula_ || other.formula_) return folded(expression() + other.expression());
  return saturated(number_ + other.number_);
}

Term Term::operator-(const Term& other) const {
  if (formula_ || other.formula_) return folded(expression() - other.expression());
  return saturated(number_ - other.number_);
}

Term Term::operator*(const Term& other) const {
  if (formula_ || other.formula_) return folded(expression() * other.expression());
  Integer product = 0;
  if (!__builtin_mul_overflow(number_, other.number_, &product)) return saturated(product);
  return (number_ < 0) == (other.number_ < 0) ? saturation : -saturation;
}

}  // namespace opgauge::model
