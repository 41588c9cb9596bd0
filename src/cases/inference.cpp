#include "cases/inference.hpp"

#include "cases/limits.hpp"
#include "core/error.hpp"
#include "ops/graph.hpp"

namespace opgauge {
namespace {

std::vector<std::optional<Layout>> declared_layouts(const Case& the_case) {
  DType first_dtype = DType::float32;
  if (!the_case.problem.inputs.empty()) {
    if (const auto& first = the_case.problem.inputs.front()) first_dtype = first->layout.dtype;
  }
  std::vector<std::optional<Layout>> layouts(the_case.expectations.size());
  for (std::size_t slot = 0; slot < layouts.size(); ++slot) {
    if (!the_case.problem.outputs[slot]) continue;
    const Expectation& declared = the_case.expectations[slot];
    layouts[slot] = Layout{declared.declared_dtype.value_or(first_dtype),
                           declared.declared_shape.value_or(Shape{unknown_extent})};
  }
  return layouts;
}

}  // namespace

std::vector<std::optional<Layout>> output_layouts(Case& the_case) {
  if (!has(the_case.problem, Facet::shapes)) return declared_layouts(the_case);
  try {
    return infer_outputs(the_case.problem);
  } catch (const Declined&) {
    if (is_strict(the_case.problem) && !the_case.expect_error) throw;
    the_case.problem.is_uncovered = true;
  } catch (const Error&) {
    if (!the_case.expect_error) throw;
  }
  return declared_layouts(the_case);
}

void settle_output(Case& the_case, std::size_t slot, const Layout& inferred) {
  auto& output = the_case.problem.outputs[slot];
  if (!output) return;
  Layout& layout = output->layout;
  layout.dtype = inferred.dtype;
  layout.shape = inferred.shape;

  const Expectation& declared = the_case.expectations[slot];
  const Shape shape = declared.declared_shape.value_or(layout.shape);
  const DType dtype = declared.declared_dtype.value_or(layout.dtype);
  const int value = static_cast<int>(the_case.problem.inputs.size() + slot);
  const bool narrowed = role_of(the_case.problem, value) == Role::index && !is_inexact(dtype);
  if (!the_case.expect_error && !shape_fits(shape, layout.shape)) {
    fail("the declared shape is {}, but {} gives {}; correct it, or leave it out",
         format_shape(shape), the_case.op, format_shape(layout.shape));
  }
  if (!the_case.expect_error && dtype != layout.dtype && !narrowed) {
    fail("the declared dtype is {}, but {} gives {}; correct it, or leave it out", name_of(dtype),
         the_case.op, name_of(layout.dtype));
  }

  // An engine for an op with no strict schema may write its indices as the case declares them.
  if (narrowed && !is_strict(the_case.problem)) layout.dtype = dtype;

  if (layout.is_known()) {
    check_tensor_limits(layout);
    if (may_overlap(layout)) fail("an output's strides must give each element its own address");
  } else if (!layout.strides.empty()) {
    fail("an output whose shape is not known before the run cannot have strides");
  } else if (declared.declared_shape) {
    check_tensor_limits({layout.dtype, shape});
  }
}

}  // namespace opgauge
