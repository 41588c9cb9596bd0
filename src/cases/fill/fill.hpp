// Recipes for a tensor's values. Each gives the same bytes on every machine and thread count.
#pragma once

#include <filesystem>
#include <variant>

#include "cases/fill/value_range.hpp"
#include "core/domain.hpp"
#include "core/layout.hpp"

namespace opgauge {

namespace fills {

struct Uniform {
  double offset = 0;
  double scale = 1;
  bool whole_numbers = false;  // even in a floating-point dtype
};

struct UniformIntegers {
  ValueRange range;
};

struct Normal {
  double offset = 0;
  double scale = 1;
};

struct RandomBits {};

// Repeats its values, which have the tensor's dtype.
struct Cycle {
  Tensor values;
};

struct Linspace {
  double start = 0;
  double end = 0;
};

struct LinearMod {
  std::uint64_t step = 1;  // below the modulus
  std::uint64_t modulus = 1;
  std::uint64_t start = 0;  // below it too
};

struct Wave {
  double sin_step = 0;
  double cos_step = 0;
  double offset = 0;
  double scale = 1;
};

// `count` different values, or slices along `axis`. All occur, except in the order `zipf`.
struct Keys {
  enum class Order { random, sorted, runs, zipf };

  ValueRange range;
  std::int64_t count = 1;
  std::optional<std::size_t> axis;
  Order order = Order::random;
  double exponent = 1.1;
  std::int64_t shared_prefix = 0;  // how many leading elements are the same in all slices
};

struct NpyFile {
  std::filesystem::path path;
};

// Headerless, and laid out by the tensor's strides.
struct Blob {
  std::filesystem::path path;
};

}  // namespace fills

struct Fill {
  std::variant<fills::Uniform, fills::UniformIntegers, fills::Normal, fills::RandomBits,
               fills::Cycle, fills::Linspace, fills::LinearMod, fills::Wave, fills::Keys,
               fills::NpyFile, fills::Blob>
      recipe;
  std::optional<std::uint64_t> seed;
  // Each value v becomes 1 / v^2: an inverse deviation becomes a variance.
  bool inverse_square = false;
  // The case's, fitted to the dtype. Drawn values are moved into it, and exact ones must lie there.
  std::optional<Domain> domain;
  // The case names no generator, so the range is opgauge's choice and binds nothing.
  bool is_default = false;
  // A run of elements that become NaN, as far as the tensor reaches.
  std::int64_t nan_start = 0;
  std::int64_t nan_count = 0;

  // True if any tool that reads the recipe would make the same values.
  bool is_exact() const;
  // True if another seed makes other values.
  bool is_random() const { return !is_exact() && !std::holds_alternative<fills::Wave>(recipe); }
};

// How many different values or slices the range allows in this shape, at most 2^63 - 1.
std::int64_t possible_keys(const fills::Keys& keys, const Shape& shape);

// Dense values. `seed` serves if the fill has none. A .npy file's extents stand in for unknown
// ones. Throws Error if a file does not suit the layout, or exact values leave the domain.
Tensor generate(const Fill& fill, const Layout& layout, std::uint64_t seed);

}  // namespace opgauge
