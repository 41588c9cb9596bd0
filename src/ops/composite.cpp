#include "ops/composite.hpp"

#include <cmath>

#include "ops/broadcast.hpp"
#include "ops/tabulate.hpp"
#include "ops/values.hpp"

namespace opgauge {
namespace {

// A narrow float is a code, which only Cast and the quantising ops decode.
bool is_widened(DType dtype) {
  return is_floating(dtype) && !is_narrow_float(dtype);
}

Tensor widened(const Tensor& values) {
  return is_widened(values.dtype()) ? rounded_to(DType::float64, values) : values;
}

}  // namespace

Stages::Stages(const Node& node, const Operands& inputs)
    : node(node), operands(inputs), values_(inputs) {
  for (auto input = values_.rbegin(); input != values_.rend(); ++input) {
    auto& operand = *input;
    if (!operand) continue;
    operand->layout.strides.clear();
    if (!is_widened(operand->layout.dtype)) continue;
    first_real_ = std::exchange(operand->layout.dtype, DType::float64);
    operand->constant.reset();
  }
}

Stages::Value Stages::input(std::size_t slot) const {
  return has_input(operands, slot) ? static_cast<Value>(slot) : absent_value;
}

Stages::Values Stages::apply_for(std::size_t count, std::string_view op, const Values& inputs,
                                 Attributes attributes) {
  Node stage{.op = onnx_op(op).name, .attributes = std::move(attributes), .inputs = inputs};
  for (std::size_t slot = 0; slot < count; ++slot) {
    stage.outputs.push_back(static_cast<Value>(values_.size()));
    values_.emplace_back();
  }
  infer_node(stage, values_);
  return nodes_.emplace_back(std::move(stage)).outputs;
}

Stages::Value Stages::apply(std::string_view op, const Values& inputs, Attributes attributes) {
  return apply_for(1, op, inputs, std::move(attributes)).front();
}

Stages::Value Stages::constant(const Tensor& values) {
  values_.emplace_back(Operand{"a constant", {values.dtype(), values.shape()}, values});
  return static_cast<Value>(values_.size()) - 1;
}

Stages::Value Stages::scalar(double number, Value like) {
  return constant(Tensor::from_doubles(dtype(like), {}, std::array{number}));
}

Stages::Value Stages::integers(const Shape& numbers) {
  return constant(Tensor::from_integers(DType::int64, {std::ssize(numbers)}, numbers));
}

Stages::Value Stages::reshape(Value value, const Shape& shape) {
  if (value == absent_value) return value;
  return apply("Reshape", {value, integers(shape)}, {{"allowzero", 1L}});
}

Stages::Value Stages::transpose(Value value, const Shape& order) {
  return std::ranges::is_sorted(order) ? value : apply("Transpose", {value}, {{"perm", order}});
}

Stages::Value Stages::slice(Value value, std::int64_t axis, std::int64_t start, std::int64_t end,
                            std::int64_t step) {
  return apply("Slice",
               {value, integers({start}), integers({end}), integers({axis}), integers({step})});
}

Stages::Value Stages::cast(Value value, DType dtype) {
  if (value == absent_value || this->dtype(value) == dtype) return value;
  return apply("Cast", {value}, {{"to", std::int64_t{info_of(dtype).onnx_number}}});
}

Stages::Value Stages::plus(Value value, Value term) {
  return term == absent_value ? value : apply("Add", {value, term});
}

Stages::Value Stages::beside(Value value, Value magnitudes) {
  const Value same = apply("Identity", {value});
  magnitudes_[same] = magnitudes;
  return same;
}

void Stages::allow_float32() {
  allows_float32_ = first_real_ == DType::float64;
}

Stages::Value Stages::as_output(Value value, DType dtype) {
  output_dtypes_[value] = dtype;
  return value;
}

std::vector<Layout> Stages::layouts_of(const Values& outputs) const {
  std::vector<Layout> layouts;
  for (const Value value : outputs) {
    Layout& output = layouts.emplace_back(layout(value));
    if (is_widened(output.dtype)) output.dtype = first_real_;
    if (output_dtypes_.contains(value)) output.dtype = output_dtypes_.at(value);
  }
  return layouts;
}

double Stages::flops() const {
  double sum = 0;
  for (const Node& stage : nodes_) {
    const auto& flops = definition_of(stage).flops;
    if (flops) sum += flops(stage, inputs_of(stage, values_));
  }
  return sum;
}

Trace Stages::run(const Call& call, bool finds_errors) const {
  Trace trace;
  trace.operands = values_;
  trace.precision = call.precision;
  trace.strain = call.strain;
  trace.stands_for = call.stands_for.value_or(allows_float32_ ? DType::float32 : first_real_);
  for (const auto& value : values_) trace.values.push_back(value ? value->constant : std::nullopt);
  for (std::size_t slot = 0; slot < call.inputs.size(); ++slot) {
    if (call.has(slot)) trace.values[slot] = widened(call.input(slot));
  }
  trace.errors = call.input_errors;
  trace.errors.resize(values_.size());
  for (const Node& stage : nodes_) {
    trace.evaluate(stage);
    if (!finds_errors) continue;
    trace.find_errors(stage);
    const auto found = magnitudes_.find(stage.outputs.front());
    if (found == magnitudes_.end()) continue;
    const Shape extents = shape(found->first);
    const Broadcast magnitudes(trace.values[found->second], extents);
    const Broadcast errors(trace.errors[found->first], extents);
    const double roundoff = working_roundoff({*trace.stands_for, call.precision});
    trace.errors[found->first] = tabulate(DType::float64, extents, [&](std::int64_t i) {
      return errors(i) + roundoff * std::abs(magnitudes(i));
    });
  }
  return trace;
}

Definition composite(Definition definition, const Compose& compose) {
  definition.infer = [compose](const Node& node, const Operands& inputs) {
    Stages stages(node, inputs);
    return stages.layouts_of(compose(stages));
  };
  definition.evaluate = [compose](const Call& call) {
    Stages stages(call.node, call.operands);
    const Stages::Values outputs = compose(stages);
    return pick(stages.run(call, false).values, outputs, 0);
  };
  definition.budget = [compose](const Call& call, const Tensors&) {
    Stages stages(call.node, call.operands);
    const Stages::Values outputs = compose(stages);
    Tensors errors = pick(stages.run(call, true).errors, outputs, 0);
    // The caller adds to them in place, and a stage may have passed an input's on as it is.
    for (auto& error : errors) {
      if (error) error = error->clone();
    }
    return errors;
  };
  if (definition.flops) return definition;
  definition.flops = [compose](const Node& node, const Operands& inputs) {
    Stages stages(node, inputs);
    compose(stages);
    return stages.flops();
  };
  return definition;
}

}  // namespace opgauge
