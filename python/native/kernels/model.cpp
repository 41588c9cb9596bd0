// Results cross as the JSON that `opgauge model` writes, so that the two cannot differ.
#include "opgauge/model.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "core/error.hpp"
#include "model/nddma/results.hpp"

namespace opgauge::python {
namespace {

model::Copy copy_from_fields(const nb::dict& fields) {
  model::Copy copy;
  const auto read = [&]<class Field>(const char* name, Field& field) {
    if (fields.contains(name) && !nb::try_cast(fields[name], field)) {
      throw nb::type_error(
          fmt::format("{} cannot be {}", name, nb::repr(fields[name]).c_str()).c_str());
    }
  };
  read("dtype", copy.dtype);
  read("dims", copy.dims);
  read("src_strides", copy.src_strides);
  read("dst_strides", copy.dst_strides);
  read("cores", copy.cores);
  read("full", copy.full);
  read("tile", copy.tile);
  read("ids", copy.ids);
  read("declared_width", copy.declared_width);
  read("cv_fusion", copy.cv_fusion);
  return copy;
}

template <class Call>
std::string raising_value_error(Call call) {
  try {
    return call();
  } catch (const Error& error) {
    throw nb::value_error(error.what());
  }
}

std::string call_price(const nb::dict& fields, const std::string& profile, bool merge) {
  return raising_value_error([&] {
    const auto price = merge ? model::predict : model::evaluate;
    return json_text(price(copy_from_fields(fields), model::load_profile(profile)));
  });
}

std::string call_plan(const nb::dict& fields, const std::string& profile,
                      std::int64_t buffer_bytes) {
  return raising_value_error([&] {
    return json_text(plan(copy_from_fields(fields), buffer_bytes, model::load_profile(profile)));
  });
}

std::string call_emit_c(std::optional<std::string> name, std::optional<double> cycles,
                        std::optional<std::string> formula, const std::string& function) {
  return raising_value_error([&] {
    return model::emit_c(
        {.model = name.value_or(""), .cycles = cycles, .formula = formula.value_or("")}, function);
  });
}

}  // namespace

void bind_model(nb::module_& module) {
  module.def("nddma_price", call_price);
  module.def("nddma_plan", call_plan);
  module.def("nddma_emit_c", call_emit_c, nb::arg().none(), nb::arg().none(), nb::arg().none(),
             nb::arg());
}

}  // namespace opgauge::python
