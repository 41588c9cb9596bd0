#include "core/tensor.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/error.hpp"
#include "core/large_memory.hpp"
#include "core/text.hpp"

namespace opgauge {

std::int64_t element_count(std::span<const std::int64_t> shape) {
  // Zero extents are left out of the check, so that dense strides cannot overflow either.
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail("shape {} has a negative or unknown extent", format_shape(shape));
    if (extent == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(count, extent, &count) || count > (1LL << 59)) {
      fail("shape {} has more than 2^59 elements", format_shape(shape));
    }
  }
  return empty ? 0 : count;
}

Shape dense_strides(std::span<const std::int64_t> shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    if (__builtin_mul_overflow(strides[axis], std::max<std::int64_t>(shape[axis], 1),
                               &strides[axis - 1])) {
      fail("shape {} has more than 2^59 elements", format_shape(shape));
    }
  }
  return strides;
}

std::string format_shape(std::span<const std::int64_t> shape) {
  std::string text = "[";
  for (const std::int64_t extent : shape) {
    if (text.size() > 1) text += ", ";
    text += extent == unknown_extent ? "?" : std::to_string(extent);
  }
  return text + "]";
}

Tensor::Tensor(DType dtype, Shape shape, std::shared_ptr<void> memory)
    : dtype_(dtype),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      data_(std::move(memory)) {}

Tensor Tensor::allocated(DType dtype, Shape shape, bool zeroed) {
  Tensor tensor(dtype, std::move(shape), nullptr);
  const std::size_t wanted = std::max<std::size_t>(tensor.bytes(), 1);
  if (wanted >= large_memory_bytes) {
    tensor.data_ = allocate_large(wanted, zeroed);
  } else {
    tensor.data_.reset(zeroed ? std::calloc(wanted, 1) : std::malloc(wanted), std::free);
  }
  if (tensor.data_.get() == nullptr) {
    fail("out of memory: {} {} needs {}", name_of(dtype), format_shape(tensor.shape_),
         format_bytes(static_cast<double>(wanted)));
  }
  return tensor;
}

Tensor::Tensor(DType dtype, Shape shape) : Tensor(allocated(dtype, std::move(shape), true)) {}

Tensor Tensor::uninitialized(DType dtype, Shape shape) {
  return allocated(dtype, std::move(shape), false);
}

Tensor Tensor::in_memory(DType dtype, Shape shape, std::shared_ptr<void> memory) {
  return {dtype, std::move(shape), std::move(memory)};
}

Tensor Tensor::from_doubles(DType dtype, Shape shape, std::span<const double> values) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  if (std::ssize(values) != tensor.size()) throw std::logic_error("wrong number of values");
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, values[i]);
  return tensor;
}

Tensor Tensor::from_integers(DType dtype, Shape shape, std::span<const std::int64_t> values) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  if (std::ssize(values) != tensor.size()) throw std::logic_error("wrong number of values");
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set_integer(i, values[i]);
  return tensor;
}

std::vector<double> Tensor::to_doubles() const {
  std::vector<double> values(size_);
  for (std::int64_t i = 0; i < size_; ++i) values[i] = get(i);
  return values;
}

std::vector<std::int64_t> Tensor::to_integers() const {
  std::vector<std::int64_t> values(size_);
  for (std::int64_t i = 0; i < size_; ++i) values[i] = get_integer(i);
  return values;
}

Tensor Tensor::clone() const {
  Tensor copy = uninitialized(dtype_, shape_);
  std::memcpy(copy.data(), data(), bytes());
  return copy;
}

Tensor Tensor::converted(DType dtype) const {
  if (dtype == dtype_) return *this;
  Tensor result = uninitialized(dtype, shape_);
  if (is_complex(dtype) && is_complex(dtype_)) {
    std::memcpy(result.data(), parts().converted(part_of(dtype)).data(), result.bytes());
  } else if (is_inexact(dtype) || is_inexact(dtype_)) {
    for (std::int64_t i = 0; i < size_; ++i) result.set(i, get(i));
  } else {
    for (std::int64_t i = 0; i < size_; ++i) result.set_integer(i, get_integer(i));
  }
  return result;
}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size_) throw std::logic_error("reshape to another size");
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Tensor Tensor::viewed_as(DType dtype) const {
  if (size_of(dtype) != size_of(dtype_)) throw std::logic_error("a view of another element size");
  Tensor result = *this;
  result.dtype_ = dtype;
  return result;
}

Tensor Tensor::parts() const {
  Tensor result = *this;
  if (!is_complex(dtype_)) return result;
  result.dtype_ = part_of(dtype_);
  result.shape_.push_back(2);
  result.size_ *= 2;
  return result;
}

bool Tensor::same_bits(const Tensor& other, std::int64_t index) const {
  const std::size_t width = size_of(dtype_);
  return std::memcmp(data() + index * width, other.data() + index * width, width) == 0;
}

}  // namespace opgauge
