// Products of small matrices whose elements have errors.
#pragma once

#include "ops/hipdnn/estimates.hpp"

namespace opgauge {

// A dense matrix of estimates.
struct Grid {
  Grid(std::int64_t rows, std::int64_t columns)
      : rows(rows), columns(columns), values(rows * columns), errors(rows * columns) {}

  // `count` rows from `first`, of an input whose last axis is the row.
  static Grid rows_of(const Call& call, std::size_t slot, std::int64_t first, std::int64_t count);
  static Grid product(const Grid& a, const Grid& b, Arithmetic arithmetic, bool finds_errors);

  Estimate at(std::int64_t row, std::int64_t column) const {
    return {values[row * columns + column], errors[row * columns + column]};
  }
  void set(std::int64_t row, std::int64_t column, Estimate estimate) {
    values[row * columns + column] = estimate.value;
    errors[row * columns + column] = estimate.error;
  }
  Grid transposed() const;
  Grid stored(Arithmetic arithmetic) const;
  void copy_to(Estimates& whole, std::int64_t first_row) const;

  std::int64_t rows;
  std::int64_t columns;
  std::vector<double> values;
  std::vector<double> errors;
};

// A sum of products, in which errors add as they do in a Summation.
class ProductSums {
 public:
  ProductSums(std::int64_t rows, std::int64_t columns, bool finds_errors);

  void add(const Grid& a, const Grid& b);
  Grid result(Arithmetic arithmetic) const;

 private:
  Grid sums_;  // with the terms' errors added up
  bool finds_errors_;
  std::int64_t terms_ = 0;
  std::vector<double> magnitudes_;
  std::vector<double> error_squares_;
};

}  // namespace opgauge
