#include "numpy_arrays.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <bit>
#include <string>

#include "core/dtype.hpp"

namespace opgauge::python {
namespace {

// NumPy's number for each dtype. One that it lacks gets the unsigned integer of its size.
std::array<int, dtype_table.size()> numpy_types;

PyArrayObject* fields_of(nb::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}

// Takes over one reference to `dtype`.
nb::object array_over(Buffer buffer, PyArray_Descr* dtype, std::span<const std::int64_t> shape) {
  nb::object array = nb::steal(
      PyArray_NewFromDescr(&PyArray_Type, dtype, static_cast<int>(shape.size()), shape.data(),
                           nullptr, buffer.data(), NPY_ARRAY_CARRAY, nullptr));
  if (!array) throw nb::python_error();
  nb::capsule owner(buffer.data(), Buffer::deallocate);
  (void)buffer.release();
  if (PyArray_SetBaseObject(fields_of(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace

bool NumpyArray::is_one(nb::handle object) {
  return PyArray_CheckExact(object.ptr());
}

NumpyArray::NumpyArray(nb::handle array) : array_(array), rank_(PyArray_NDIM(fields_of(array))) {
  for (std::size_t axis = 0; axis < rank_; ++axis) {
    shape_[axis] = PyArray_DIMS(fields_of(array))[axis];
    strides_[axis] = PyArray_STRIDES(fields_of(array))[axis];
  }
}

bool NumpyArray::is_writable() const {
  return PyArray_ISWRITEABLE(fields_of(array_));
}

bool NumpyArray::holds_objects() const {
  return PyDataType_REFCHK(PyArray_DESCR(fields_of(array_)));
}

bool NumpyArray::has_dtype_of(const NumpyArray& other) const {
  PyArray_Descr* const own = PyArray_DESCR(fields_of(array_));
  PyArray_Descr* const others = PyArray_DESCR(fields_of(other.array_));
  return own == others || PyArray_EquivTypes(own, others);
}

std::size_t NumpyArray::common_bytes() const {
  std::int64_t bits = 8 | PyArray_ITEMSIZE(fields_of(array_));
  for (std::size_t axis = 0; axis < rank_; ++axis) bits |= strides_[axis];
  return bits & -bits;
}

std::optional<DType> NumpyArray::dtype() const {
  // The first row with this number is the type's own.
  const auto* found = std::ranges::find(numpy_types, PyArray_TYPE(fields_of(array_)));
  if (found == numpy_types.end() || PyArray_ISBYTESWAPPED(fields_of(array_))) return {};
  const auto dtype = static_cast<DType>(found - numpy_types.begin());
  if (!is_basic(dtype)) return {};
  return common_bytes() == size_of(dtype) ? std::optional(dtype) : std::nullopt;
}

MutableTensorView NumpyArray::view_as(DType unit) {
  const int shift = std::countr_zero(size_of(unit));
  for (std::size_t axis = 0; axis < rank_; ++axis) strides_[axis] >>= shift;
  shape_[rank_] = PyArray_ITEMSIZE(fields_of(array_)) >> shift;
  strides_[rank_] = 1;
  const std::size_t rank = rank_ + (shape_[rank_] != 1);
  return {PyArray_DATA(fields_of(array_)), unit, {shape_.data(), rank}, {strides_.data(), rank}};
}

nb::object NumpyArray::new_like() const {
  std::size_t bytes = PyArray_ITEMSIZE(fields_of(array_));
  for (const std::int64_t extent : shape()) bytes *= extent;
  Buffer buffer(bytes);
  PyArray_Descr* const dtype = PyArray_DESCR(fields_of(array_));
  Py_INCREF(reinterpret_cast<PyObject*>(dtype));
  return array_over(std::move(buffer), dtype, shape());
}

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  const nb::object numpy_dtype = nb::module_::import_("numpy").attr("dtype");
  for (std::size_t row = 0; row < dtype_table.size(); ++row) {
    const DType dtype = dtype_table[row].dtype;
    const char kind = numpy_has(dtype) ? static_cast<char>(dtype_table[row].kind) : 'u';
    const std::string code = kind + std::to_string(size_of(dtype));
    numpy_types[row] = nb::cast<int>(numpy_dtype(code.c_str()).attr("num"));
  }
}

nb::object to_numpy(Buffer buffer, DType dtype, std::span<const std::int64_t> shape) {
  return array_over(std::move(buffer), PyArray_DescrFromType(numpy_types[static_cast<int>(dtype)]),
                    shape);
}

}  // namespace opgauge::python
