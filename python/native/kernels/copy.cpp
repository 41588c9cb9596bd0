#include "opgauge/copy.hpp"

#include "arrays.hpp"
#include "core/tensor.hpp"

namespace opgauge::python {
namespace {

void copy_unlocked(const TensorView& source, const MutableTensorView& destination,
                   nb::handle threads) {
  const CopyOptions options{optional_integer(threads, "copy: threads").value_or(0)};
  const nb::gil_scoped_release unlocked;
  copy(source, destination, options);
}

void copy_into(nb::handle src, nb::handle out, nb::handle threads) {
  copy_unlocked(borrow(src, "copy: src").view, borrow_writable(out, "copy: out").view, threads);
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
  module.def("copy_into", copy_into, nb::arg(), nb::arg(), nb::arg().none());
  module.def("copy_to_new", copy_to_new, nb::arg(), nb::arg().none());
}

}  // namespace opgauge::python
