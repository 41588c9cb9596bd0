// Between Python's arrays and the kernels' tensors, without a copy.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>

#include "numpy_arrays.hpp"
#include "opgauge/tensor.hpp"
#include "opgauge/unique.hpp"

namespace opgauge::python {

// Keeps a NumPy array or DLPack tensor alive for as long as its view is in use.
template <class Void>
struct Borrowed {
  nb::ndarray<> owner;
  BasicTensorView<Void> view;
};

// Both raise TypeError or ValueError; `name` is what the message calls the argument.
Borrowed<const void> borrow(nb::handle object, const char* name);
Borrowed<void> borrow_writable(nb::handle object, const char* name);

// Nothing for None. Takes what operator.index takes.
std::optional<int> optional_integer(nb::handle object, const char* name);

UniqueOptions unique_options_of(nb::handle return_index, nb::handle return_inverse,
                                nb::handle return_counts, nb::handle axis, nb::handle equal_nan,
                                nb::handle sorted, nb::handle threads);

// One for each kernel, one for both on CUDA, and one for the cost model.
void bind_unique(nb::module_& module);
void bind_copy(nb::module_& module);
void bind_cuda(nb::module_& module);
void bind_model(nb::module_& module);

}  // namespace opgauge::python
