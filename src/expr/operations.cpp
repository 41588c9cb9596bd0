#include <algorithm>
#include <cmath>

#include "core/dtype.hpp"
#include "core/error.hpp"
#include "expr/node.hpp"

namespace opgauge {
namespace {

using Values = std::span<const Expression::Value>;

double number_at(Values values, std::size_t index) {
  return std::get<double>(values[index]);
}

std::span<const double> list_of(Values values) {
  return std::get<std::vector<double>>(values[0]);
}

double divisor_of(Values values) {
  if (number_at(values, 1) == 0) fail("division by zero");
  return number_at(values, 1);
}

std::size_t axis_of(Values values) {
  const auto rank = static_cast<double>(list_of(values).size());
  const double axis = number_at(values, 1);
  if (axis != std::floor(axis) || axis < -rank || axis >= rank) {
    fail("there is no axis {} in a list of {}", axis, rank);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

double product_of(std::span<const double> extents) {
  double product = 1;
  for (const double extent : extents) product *= extent;
  return product;
}

double extent_at_axis(Values values) {
  return list_of(values)[axis_of(values)];
}

double product_before_axis(Values values) {
  return product_of(list_of(values).first(axis_of(values)));
}

double product_after_axis(Values values) {
  return product_of(list_of(values).subspan(axis_of(values) + 1));
}

double power_of_two_not_below(Values values) {
  if (number_at(values, 0) <= 1) return 1;
  int exponent = 0;
  const double fraction = std::frexp(number_at(values, 0), &exponent);
  return std::ldexp(1, fraction == 0.5 ? exponent - 1 : exponent);
}

double element_bytes_of(Values values) {
  return bit_size_of(parse_dtype(std::get<std::string>(values[0]))) / 8.0;
}

constexpr Operation operation_table[] = {
    {"if", Binding::conditional, "naa", nullptr, "({0} ? {1} : {2})"},
    {"or", Binding::either, "aa", nullptr, "({0} ? {0} : {1})"},
    {"and", Binding::both, "aa", nullptr, "({0} ? {1} : 0.0)"},
    {"not", Binding::negation, "n", [](Values v) -> double { return number_at(v, 0) == 0; },
     "(double)!{0}"},
    {"==", Binding::comparison, "aa", [](Values v) -> double { return v[0] == v[1]; },
     "(double)({0} == {1})"},
    {"!=", Binding::comparison, "aa", [](Values v) -> double { return v[0] != v[1]; },
     "(double)({0} != {1})"},
    {"<", Binding::comparison, "nn", [](Values v) -> double { return v[0] < v[1]; },
     "(double)({0} < {1})"},
    {"<=", Binding::comparison, "nn", [](Values v) -> double { return v[0] <= v[1]; },
     "(double)({0} <= {1})"},
    {">", Binding::comparison, "nn", [](Values v) -> double { return v[0] > v[1]; },
     "(double)({0} > {1})"},
    {">=", Binding::comparison, "nn", [](Values v) -> double { return v[0] >= v[1]; },
     "(double)({0} >= {1})"},
    {"+", Binding::sum, "nn", [](Values v) { return number_at(v, 0) + number_at(v, 1); },
     "({0} + {1})"},
    {"-", Binding::sum, "nn", [](Values v) { return number_at(v, 0) - number_at(v, 1); },
     "({0} - {1})"},
    {"*", Binding::product, "nn", [](Values v) { return number_at(v, 0) * number_at(v, 1); },
     "({0} * {1})"},
    {"/", Binding::product, "nn", [](Values v) { return number_at(v, 0) / divisor_of(v); },
     "({0} / {1})"},
    {"%", Binding::product, "nn",
     [](Values v) { return std::fmod(number_at(v, 0), divisor_of(v)); }, "fmod({0}, {1})"},
    {"-", Binding::sign, "n", [](Values v) { return -number_at(v, 0); }, "(-{0})"},
    {"abs", Binding::atom, "n", [](Values v) { return std::abs(number_at(v, 0)); }, "fabs({0})"},
    {"ceil", Binding::atom, "n", [](Values v) { return std::ceil(number_at(v, 0)); }, "ceil({0})"},
    {"floor", Binding::atom, "n", [](Values v) { return std::floor(number_at(v, 0)); },
     "floor({0})"},
    {"ceilDiv", Binding::atom, "nn",
     [](Values v) { return std::ceil(number_at(v, 0) / divisor_of(v)); }, "ceil({0} / {1})"},
    {"pow", Binding::atom, "nn",
     [](Values v) { return std::pow(number_at(v, 0), number_at(v, 1)); }, "pow({0}, {1})"},
    {"pow2ceil", Binding::atom, "n", power_of_two_not_below, "exp2(ceil(log2(fmax({0}, 1.0))))"},
    {"min", Binding::atom, "nn+",
     [](Values v) { return std::get<double>(*std::min_element(v.begin(), v.end())); },
     "fmin({0}, {1})"},
    {"max", Binding::atom, "nn+",
     [](Values v) { return std::get<double>(*std::max_element(v.begin(), v.end())); },
     "fmax({0}, {1})"},
    {"numel", Binding::atom, "l", [](Values v) { return product_of(list_of(v)); }},
    {"rank", Binding::atom, "l", [](Values v) { return static_cast<double>(list_of(v).size()); }},
    {"dim", Binding::atom, "ln", extent_at_axis},
    {"cols", Binding::atom, "ln", extent_at_axis},
    {"outer", Binding::atom, "ln", product_before_axis},
    {"inner", Binding::atom, "ln", product_after_axis},
    {"rows", Binding::atom, "ln",
     [](Values v) { return product_before_axis(v) * product_after_axis(v); }},
    {"dtypeBytes", Binding::atom, "s", element_bytes_of},
};

}  // namespace

std::span<const Operation> all_operations() {
  return operation_table;
}

const Operation* find_operation(std::string_view name, Binding binding) {
  for (const Operation& operation : operation_table) {
    if (operation.name == name && operation.binding == binding) return &operation;
  }
  return nullptr;
}

}  // namespace opgauge
