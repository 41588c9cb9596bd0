// An extent, a stride or a count in the NDDMA model: an exact integer, or a formula.
#pragma once

#include "expr/expression.hpp"
#include "opgauge/model.hpp"

namespace opgauge::model {

class Term {
 public:
  // Products saturate at 2^120, far above anything that the model tells apart.
  using Integer = __int128;

  Term(Integer number = 0) : number_(number) {}
  // Throws Error, naming `role`, for text that is no formula or folds to a fraction.
  static Term from(const Quantity& quantity, std::string_view role);
  static std::vector<Term> from(const std::vector<Quantity>& list, std::string_view role);

  std::optional<Integer> known() const { return formula_ ? std::nullopt : std::optional(number_); }
  Expression expression() const { return formula_ ? *formula_ : static_cast<double>(number_); }
  Quantity quantity() const;

  // These hold only where they are provable.
  bool operator==(const Term& other) const { return (*this - other).known() == 0; }
  bool is_below(Integer bound) const { return !formula_ && number_ < bound; }

  Term operator+(const Term& other) const;
  Term operator-(const Term& other) const;
  Term operator*(const Term& other) const;

 private:
  static Term folded(const Expression& formula);

  Integer number_ = 0;
  std::optional<Expression> formula_;
};

}  // namespace opgauge::model
