// Rules that give the wrong values from the right ones, or tell them apart by an input.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "verify/patterns.hpp"
#include "verify/symptoms.hpp"

namespace opgauge {
namespace {

// A rule fits fewer by chance.
constexpr std::int64_t least_fitting_values = 8;

// Calls `visit(got, want)` for the finite elements: all of them, or the wrong ones.
template <class Visit>
void each_pair(const WrongOutput& output, bool all, Visit visit) {
  for (std::int64_t i = 0; i < output.want.size(); ++i) {
    if (!all && !output.counts(i)) continue;
    if (std::isfinite(output.want.get(i))) visit(output.got.get(i), output.want.get(i));
  }
}

// got = factor * want + offset
struct Line {
  double factor = 1;
  double offset = 0;
};

// It must hold for each element to within rounding, and explain most of the error.
bool line_fits(const WrongOutput& output, bool all, Line line) {
  const double typical = typical_size(output.want);
  const double rounding = 2 * epsilon_of(output.want.dtype());
  const double slack = std::min(std::abs(line.factor - 1), std::abs(line.factor)) / 100;
  bool holds = true;
  double errors = 0;
  double residuals = 0;
  each_pair(output, all, [&](double got, double want) {
    const double residual = got - (line.factor * want + line.offset);
    const double size = std::abs(want) + typical;
    const double allowed = rounding * (std::abs(line.factor) * size + std::abs(line.offset)) +
                           slack * size + std::abs(line.offset) / 100;
    holds = holds && std::abs(residual) <= allowed;
    errors += (got - want) * (got - want);
    residuals += residual * residual;
  });
  return holds && 9 * residuals < errors;
}

Pattern line_pattern(const WrongOutput& output, bool all) {
  std::int64_t count = 0;
  double products = 0;
  double squares = 0;
  double differences = 0;
  each_pair(output, all, [&](double got, double want) {
    ++count;
    products += got * want;
    squares += want * want;
    differences += got - want;
  });
  if (count < least_fitting_values) return {};
  const char* subject = all ? "always" : "each wrong element is";
  if (const double factor = products / squares; line_fits(output, all, {factor, 0})) {
    const double digits = std::clamp(3 - std::floor(std::log10(std::abs(factor - 1))), 5.0, 17.0);
    return {fmt::format("{} {:.{}g} times the answer", subject, factor, static_cast<int>(digits)),
            all && factor < 1 && factor > 1 - 0x1p-9};
  }
  const double offset = differences / static_cast<double>(count);
  if (!line_fits(output, all, {1, offset})) return {};
  return {fmt::format("{} the answer {} {:.4g}", subject, offset > 0 ? "plus" : "minus",
                      std::abs(offset))};
}

// The one value that all elements, or the wrong ones, have.
std::string constant_pattern(const WrongOutput& output, bool all) {
  const Tensor& got = output.got;
  std::optional<std::int64_t> first;
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < got.size(); ++i) {
    if (!all && !output.counts(i)) continue;
    if (!first) first = i;
    const bool same = is_floating(got.dtype())
                          ? got.get(i) == got.get(*first) ||
                                (std::isnan(got.get(i)) && std::isnan(got.get(*first)))
                          : got.get_integer(i) == got.get_integer(*first);
    if (!same) return "";
    ++count;
  }
  if (!first || count < (std::isfinite(got.get(*first)) && !all ? least_fitting_values : 2))
    return "";
  return (all ? "all " : "each wrong element is ") + value_text(got, *first);
}

// Whether each element holds the answer of the one that `source_of` names, if it names one.
template <class SourceOf>
bool is_rearranged(const WrongOutput& output, SourceOf source_of) {
  const double typical = typical_size(output.want);
  const double closeness = 4 * epsilon_of(output.want.dtype());
  double errors = 0;
  double residuals = 0;
  for (std::int64_t i = 0; i < output.want.size(); ++i) {
    const std::int64_t source = source_of(i);
    if (source < 0 || source >= output.want.size()) continue;
    const double residual = std::abs(output.got.get(i) - output.want.get(source));
    const double size = std::abs(output.want.get(source)) + typical;
    if (!(residual <= (closeness > 0 ? std::max(closeness, 1e-4) * size : 0))) return false;
    errors += std::abs(output.got.get(i) - output.want.get(i));
    residuals += residual;
  }
  return 20 * residuals < errors;
}

std::string rearrangement_pattern(const WrongOutput& output) {
  if (output.count < least_fitting_values) return "";
  const Shape& shape = output.want.shape();
  const std::int64_t columns = shape.back();
  const std::int64_t rows = shape.size() > 1 ? shape[shape.size() - 2] : 1;
  const auto transposed = [&](std::int64_t i) {
    const std::int64_t within = i % (rows * columns);
    return i - within + within % rows * columns + within / rows;
  };
  if (is_rearranged(output, transposed)) return "the answer with rows and columns swapped";
  for (const int step : {-1, 1}) {
    if (is_rearranged(output, [step](std::int64_t i) { return i + step; })) {
      return fmt::format("each element holds the answer of the {} one",
                         step < 0 ? "previous" : "next");
    }
  }
  return "";
}

// The least and the greatest of some values.
struct Spread {
  double low = INFINITY;
  double high = -INFINITY;

  void add(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

}  // namespace

Pattern value_pattern(const WrongOutput& output) {
  if (is_complex(output.want.dtype())) {
    WrongOutput parts = output;
    parts.got = output.got.parts().reshaped({2 * output.got.size()});
    parts.want = output.want.parts().reshaped(parts.got.shape());
    parts.mask.clear();
    for (const std::uint8_t wrong : output.mask) parts.mask.insert(parts.mask.end(), 2, wrong);
    return value_pattern(parts);
  }
  if (output.want.dtype() == DType::boolean) return {constant_pattern(output, true)};
  for (const bool all : {true, false}) {
    if (std::string text = constant_pattern(output, all); !text.empty()) return {std::move(text)};
    if (Pattern line = line_pattern(output, all); !line.text.empty()) return line;
  }
  return {rearrangement_pattern(output)};
}

Pattern input_pattern(const WrongOutput& output, const std::string& name, const Tensor& input) {
  const std::int64_t size = output.want.size();
  if (std::min(output.count, size - output.count) < least_fitting_values || input.size() != size ||
      is_complex(input.dtype()) || !broadcasts_to(input, output.want.shape())) {
    return {};
  }
  for (const bool by_size : {false, true}) {
    Spread right;
    Spread wrong;
    for (std::int64_t i = 0; i < size; ++i) {
      const double value = input.get(i);
      if (std::isnan(value) && output.mask[i] != 0) return {};
      (output.mask[i] != 0 ? wrong : right).add(by_size ? std::abs(value) : value);
    }
    const std::string subject = by_size ? "|" + name + "|" : name;
    const auto text = [&](const char* relation, double limit) {
      return Pattern{fmt::format("wrong exactly where {} {} {:.6g}", subject, relation, limit)};
    };
    if (wrong.low > right.high) return text(">=", wrong.low);
    if (wrong.high < right.low) return text("<=", wrong.high);
  }
  return {};
}

}  // namespace opgauge
