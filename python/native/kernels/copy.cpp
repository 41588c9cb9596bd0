#include "opgauge/copy.hpp"

#include <algorithm>
#include <bit>

#include "arrays.hpp"
#include "core/dtype.hpp"
#include "core/tensor.hpp"

namespace opgauge::python {
namespace {

void copy_unlocked(const TensorView& source, const MutableTensorView& destination,
                   nb::handle threads) {
  const CopyOptions options{.threads = optional_integer(threads, "copy: threads").value_or(0),
                            .convert = true};
  // Such a copy is over sooner than another thread could take the GIL.
  constexpr std::int64_t few_elements = 4096;
  std::optional<nb::gil_scoped_release> unlocked;
  if (element_count(source.shape) > few_elements) unlocked.emplace();
  copy(source, destination, options);
}

// Any dtype without objects. Returns `out`, or a new array for None; or None, having done nothing,
// unless both are NumPy arrays that go together.
nb::object copy_numpy(nb::handle src, nb::handle out, nb::handle threads) {
  if (!NumpyArray::is_one(src) || !(out.is_none() || NumpyArray::is_one(out))) return nb::none();
  NumpyArray from(src);
  if (from.holds_objects()) return nb::none();
  nb::object result = out.is_none() ? from.new_like() : nb::borrow(out);
  NumpyArray to(result);
  if (!from.has_dtype_of(to) || !std::ranges::equal(from.shape(), to.shape())) return nb::none();
  if (!to.is_writable()) throw nb::value_error("copy: out is read-only");
  constexpr DType units[] = {DType::uint8, DType::uint16, DType::uint32, DType::uint64};
  const DType unit = units[std::countr_zero(from.common_bytes() | to.common_bytes())];
  const MutableTensorView source = from.view_as(unit);
  copy_unlocked({source.data, unit, source.shape, source.strides}, to.view_as(unit), threads);
  return result;
}

void copy_into(nb::handle src, nb::handle out, nb::handle threads) {
  copy_unlocked(borrow(src, "copy: src").view, borrow_writable(out, "copy: out").view, threads);
}

// NumPy arrays whose strides are whole elements, and whose bytes are those of the named floats.
void convert_numpy(nb::handle src, const char* from_name, nb::handle out, const char* to_name,
                   nb::handle threads) {
  NumpyArray from(src);
  NumpyArray to(out);
  if (!to.is_writable()) throw nb::value_error("copy: out is read-only");
  const MutableTensorView source = from.view_as(find_dtype(from_name).value());
  copy_unlocked({source.data, source.dtype, source.shape, source.strides},
                to.view_as(find_dtype(to_name).value()), threads);
}

nb::object copy_to_new(nb::handle src, nb::handle threads) {
  const Borrowed<const void> source = borrow(src, "copy: src");
  const TensorView& view = source.view;
  Buffer buffer(element_count(view.shape) * size_of(view.dtype));
  copy_unlocked(view, {buffer.data(), view.dtype, view.shape}, threads);
  return to_numpy(std::move(buffer), view.dtype, view.shape);
}

}  // namespace

void bind_copy(nb::module_& module) {
  module.def("copy_numpy", copy_numpy, nb::arg().none(), nb::arg().none(), nb::arg().none());
  module.def("copy_into", copy_into, nb::arg(), nb::arg(), nb::arg().none());
  module.def("convert_numpy", convert_numpy, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none());
  module.def("copy_to_new", copy_to_new, nb::arg(), nb::arg().none());
}

}  // namespace opgauge::python
