// The harness's tensors. Values are always held dense and row-major; strides belong to a Layout,
// and only the worker lays values out by them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/dtype.hpp"

namespace opgauge {

using Shape = std::vector<std::int64_t>;

inline constexpr std::int64_t unknown_extent = OPGAUGE_UNKNOWN_EXTENT;
inline constexpr std::size_t max_rank = 32;

// Throws Error if an extent is negative or the count passes 2^59, so bytes never overflow.
std::int64_t element_count(std::span<const std::int64_t> shape);
Shape dense_strides(std::span<const std::int64_t> shape);
// "[2, 3]"; an unknown extent prints as "?".
std::string format_shape(std::span<const std::int64_t> shape);

// Copies share the data.
class Tensor {
 public:
  // Zero-filled. Throws Error if the memory cannot be had.
  Tensor(DType dtype, Shape shape);
  static Tensor uninitialized(DType dtype, Shape shape);
  // Takes memory that is large enough, without a copy.
  static Tensor in_memory(DType dtype, Shape shape, std::shared_ptr<void> memory);
  static Tensor from_doubles(DType dtype, Shape shape, std::span<const double> values);
  static Tensor from_integers(DType dtype, Shape shape, std::span<const std::int64_t> values);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  std::int64_t size() const { return size_; }
  // As it is held here, where a sub-byte element takes a byte.
  std::size_t bytes() const { return static_cast<std::size_t>(size_) * size_of(dtype_); }

  template <class T = std::byte>
  T* data() {
    return static_cast<T*>(data_.get());
  }
  template <class T = std::byte>
  const T* data() const {
    return static_cast<const T*>(data_.get());
  }

  // Most elements that the harness touches are of these two types.
  double get(std::int64_t index) const {
    if (dtype_ == DType::float32) return data<float>()[index];
    return dtype_ == DType::float64 ? data<double>()[index] : load_double(dtype_, data(), index);
  }
  void set(std::int64_t index, double value) {
    if (dtype_ == DType::float32) {
      data<float>()[index] = static_cast<float>(value);
    } else if (dtype_ == DType::float64) {
      data<double>()[index] = value;
    } else {
      store_double(dtype_, data(), index, value);
    }
  }
  std::int64_t get_integer(std::int64_t index) const { return load_integer(dtype_, data(), index); }
  void set_integer(std::int64_t index, std::int64_t value) {
    store_integer(dtype_, data(), index, value);
  }

  std::vector<double> to_doubles() const;
  std::vector<std::int64_t> to_integers() const;

  Tensor clone() const;
  // Shares the data if the dtype is the same. Integers convert exactly, not through a double.
  Tensor converted(DType dtype) const;
  // Shares the data; the element count must be the same.
  Tensor reshaped(Shape shape) const;
  // Shares the data; the element size must be the same.
  Tensor viewed_as(DType dtype) const;
  // Shares the data: a complex tensor as reals, with a last axis of 2. Any other is its own parts.
  Tensor parts() const;
  // True if the element has the same bits in both, which must be of one dtype.
  bool same_bits(const Tensor& other, std::int64_t index) const;

 private:
  Tensor(DType dtype, Shape shape, std::shared_ptr<void> memory);
  static Tensor allocated(DType dtype, Shape shape, bool zeroed);

  DType dtype_;
  Shape shape_;
  std::int64_t size_;
  std::shared_ptr<void> data_;
};

// One slot per operand; empty for an absent input or an output that is not requested.
using Tensors = std::vector<std::optional<Tensor>>;

}  // namespace opgauge
