// NumPy's arrays through its C interface, which is a microsecond quicker per array than DLPack.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <optional>

#include "opgauge/buffer.hpp"
#include "opgauge/tensor.hpp"

namespace opgauge::python {

namespace nb = nanobind;

// Copies the extents and strides, since another thread may reshape the array once the GIL is gone.
class NumpyArray {
 public:
  // Subclasses may mean more than their bytes, so they do not count.
  static bool is_one(nb::handle object);
  explicit NumpyArray(nb::handle array);

  std::span<const std::int64_t> shape() const { return {shape_.data(), rank_}; }
  bool is_writable() const;
  bool holds_objects() const;
  bool has_dtype_of(const NumpyArray& other) const;

  // The largest power of two, up to 8, that divides the item size and all strides.
  std::size_t common_bytes() const;
  // Nothing unless the kernels know the dtype and the strides are whole elements.
  std::optional<DType> dtype() const;
  // An item that is wider than `unit` becomes one more axis. Call it once.
  MutableTensorView view_as(DType unit);

  // Row-major and uninitialised, with this shape and dtype.
  nb::object new_like() const;

 private:
  static constexpr std::size_t most_axes = 64 + 1;

  nb::handle array_;
  std::size_t rank_;
  std::array<std::int64_t, most_axes> shape_;
  std::array<std::int64_t, most_axes> strides_;
};

// Must come before all else here.
void import_numpy();

// A dense NumPy array that owns the buffer. A dtype that NumPy lacks comes out as unsigned
// integers.
nb::object to_numpy(Buffer buffer, DType dtype, std::span<const std::int64_t> shape);

}  // namespace opgauge::python
