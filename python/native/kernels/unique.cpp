#include "opgauge/unique.hpp"

#include "arrays.hpp"
#include "core/dtype.hpp"

namespace opgauge::python {
namespace {

bool truth_of(nb::handle value) {
  return static_cast<bool>(nb::bool_(value));
}

// The values alone, or a tuple of them and the requested outputs. Arguments are converted here
// because that is several times faster than in Python, which matters for small inputs.
nb::object call_unique(nb::handle x, bool holds_bfloat16, nb::handle return_index,
                       nb::handle return_inverse, nb::handle return_counts, nb::handle axis,
                       nb::handle equal_nan, nb::handle sorted, nb::handle threads,
                       bool consecutive) {
  UniqueOptions options = unique_options_of(return_index, return_inverse, return_counts, axis,
                                            equal_nan, sorted, threads);
  options.consecutive = consecutive;
  std::optional<NumpyArray> array;
  if (NumpyArray::is_one(x)) array.emplace(x);
  Borrowed<const void> input;
  if (const std::optional<DType> dtype = array ? array->dtype() : std::nullopt) {
    const MutableTensorView view = array->view_as(*dtype);
    input.view = {view.data, view.dtype, view.shape, view.strides};
  } else {
    input = borrow(x, "unique: x");
  }
  if (!is_basic(input.view.dtype)) {
    throw nb::type_error("unique: x is not bool, an integer or a float of 16 to 64 bits");
  }
  if (holds_bfloat16 && size_of(input.view.dtype) == 2) input.view.dtype = DType::bfloat16;
  UniqueResult result;
  {
    const nb::gil_scoped_release unlocked;
    result = unique(input.view, options);
  }
  nb::object values = to_numpy(std::move(result.values), input.view.dtype, result.shape);
  if (!options.return_index && !options.return_inverse && !options.return_counts) return values;

  nb::list outputs;
  outputs.append(values);
  const auto append = [&](Buffer& buffer, std::span<const std::int64_t> shape) {
    outputs.append(to_numpy(std::move(buffer), DType::int64, shape));
  };
  const std::int64_t slices = result.inverse.as<std::int64_t>().size();
  if (options.return_index) append(result.index, {&result.count, 1});
  if (options.return_inverse)
    append(result.inverse, options.axis ? std::span(&slices, 1) : input.view.shape);
  if (options.return_counts) append(result.counts, {&result.count, 1});
  return nb::tuple(outputs);
}

}  // namespace

UniqueOptions unique_options_of(nb::handle return_index, nb::handle return_inverse,
                                nb::handle return_counts, nb::handle axis, nb::handle equal_nan,
                                nb::handle sorted, nb::handle threads) {
  return {optional_integer(axis, "unique: axis"),
          truth_of(sorted),
          truth_of(equal_nan),
          truth_of(return_index),
          truth_of(return_inverse),
          truth_of(return_counts),
          optional_integer(threads, "unique: threads").value_or(0)};
}

void bind_unique(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("unique", call_unique, any, nb::arg(), any, any, any, any, any, any, any, nb::arg());
}

}  // namespace opgauge::python
