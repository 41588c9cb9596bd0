#include "arrays.hpp"

#include <string>

#include "core/dtype.hpp"

namespace opgauge::python {
namespace {

template <class Void, class... Constraints>
Borrowed<Void> borrow_as(nb::handle object, const char* name) {
  nb::ndarray<Constraints...> array;
  if (!nb::try_cast(object, array, /*convert=*/false) || !array.is_valid()) {
    if (nb::ndarray<nb::ro> readable;
        nb::try_cast(object, readable, false) && readable.is_valid()) {
      throw nb::value_error((std::string(name) + " is read-only").c_str());
    }
    throw nb::type_error((std::string(name) +
                          " is not an array of booleans, integers or floats of up to 64 bits, " +
                          "or a DLPack tensor of them")
                             .c_str());
  }
  if (array.device_type() != nb::device::cpu::value) {
    throw nb::value_error((std::string(name) + " is not in the CPU's memory").c_str());
  }
  const nb::dlpack::dtype type = array.dtype();
  const std::optional<DType> dtype = from_abi({type.code, type.bits, type.lanes});
  if (!dtype || is_sub_byte(*dtype)) {
    throw nb::type_error(
        (std::string(name) + " has a dtype other than bool or a number of 8 bits or more").c_str());
  }
  const size_t rank = array.ndim();
  return {nb::ndarray<>(array),
          {array.data(), *dtype, {array.shape_ptr(), rank}, {array.stride_ptr(), rank}}};
}

}  // namespace

Borrowed<const void> borrow(nb::handle object, const char* name) {
  return borrow_as<const void, nb::ro>(object, name);
}

Borrowed<void> borrow_writable(nb::handle object, const char* name) {
  return borrow_as<void>(object, name);
}

std::optional<int> optional_integer(nb::handle object, const char* name) {
  if (object.is_none()) return std::nullopt;
  const auto refusal = [&](const char* cause) {
    return std::string(name) + " " + nb::repr(object).c_str() + cause;
  };
  if (!PyIndex_Check(object.ptr())) throw nb::type_error(refusal(" is not an integer").c_str());
  const Py_ssize_t number = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (number == -1 && PyErr_Occurred()) throw nb::python_error();
  if (!std::in_range<int>(number)) throw nb::value_error(refusal(" is out of range").c_str());
  return number;
}

}  // namespace opgauge::python
