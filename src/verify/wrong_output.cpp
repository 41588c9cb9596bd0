#include "verify/wrong_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"

namespace opgauge {
namespace {

constexpr std::int64_t most_map_rows = 128;
constexpr std::int64_t most_map_columns = 256;
constexpr std::int64_t most_map_cells = 16384;
constexpr std::int64_t vector_map_columns = 128;

std::int64_t parts_needed(std::int64_t count, std::int64_t part) {
  return (count + part - 1) / part;
}

ErrorMap empty_map(const Tensor& output) {
  ErrorMap map;
  map.columns = output.shape().empty() ? 1 : output.shape().back();
  if (map.columns == 1 || map.columns == output.size()) {
    // A vector is wrapped, as text is.
    map.cell_columns = parts_needed(output.size(), most_map_cells);
    map.columns = std::min(output.size(), vector_map_columns * map.cell_columns);
  } else {
    map.cell_columns = parts_needed(map.columns, most_map_columns);
  }
  map.rows = parts_needed(output.size(), map.columns);
  const std::int64_t across = parts_needed(map.columns, map.cell_columns);
  map.cell_rows = parts_needed(map.rows, std::min(most_map_rows, most_map_cells / across));
  return map;
}

ErrorMap map_of(const WrongOutput& output) {
  ErrorMap map = empty_map(output.want);
  const std::int64_t band = map.cell_rows * map.columns;
  for (std::int64_t first = 0; first < output.want.size(); first += band) {
    std::vector<std::int64_t> wrong(parts_needed(map.columns, map.cell_columns));
    std::vector<std::int64_t> all(wrong.size());
    for (std::int64_t i = first; i < std::min(first + band, output.want.size()); ++i) {
      const std::int64_t cell = i % map.columns / map.cell_columns;
      wrong[cell] += output.mask[i];
      ++all[cell];
    }
    std::string& line = map.cells.emplace_back();
    for (std::size_t cell = 0; cell < all.size() && all[cell] > 0; ++cell) {
      line += static_cast<char>('0' + parts_needed(9 * wrong[cell], all[cell]));
    }
  }
  return map;
}

double distance_at(const Tensor& got, const Tensor& want, std::int64_t index) {
  const double distance = std::abs(got.get(index) - want.get(index));
  if (is_floating(want.dtype()) || distance > 0x1p52) return distance;
  // Doubles cannot tell large integers apart.
  const auto difference = static_cast<std::uint64_t>(got.get_integer(index)) -
                          static_cast<std::uint64_t>(want.get_integer(index));
  return static_cast<double>(std::min(difference, -difference));
}

void note_largest_errors(const WrongOutput& output, FailureRecord& record) {
  const Tensor got = output.got.parts();
  const Tensor want = output.want.parts();
  const std::int64_t parts = is_complex(output.want.dtype()) ? 2 : 1;
  const bool has_ulps = is_floating(want.dtype());
  const double epsilon = epsilon_of(want.dtype());
  const double least_normal = has_ulps ? least_normal_of(want.dtype()) : 0;
  const auto raise = [](std::optional<double>& largest, double error) {
    if (std::isfinite(error)) largest = std::max(largest.value_or(0), error);
  };
  for (std::int64_t i = 0; i < want.size(); ++i) {
    if (!output.counts(i / parts)) continue;
    const double error = distance_at(got, want, i);
    if (!std::isfinite(error)) continue;
    const double size = std::abs(want.get(i));
    raise(record.max_absolute_error, error);
    raise(record.max_relative_error, error / size);
    if (!has_ulps) continue;
    raise(record.max_ulp_error,
          error / std::ldexp(epsilon, std::ilogb(std::max(size, least_normal))));
  }
}

}  // namespace

WrongOutput::WrongOutput(const Tensor& got, const Tensor& want, const Criterion& criterion)
    : got(got), want(want), mask(want.size()) {
  const Tensor got_parts = got.parts();
  const Tensor want_parts = want.parts();
  const std::int64_t parts = is_complex(want.dtype()) ? 2 : 1;
  parallel_ranges(want.size(), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin * parts; i < end * parts; ++i) {
      if (is_wrong_element(got_parts, want_parts, i, criterion)) mask[i / parts] = 1;
    }
  });
  count = std::ranges::count(mask, 1);
}

FailureRecord record_of(const WrongOutput& output, std::span<const std::int64_t> worst) {
  FailureRecord record;
  record.shape = output.want.shape();
  record.count = output.count;
  note_largest_errors(output, record);
  if (output.count > 0) record.map = map_of(output);
  for (std::int64_t index : worst) {
    WrongElement element{record.shape, value_text(output.got, index),
                         value_text(output.want, index)};
    for (std::size_t axis = record.shape.size(); axis-- > 0; index /= record.shape[axis]) {
      element.index[axis] = index % record.shape[axis];
    }
    record.worst.push_back(std::move(element));
  }
  return record;
}

std::string value_text(const Tensor& tensor, std::int64_t index) {
  if (!is_complex(tensor.dtype())) return element_text(tensor, index);
  const std::string imaginary = element_text(tensor.parts(), 2 * index + 1);
  return fmt::format("{}{}{}j", element_text(tensor.parts(), 2 * index),
                     imaginary.starts_with('-') ? "" : "+", imaginary);
}

bool broadcasts_to(const Tensor& tensor, const Shape& shape) {
  const Shape& own = tensor.shape();
  const auto fits = [](std::int64_t extent, std::int64_t to) {
    return extent == to || extent == 1;
  };
  return own.size() <= shape.size() && std::equal(own.rbegin(), own.rend(), shape.rbegin(), fits);
}

}  // namespace opgauge
