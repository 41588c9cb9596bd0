#include "cases/native/tensor_reader.hpp"

#include <algorithm>
#include <cmath>

#include "cases/default_fill.hpp"
#include "cases/inference.hpp"
#include "cases/limits.hpp"
#include "cases/native/alias_reader.hpp"
#include "cases/native/fill_reader.hpp"
#include "cases/native/wiring.hpp"
#include "cases/npy.hpp"
#include "ops/graph.hpp"

namespace opgauge {
namespace {

constexpr std::int64_t max_constant_elements = 1 << 16;

std::optional<Tolerance> read_tolerance(const Field& owner, std::optional<Tolerance> tolerance) {
  const auto read = [&](std::string_view key) -> std::optional<double> {
    const auto field = owner.find(key);
    if (!field) return std::nullopt;
    if (field->finite_number() < 0) field->fail("a tolerance cannot be negative");
    return field->number();
  };
  const auto absolute = read("tolerance");
  const auto relative = read("relTolerance");
  const auto rms = read("rmsTolerance");
  if (!absolute && !relative && !rms) return tolerance;
  const Tolerance inherited = tolerance.value_or(Tolerance{});
  return Tolerance{absolute.value_or(inherited.absolute), relative.value_or(inherited.relative),
                   rms};
}

std::optional<Domain> read_domain(const Field& tensor, DType dtype) {
  const auto field = tensor.find("domain");
  if (!field) return std::nullopt;
  if (!field->is_list() || field->size() != 2) field->fail("write it as [low, high]");
  const auto end_at = [&](std::size_t index, double unbounded) {
    return field->item(index).is_null() ? unbounded : field->item(index).number();
  };
  const Domain domain{end_at(0, -HUGE_VAL), end_at(1, HUGE_VAL)};
  if (!(domain.low <= domain.high)) {
    field->fail("the domain is empty: {} is not at or below {}", domain.low, domain.high);
  }
  return field->attempt([&] { return fitted_to(dtype, domain); });
}

Shape read_strides(const Field& tensor) {
  const auto strides = tensor.find("strides");
  return strides ? strides->integers() : Shape{};
}

std::optional<Field> alias_of(const Slot& output) {
  return output.tensor ? output.tensor->find("alias") : std::nullopt;
}

class ProblemReader {
 public:
  ProblemReader(Case& the_case, const Field& field, const std::filesystem::path& suite_folder)
      : case_(the_case), problem_(the_case.problem), field_(field), suite_folder_(suite_folder) {}

  void read(Wiring wiring) {
    problem_ = {std::move(wiring.nodes), Operands(wiring.inputs.size()),
                Operands(wiring.outputs.size())};
    case_.fills.resize(wiring.inputs.size());
    case_.expectations.resize(wiring.outputs.size());
    for (std::size_t index = 0; index < wiring.inputs.size(); ++index) {
      const auto& slot = wiring.inputs[index];
      if (slot && slot->tensor) read_input(index, *slot->tensor);
    }
    for (std::size_t index = 0; index < wiring.inputs.size(); ++index) {
      const auto& slot = wiring.inputs[index];
      if (slot && slot->supplied)
        read_supplied_input(index, *slot->supplied, slot->name, wiring.output_dtype);
      if (slot && slot->implied)
        set_constant_input(
            index, slot->name,
            Tensor::from_integers(DType::int64, {std::ssize(*slot->implied)}, *slot->implied));
    }
    for (std::size_t index = 0; index < wiring.outputs.size(); ++index) {
      if (const auto& slot = wiring.outputs[index]) declare_output(index, *slot);
    }

    const auto layouts = field_.attempt([&] { return output_layouts(case_); });
    for (std::size_t index = 0; index < wiring.outputs.size(); ++index) {
      const auto& slot = wiring.outputs[index];
      const auto& layout = layouts[index];
      if (!slot || !layout) continue;
      slot->tensor.value_or(field_).attempt([&] { settle_output(case_, index, *layout); });
      if (const auto alias = alias_of(*slot)) check_alias(case_, index, *alias);
      if (slot->tensor) read_golden(index, *slot->tensor, *layout);
    }
    field_.attempt([&] { draw_bounded_inputs_in_range(); });
    drop_golden_of_inexact_inputs();
  }

 private:
  void read_input(std::size_t index, const Field& tensor) {
    const Role role = role_of(problem_, static_cast<int>(index)).value_or(Role::data);
    const FillReader reader(tensor, {"dtype", "shape", "strides", "constant", "domain"},
                            suite_folder_);
    if (reader.reaches_upward()) case_.needs_its_suite = true;
    const auto dtype = tensor.find("dtype");
    const auto stored =
        reader.stored_layout(dtype ? std::optional(read_dtype(*dtype)) : std::nullopt);
    const auto listed = reader.listed_count();
    Layout layout = stored.value_or(Layout{DType::int64, {listed.value_or(0)}});
    if (tensor.find("dtype") || !(stored || role == Role::shape)) {
      layout.dtype = read_dtype(tensor.at("dtype"));
    }
    if (tensor.find("shape") || !(stored || listed)) layout.shape = read_shape(tensor.at("shape"));
    if (role == Role::shape) {
      layout.dtype = DType::int64;
    } else {
      layout.strides = read_strides(tensor);
    }
    tensor.attempt([&] {
      check_tensor_limits(layout);
      if (stored) check_npy_suits(*stored, layout);
    });

    const Node& node = problem_.nodes.front();
    const bool is_keys = role == Role::key && problem_.nodes.size() == 1;
    const auto axis = is_keys ? node.attribute<std::int64_t>("axis") : std::nullopt;
    const auto fill = reader.read(layout, axis);
    const auto domain = read_domain(tensor, layout.dtype);
    case_.fills[index] = fill ? *fill : default_fill(problem_, index, layout, domain);
    case_.fills[index].domain = domain;
    case_.fills[index].is_default = !fill;
    if (const auto seed = tensor.find("seed"); seed && !fill) {
      case_.fills[index].seed = static_cast<std::uint64_t>(seed->wide_integer());
    }
    exact_inputs_ =
        exact_inputs_ && (case_.fills[index].is_exact() || element_count(layout.shape) == 0);

    const std::int64_t count = element_count(layout.shape);
    const bool is_stored_setting =
        role == Role::setting && (count == 0 || (fill && !fill->is_random())) &&
        count <= max_constant_elements && layout.is_dense() && !is_sub_byte(layout.dtype);
    Operand operand{tensor.key(), layout};
    if (const auto constant = tensor.find("constant")) {
      operand.is_weight = constant->boolean() && role != Role::shape && !is_stored_setting;
      if (!constant->boolean()) case_.variable_inputs.push_back(index);
    }
    if (role == Role::shape || is_stored_setting) {
      if (!fill && count > 0)
        tensor.fail("this input decides a shape, so give its values in 'data'");
      if (count > max_constant_elements) tensor.fail("{} values are too many for a shape", count);
      operand.constant = tensor.attempt([&] { return generate(case_.fills[index], layout, 0); });
    }
    problem_.inputs[index] = std::move(operand);
  }

  // A setting of no fixed dtype has that of the data, or else that of the output.
  void read_supplied_input(std::size_t index, const Field& entry, const std::string& name,
                           std::optional<DType> output_dtype) {
    const OperandSchema schema = schema_of_value(problem_, static_cast<int>(index)).value();
    const auto& first = problem_.inputs.front();
    const DType of_data = first ? first->layout.dtype : output_dtype.value_or(DType::float32);
    Tensor values = read_values(
        entry, schema.role == Role::shape ? DType::int64 : schema.dtype.value_or(of_data));
    if (schema.is_scalar && values.size() == 1) values = values.reshaped({});
    set_constant_input(index, name, values);
  }

  void set_constant_input(std::size_t index, const std::string& name, const Tensor& values) {
    if (values.size() > 0) case_.fills[index] = {fills::Cycle{values}};
    problem_.inputs[index] = Operand{name, {values.dtype(), values.shape()}, values};
  }

  // Their range depends on the shapes of the other operands.
  void draw_bounded_inputs_in_range() {
    if (case_.expect_error || !has(problem_, Facet::shapes)) return;
    for (std::size_t index = 0; index < problem_.inputs.size(); ++index) {
      Fill& fill = case_.fills[index];
      const auto& input = problem_.inputs[index];
      if (input && index > 0 && !fill.is_default) leave_out_excluded_maximum(index);
      if (!input || !fill.is_default || fill.domain) continue;
      if (const auto range = integer_range(problem_, static_cast<int>(index))) {
        fill.recipe = default_fill(problem_, index, input->layout, range).recipe;
        fill.is_default = false;
      }
    }
  }

  // webgpu-kernels' files draw the indices of n places with "min": 0 and "max": n.
  void leave_out_excluded_maximum(std::size_t index) {
    auto* uniform = std::get_if<fills::UniformIntegers>(&case_.fills[index].recipe);
    if (uniform == nullptr || !is_integer(problem_.inputs[index].value().layout.dtype)) return;
    const auto range = integer_range(problem_, static_cast<int>(index));
    const auto first = static_cast<std::int64_t>(uniform->range.bits(0));
    const auto last = static_cast<std::int64_t>(uniform->range.bits(uniform->range.last()));
    if (range && range->low == 0 && first < last && static_cast<double>(last - 1) == range->high) {
      uniform->range = ValueRange::integers(first, last - 1);
    }
  }

  void declare_output(std::size_t index, const Slot& slot) {
    Expectation& expectation = case_.expectations[index];
    Operand operand{slot.name};
    expectation.tolerance = read_tolerance(field_, std::nullopt);
    if (const auto& tensor = slot.tensor) {
      expectation.tolerance = read_tolerance(*tensor, expectation.tolerance);
      if (const auto dtype = tensor->find("dtype")) expectation.declared_dtype = read_dtype(*dtype);
      if (const auto shape = tensor->find("shape")) expectation.declared_shape = read_shape(*shape);
      operand.layout.strides = read_strides(*tensor);
    }
    problem_.outputs[index] = std::move(operand);
    if (const auto alias = alias_of(slot)) read_alias(case_, index, *alias);
  }

  void read_golden(std::size_t index, const Field& tensor, Layout layout) {
    const FillReader reader(tensor,
                            {"dtype", "shape", "strides", "alias", "tolerance", "relTolerance",
                             "rmsTolerance", "allowNaN"},
                            suite_folder_);
    if (case_.expect_error) return;
    if (reader.reaches_upward()) case_.needs_its_suite = true;
    Expectation& expectation = case_.expectations[index];
    layout.shape = expectation.declared_shape.value_or(layout.shape);
    const auto unknown = std::find(layout.shape.begin(), layout.shape.end(), unknown_extent);
    const auto listed = reader.listed_count();
    if (listed && unknown != layout.shape.end()) {
      *unknown = 1;
      const std::int64_t others = layout.is_known() ? element_count(layout.shape) : 0;
      *unknown = others > 0 ? *listed / others : unknown_extent;
      if (others > 0) expectation.declared_shape = layout.shape;
    }
    if (reader.is_file() && !layout.is_known() && !has(problem_, Facet::shapes)) {
      tensor.fail("opgauge does not know this op, so add the output's 'shape'");
    }
    expectation.golden = reader.read(layout, std::nullopt);
  }

  void drop_golden_of_inexact_inputs() {
    bool dropped = false;
    for (Expectation& expectation : case_.expectations) {
      if (!expectation.golden || (exact_inputs_ && expectation.golden->is_exact())) continue;
      expectation.golden.reset();
      dropped = true;
    }
    if (!dropped) return;
    case_.warnings.push_back(case_.place +
                             ": the expected values rest on random or fillFloat32 values, which "
                             "differ between tools, so the reference judges instead");
  }

  Case& case_;
  Problem& problem_;
  const Field& field_;
  const std::filesystem::path& suite_folder_;
  bool exact_inputs_ = true;
};

}  // namespace

void read_problem(Case& the_case, const Field& field, const Node& node,
                  const std::filesystem::path& suite_folder) {
  ProblemReader(the_case, field, suite_folder).read(read_wiring(field, node));
}

Shape read_shape(const Field& field) {
  Shape shape = field.integers();
  if (std::any_of(shape.begin(), shape.end(), [](std::int64_t extent) { return extent < 0; })) {
    field.fail("an extent cannot be negative");
  }
  field.attempt([&] { element_count(shape); });
  return shape;
}

DType read_dtype(const Field& field) {
  const std::string& spelling = field.string();
  return field.attempt([&] { return parse_dtype(spelling); });
}

}  // namespace opgauge
