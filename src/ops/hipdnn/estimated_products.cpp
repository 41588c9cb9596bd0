#include "ops/hipdnn/estimated_products.hpp"

#include <algorithm>

#include "ops/products.hpp"

namespace opgauge {

Grid Grid::rows_of(const Call& call, std::size_t slot, std::int64_t first, std::int64_t count) {
  Grid grid(count, call.input(slot).shape().back());
  for (std::int64_t i = 0; i < std::ssize(grid.values); ++i) {
    grid.set(0, i, estimate_at(call, slot, first * grid.columns + i));
  }
  return grid;
}

Grid Grid::product(const Grid& a, const Grid& b, Arithmetic arithmetic, bool finds_errors) {
  ProductSums sums(a.rows, b.columns, finds_errors);
  sums.add(a, b);
  return sums.result(arithmetic);
}

Grid Grid::transposed() const {
  Grid turned(columns, rows);
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j) turned.set(j, i, at(i, j));
  }
  return turned;
}

Grid Grid::stored(Arithmetic arithmetic) const {
  Grid rounded = *this;
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    rounded.set(0, i, at(0, i).stored(arithmetic));
  return rounded;
}

void Grid::copy_to(Estimates& whole, std::int64_t first_row) const {
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    whole.set(first_row * columns + i, at(0, i));
}

ProductSums::ProductSums(std::int64_t rows, std::int64_t columns, bool finds_errors)
    : sums_(rows, columns),
      finds_errors_(finds_errors),
      magnitudes_(finds_errors ? rows * columns : 0),
      error_squares_(magnitudes_) {}

void ProductSums::add(const Grid& a, const Grid& b) {
  using Numbers = std::vector<double>;
  const auto add_product = [&](const Numbers& left, const Numbers& right, Numbers& sums) {
    Numbers products(sums.size());
    multiply_matrices({left.data(), a.rows, a.columns, a.columns},
                      {right.data(), b.rows, b.columns, b.columns}, products.data(), b.columns);
    std::ranges::transform(sums, products, sums.begin(), std::plus());
  };
  terms_ += a.columns;
  add_product(a.values, b.values, sums_.values);
  if (!finds_errors_) return;
  const auto sizes = [](Numbers numbers) {
    for (double& number : numbers) number = std::abs(number);
    return numbers;
  };
  const auto squares = [](Numbers numbers) {
    for (double& number : numbers) number *= number;
    return numbers;
  };
  const auto has_errors = [](const Grid& grid) {
    return std::ranges::any_of(grid.errors, [](double error) { return error != 0; });
  };
  add_product(sizes(a.values), sizes(b.values), magnitudes_);
  if (has_errors(a)) {
    add_product(a.errors, sizes(b.values), sums_.errors);
    add_product(squares(a.errors), squares(b.values), error_squares_);
  }
  if (has_errors(b)) {
    add_product(sizes(a.values), b.errors, sums_.errors);
    add_product(squares(a.values), squares(b.errors), error_squares_);
  }
}

Grid ProductSums::result(Arithmetic arithmetic) const {
  Grid result = sums_;
  const SumError sum_error(arithmetic, terms_);
  for (std::size_t i = 0; i < magnitudes_.size(); ++i) {
    const double worst = sums_.errors[i];
    const double lean = magnitudes_[i] > 0 ? std::abs(sums_.values[i]) / magnitudes_[i] : 1;
    const double likely = 2 * std::sqrt(error_squares_[i]) + lean * worst;
    result.errors[i] = sum_error(magnitudes_[i], sums_.values[i]) +
                       (arithmetic.strain == Strain::coherent ? worst : std::min(worst, likely));
  }
  return result;
}

}  // namespace opgauge
