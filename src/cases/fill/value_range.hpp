// The values that a generator may choose from.
#pragma once

#include "core/dtype.hpp"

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

inline std::uint64_t ValueRange::bits(std::uint64_t number) const {
  const std::uint64_t word = static_cast<std::uint64_t>(first_) + number;
  if (spacing_ == Spacing::integers) return word;
  if (spacing_ == Spacing::every_float) {
    const std::uint64_t negative = word >> 63;
    return ((word ^ -negative) + negative) | (negative << (bit_size_of(dtype_) - 1));
  }
  std::uint64_t stored = 0;
  store_double(dtype_, &stored, 0, static_cast<double>(static_cast<std::int64_t>(word)) * step_);
  return stored;
}

}  // namespace opgauge
