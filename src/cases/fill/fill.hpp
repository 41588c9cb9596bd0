// Recipes for a tensor's values. Each gives the same bytes on every machine and thread count.
#pragma once

#include <filesystem>
#include <variant>

#include "core/layout.hpp"

namespace opgauge {

// Some of a dtype's values, in ascending order and numbered from 0 to last().
class ValueRange {
 public:
  // Every finite value, with one zero.
  static ValueRange whole(DType dtype);
  // The bounds are included. Those of uint64 are given by their bits.
  static ValueRange integers(std::int64_t low, std::int64_t high);
  // Evenly spaced, as closely as the dtype allows. Throws Error if no value lies between.
  static ValueRange reals(DType dtype, double low, double high);

  std::uint64_t last() const { return last_; }
  // The element's bits, in the low bytes.
  std::uint64_t bits(std::uint64_t number) const;

 private:
  enum class Spacing { integers, every_float, even_floats };

  Spacing spacing_ = Spacing::integers;
  DType dtype_ = DType::int64;
  std::int64_t first_ = 0;
  std::uint64_t last_ = 0;
  double step_ = 1;
};

namespace fills {

struct Uniform {
  double offset = 0;
  double scale = 1;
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

  // True if any tool that reads the recipe would make the same values.
  bool is_exact() const;
};

// How many different values or slices the range allows in this shape, at most 2^63 - 1.
std::int64_t possible_keys(const fills::Keys& keys, const Shape& shape);

// Dense values. `seed` serves if the fill has none. A .npy file's extents stand in for unknown
// ones. Throws Error if a file does not suit the layout.
Tensor generate(const Fill& fill, const Layout& layout, std::uint64_t seed);

}  // namespace opgauge
