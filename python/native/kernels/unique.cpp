#include "opgauge/unique.hpp"

#include <nanobind/stl/optional.h>

#include "arrays.hpp"

namespace opgauge::python {
namespace {

// The values alone, or a tuple of them and the requested outputs.
nb::object call_unique(nb::handle x, bool return_index, bool return_inverse, bool return_counts,
                       std::optional<std::int64_t> axis, bool equal_nan, bool sorted, int threads,
                       bool holds_bfloat16) {
  Borrowed<const void> input = borrow(x, "unique: x");
  if (holds_bfloat16 && size_of(input.view.dtype) == 2) input.view.dtype = DType::bfloat16;
  UniqueResult result;
  {
    const nb::gil_scoped_release unlocked;
    result = unique(input.view, {axis, sorted, equal_nan, return_index, return_inverse,
                                 return_counts, threads});
  }
  nb::object values = to_numpy(std::move(result.values), input.view.dtype, result.shape);
  if (!return_index && !return_inverse && !return_counts) return values;

  nb::list outputs;
  outputs.append(values);
  const auto append = [&](Buffer& buffer, std::span<const std::int64_t> shape) {
    outputs.append(to_numpy(std::move(buffer), DType::int64, shape));
  };
  const std::int64_t slices = result.inverse.as<std::int64_t>().size();
  if (return_index) append(result.index, {&result.count, 1});
  if (return_inverse) append(result.inverse, axis ? std::span(&slices, 1) : input.view.shape);
  if (return_counts) append(result.counts, {&result.count, 1});
  return nb::tuple(outputs);
}

}  // namespace

void bind_unique(nb::module_& module) {
  module.def("unique", call_unique);
}

}  // namespace opgauge::python
