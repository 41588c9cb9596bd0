// Unique by its definition, sharing no code with the kernel, and a check of the kernel against it.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "core/dtype.hpp"
#include "opgauge/unique.hpp"

namespace opgauge::unique_oracle {

using Integers = std::vector<std::int64_t>;

// A dense tensor.
struct Sample {
  DType dtype;
  Integers shape;
  std::vector<unsigned char> bytes;

  Sample(DType type, Integers extents) : dtype(type), shape(std::move(extents)) {
    bytes.resize(std::accumulate(shape.begin(), shape.end(), size_of(dtype), std::multiplies<>()));
  }
  std::size_t size() const { return bytes.size() / size_of(dtype); }
  void set_bits(std::size_t i, std::uint64_t bits) {
    std::memcpy(&bytes[i * size_of(dtype)], &bits, size_of(dtype));
  }
  TensorView view() const { return {bytes.data(), dtype, shape}; }
};

struct Expected {
  Integers shape, index, inverse, counts;
  std::vector<unsigned char> values;
};

// Whether it is a NaN, and else the number. A long double holds every 64-bit integer.
using Value = std::pair<bool, long double>;

inline Value value_at(const Sample& sample, std::size_t i) {
  const void* const data = sample.bytes.data();
  if (is_floating(sample.dtype)) {
    const double number = load_double(sample.dtype, data, i);
    return std::isnan(number) ? Value{true, 0} : Value{false, number};
  }
  if (sample.dtype == DType::boolean) return {false, sample.bytes[i] ? 1.0L : 0.0L};
  const std::int64_t number = load_integer(sample.dtype, data, i);
  if (sample.dtype != DType::uint64) return {false, static_cast<long double>(number)};
  return {false, static_cast<long double>(static_cast<std::uint64_t>(number))};
}

inline Expected expect_unique(const Sample& sample, const UniqueOptions& options) {
  std::size_t outer = 1, count = sample.size(), inner = 1;
  const std::size_t rank = sample.shape.size();
  const std::size_t axis = options.axis ? (*options.axis + rank) % rank : 0;
  for (std::size_t i = 0; options.axis && i < rank; ++i) {
    if (i == axis) count = sample.shape[i];
    if (i != axis) (i < axis ? outer : inner) *= sample.shape[i];
  }
  const std::size_t length = outer * inner;
  const auto place = [&](std::size_t slice, std::size_t position, std::size_t slices) {
    return (position / inner * slices + slice) * inner + position % inner;
  };
  std::vector<Value> table(sample.size());
  for (std::size_t i = 0; i < table.size(); ++i) {
    table[i] = value_at(sample, place(i / length, i % length, count));
  }
  const auto row = [&](std::size_t slice) { return table.data() + slice * length; };
  const auto less = [&](std::size_t a, std::size_t b) {
    return std::lexicographical_compare(row(a), row(a + 1), row(b), row(b + 1));
  };
  Integers order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), less);

  std::vector<std::span<const std::int64_t>> groups;
  for (std::size_t begin = 0, end = 1; begin < count; begin = end++) {
    const bool alone = !options.equal_nan && std::any_of(row(order[begin]), row(order[begin] + 1),
                                                         [](Value value) { return value.first; });
    while (!alone && end < count && !less(order[begin], order[end])) ++end;
    groups.emplace_back(&order[begin], end - begin);
  }
  if (!options.sorted) {
    std::sort(groups.begin(), groups.end(), [](auto a, auto b) { return a[0] < b[0]; });
  }

  Expected expected{.shape = options.axis ? sample.shape : Integers(1), .inverse = Integers(count)};
  expected.shape[axis] = groups.size();
  const std::size_t width = size_of(sample.dtype);
  expected.values.resize(groups.size() * length * width);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    expected.index.push_back(groups[group][0]);
    expected.counts.push_back(groups[group].size());
    for (const std::int64_t member : groups[group]) expected.inverse[member] = group;
    for (std::size_t position = 0; position < length; ++position) {
      std::memcpy(&expected.values[place(group, position, groups.size()) * width],
                  &sample.bytes[place(groups[group][0], position, count) * width], width);
    }
  }
  return expected;
}

template <class T>
bool holds(const Buffer& buffer, bool requested, const std::vector<T>& expected) {
  if (!requested) return !buffer.data();
  return buffer.data() && buffer.bytes() == expected.size() * sizeof(T) &&
         (expected.empty() || std::memcmp(buffer.data(), expected.data(), buffer.bytes()) == 0);
}

// Bit for bit, and no output that was not requested.
inline testing::AssertionResult matches(const TensorView& input, const UniqueOptions& options,
                                        const Expected& expected) {
  const UniqueResult result = unique(input, options);
  const char* wrong = nullptr;
  if (!holds(result.counts, options.return_counts, expected.counts)) wrong = "counts";
  if (!holds(result.inverse, options.return_inverse, expected.inverse)) wrong = "inverse";
  if (!holds(result.index, options.return_index, expected.index)) wrong = "index";
  if (!holds(result.values, true, expected.values)) wrong = "values";
  if (result.shape != expected.shape || result.count != std::ssize(expected.index)) wrong = "shape";
  if (!wrong) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "wrong " << wrong << " for " << name_of(input.dtype) << ' '
         << testing::PrintToString(Integers(input.shape.begin(), input.shape.end())) << ", axis "
         << testing::PrintToString(options.axis) << ", sorted " << options.sorted << ", equal_nan "
         << options.equal_nan << ", outputs " << options.return_index << options.return_inverse
         << options.return_counts << ", threads " << options.threads;
}

}  // namespace opgauge::unique_oracle
