// A region is named if it holds every wrong element, and scattered ones would seldom fit in it.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "verify/patterns.hpp"

namespace opgauge {
namespace {

constexpr double least_odds = 400;
// A few elements of a faulty region are right by luck.
constexpr double least_coverage = 0.75;
constexpr std::int64_t longest_period = 1024;
constexpr std::size_t most_listed = 4;
constexpr std::size_t most_periodic_indices = 1 << 24;

struct Region {
  std::string condition;  // "row % 6 == 5"
  std::string phrase;     // "only the last 3 rows", if it has a plain name
  double share = 1;       // of all elements
  double rivals = 1;      // how many regions are as easy to describe
  bool is_periodic = false;

  std::string text() const { return phrase.empty() ? "wrong where " + condition : phrase; }
};

struct AxisName {
  std::string index;  // "row"
  std::string unit;   // "row", as in "the last 3 rows"; empty if there is no such word
};

double ratio_of(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

// Of ascending values: "== 5", "is 48 to 63" or "is 1, 4 or 6"; empty if they are too many.
std::string values_text(const std::vector<std::int64_t>& values) {
  if (values.size() == 1) return fmt::format("== {}", values[0]);
  if (values.back() - values.front() + 1 == std::ssize(values)) {
    return fmt::format("is {} to {}", values.front(), values.back());
  }
  if (values.size() > most_listed) return "";
  return fmt::format("is {} or {}", fmt::join(values.begin(), values.end() - 1, ", "),
                     values.back());
}

Region range_region(std::int64_t first, std::int64_t last, std::int64_t extent,
                    const AxisName& name) {
  const std::int64_t length = last - first + 1;
  Region region{length == 1 ? fmt::format("{} == {}", name.index, first)
                            : fmt::format("{} is {} to {}", name.index, first, last),
                "", ratio_of(length, extent), static_cast<double>(extent)};
  if (first > 0 && last < extent - 1) return region;
  region.rivals = 2;
  if (name.unit.empty()) return region;
  const char* end = first == 0 ? "first" : "last";
  region.phrase = length == 1 ? fmt::format("only the {} {}", end, name.unit)
                              : fmt::format("only the {} {} {}s", end, length, name.unit);
  return region;
}

std::optional<Region> periodic_region(const std::vector<std::int64_t>& indices, std::int64_t extent,
                                      std::int64_t period, const AxisName& name) {
  std::vector<bool> seen(period);
  std::vector<std::int64_t> residues;
  std::int64_t covered = 0;
  for (const std::int64_t index : indices) {
    const std::int64_t residue = index % period;
    if (seen[residue]) continue;
    seen[residue] = true;
    residues.push_back(residue);
    covered += (extent - residue + period - 1) / period;
    if (covered == extent || ratio_of(std::ssize(indices), covered) < least_coverage) return {};
  }
  // Any two indices have a period.
  if (indices.size() < std::max<std::size_t>(3, 2 * residues.size())) return {};
  std::ranges::sort(residues);
  const std::string values = values_text(residues);
  if (values.empty()) return {};
  return Region{fmt::format("{} % {} {}", name.index, period, values), "",
                ratio_of(covered, extent), static_cast<double>(period * period), true};
}

// `hits` tells which indices along the axis have a wrong element.
std::optional<Region> axis_region(const WrongMask& hits, const AxisName& name) {
  const std::int64_t extent = std::ssize(hits);
  const std::int64_t count = std::ranges::count(hits, 1);
  const std::int64_t first = std::ranges::find(hits, 1) - hits.begin();
  const std::int64_t last = hits.rend() - std::find(hits.rbegin(), hits.rend(), 1) - 1;
  const Region range = range_region(first, last, extent, name);
  if (count == last - first + 1) return range;

  std::vector<std::int64_t> indices;
  for (std::int64_t i = first; i <= last && std::cmp_less(count, most_periodic_indices); ++i) {
    if (hits[i] != 0) indices.push_back(i);
  }
  for (std::int64_t period = 2; period <= std::min(extent / 2, longest_period); ++period) {
    if (auto region = periodic_region(indices, extent, period, name)) return region;
  }
  if (std::cmp_less_equal(count, most_listed)) {
    return Region{name.index + " " + values_text(indices), "", ratio_of(count, extent),
                  std::pow(extent, count)};
  }
  if (ratio_of(count, last - first + 1) >= least_coverage) return range;
  return {};
}

class RegionSearch {
 public:
  RegionSearch(const WrongMask& mask, const Shape& shape)
      : mask_(mask), shape_(shape), count_(std::ranges::count(mask, 1)) {}

  Pattern smallest_region() {
    if (count_ < 2 || count_ == std::ssize(mask_)) return {};
    if (std::ranges::count(shape_, 1) + 1 < std::ssize(shape_)) {
      try_axes();
      try_outlines();
    }
    const auto flat = axis_region(mask_, {shape_.size() > 1 ? "flat index" : "index", "element"});
    if (flat && is_telling(*flat)) offer(*flat);
    if (best_.share == 1) return {};
    const bool is_sparse = ratio_of(count_, std::ssize(mask_)) < best_.share / 2;
    return {best_.text(), best_.is_periodic && is_sparse};
  }

 private:
  // By the chance that as many elements, picked at random, all lie in it.
  bool is_telling(const Region& region) const {
    const auto all = static_cast<double>(mask_.size());
    const double inside = std::round(region.share * all);
    const auto count = static_cast<double>(count_);
    const double log_odds = std::lgamma(all + 1) - std::lgamma(all - count + 1) -
                            std::lgamma(inside + 1) + std::lgamma(inside - count + 1);
    return log_odds >= std::log(least_odds * region.rivals);
  }

  // A later, less plain description must be clearly better.
  void offer(const Region& region) {
    if (region.share < (best_.share < 1 ? 0.9 * best_.share : 1)) best_ = region;
  }

  AxisName name_of_axis(std::size_t axis) const {
    if (axis + 1 == shape_.size()) return {"column", "column"};
    if (axis + 2 == shape_.size()) return {"row", "row"};
    return {fmt::format("index[{}]", axis), ""};
  }

  void try_axes() {
    const Shape strides = dense_strides(shape_);
    Region all;
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      WrongMask hits(shape_[axis]);
      for (std::int64_t i = 0; i < std::ssize(mask_); ++i) {
        if (mask_[i] != 0) hits[i / strides[axis] % shape_[axis]] = 1;
      }
      const auto region = axis_region(hits, name_of_axis(axis));
      if (!region || !is_telling(*region)) continue;
      all = all.condition.empty()
                ? *region
                : Region{all.condition + " and " + region->condition, "", all.share * region->share,
                         1, all.is_periodic && region->is_periodic};
    }
    offer(all);
  }

  // Regions of the last two axes that are no product of rows and columns.
  void try_outlines() {
    using Index = std::int64_t;
    const Index rows = shape_[shape_.size() - 2];
    const Index columns = shape_.back();
    const auto attempt = [&](std::string phrase, const std::function<bool(Index, Index)>& holds) {
      Index inside = 0;
      for (Index i = 0; i < std::ssize(mask_); ++i) {
        if (holds(i / columns % rows, i % columns)) {
          ++inside;
        } else if (mask_[i] != 0) {
          return;
        }
      }
      const Region region{"", std::move(phrase), ratio_of(inside, std::ssize(mask_)), 16};
      if (ratio_of(count_, inside) >= least_coverage && is_telling(region)) offer(region);
    };
    attempt("only the diagonal", std::equal_to());
    attempt("only above the diagonal", std::less());
    attempt("only below the diagonal", std::greater());
    for (Index width = 1; width <= 3; ++width) {
      attempt(fmt::format("only the border, {} wide", width), [&](Index row, Index column) {
        return std::min({row, column, rows - 1 - row, columns - 1 - column}) < width;
      });
    }
    // The remainders of a tiling: the first row and column show where they begin.
    Index row_end = 0;
    Index column_end = 0;
    while (row_end < rows && mask_[row_end * columns] == 0) ++row_end;
    while (column_end < columns && mask_[column_end] == 0) ++column_end;
    if (row_end == rows || column_end == columns) return;
    attempt(fmt::format("wrong where row >= {} or column >= {}", row_end, column_end),
            [&](Index row, Index column) { return row >= row_end || column >= column_end; });
  }

  const WrongMask& mask_;
  const Shape& shape_;
  std::int64_t count_;
  Region best_;
};

}  // namespace

Pattern place_pattern(const WrongMask& mask, const Shape& shape) {
  return RegionSearch(mask, shape).smallest_region();
}

}  // namespace opgauge
