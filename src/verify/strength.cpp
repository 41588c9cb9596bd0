#include "verify/strength.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace opgauge {
namespace {

// Off by 1, or by a twentieth of the largest finite value.
Tensor with_one_wrong_element(const Tensor& right) {
  Tensor wrong = right.clone();
  const std::int64_t middle = right.size() / 2;
  if (!is_inexact(right.dtype())) {
    wrong.set_integer(middle, right.get_integer(middle) ^ 1);
    return wrong;
  }
  double largest = 0;
  for (std::int64_t i = 0; i < right.size(); ++i) {
    if (std::isfinite(right.get(i))) largest = std::max(largest, std::abs(right.get(i)));
  }
  const double value = std::isfinite(right.get(middle)) ? right.get(middle) : 0;
  wrong.set(middle, value + (largest > 0 ? largest / 20 : 1));
  return wrong;
}

std::vector<std::string> trivial_answers_that_pass(const Tensors& inputs, const Tensor& right,
                                                   const Criterion& criterion) {
  std::vector<std::string> passed;
  const auto attempt = [&](const char* name, const Tensor& answer) {
    if (compare_output(answer, right, criterion).mismatch.empty()) passed.emplace_back(name);
  };
  Tensor made(right.dtype(), right.shape());
  attempt("zeros", made);
  if (!inputs.empty() && inputs[0] && inputs[0]->size() == right.size()) {
    attempt("the input", inputs[0]->reshaped(right.shape()));
  }
  for (std::int64_t i = 0; i < made.size(); ++i) made.set_integer(i, i);
  attempt("0..k-1", made);
  attempt("one wrong element", with_one_wrong_element(right));
  if (is_floating(right.dtype()) && size_of(right.dtype()) > 2) {
    attempt("half precision", right.converted(DType::float16).converted(right.dtype()));
  }
  return passed;
}

}  // namespace

std::vector<std::string> find_weaknesses(const Problem& problem, const Tensors& inputs,
                                         const Tensors& expected,
                                         const std::vector<Criterion>& criteria) {
  std::vector<std::string> weaknesses;
  for (std::size_t slot = 0; slot < expected.size(); ++slot) {
    if (!expected[slot] || expected[slot]->size() == 0) continue;
    const auto passed = trivial_answers_that_pass(inputs, *expected[slot], criteria[slot]);
    if (passed.empty()) continue;
    weaknesses.push_back(fmt::format("weak: output '{}' cannot tell the truth from: {}",
                                     problem.outputs[slot]->name, fmt::join(passed, ", ")));
  }
  return weaknesses;
}

}  // namespace opgauge
