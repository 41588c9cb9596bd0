#include "cases/bundle/builder.hpp"

#include <algorithm>

#include "ops/values.hpp"

namespace opgauge {
namespace {

bool holds_all_of(DType wide, DType narrow) {
  if (wide == narrow || narrow == DType::boolean) return true;
  if (!is_floating(wide)) {
    return !is_inexact(narrow) && lowest_of(wide) <= lowest_of(narrow) &&
           largest_of(wide) >= largest_of(narrow);
  }
  if (!is_floating(narrow)) return bit_size_of(narrow) <= info_of(wide).mantissa_bits + 1;
  return info_of(wide).mantissa_bits >= info_of(narrow).mantissa_bits &&
         info_of(wide).exponent_bits >= info_of(narrow).exponent_bits;
}

bool is_only_stored(DType dtype) {
  return is_narrow_float(dtype) || is_sub_byte(dtype);
}

DType dtype_for_all(const std::vector<DType>& dtypes) {
  for (const DType own : dtypes) {
    if (!is_only_stored(own) && std::ranges::all_of(dtypes, std::bind_front(holds_all_of, own))) {
      return own;
    }
  }
  if (std::ranges::count(dtypes, DType::float64) > 0) return DType::float64;
  return std::ranges::any_of(dtypes, is_inexact) ? DType::float32 : DType::int64;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

void GraphBuilder::add(const GraphStep& step, const GraphValues& outputs) {
  Node node{onnx_op(step.op).name, step.opset, step.attributes, step.inputs, outputs};
  const OpSchema& schema = *find_schema(node);
  node.inputs.resize(slot_count(schema.inputs, node.inputs.size()), absent_value);
  node.outputs.resize(slot_count(schema.outputs, node.outputs.size()), absent_value);
  const std::size_t alike = std::min(step.alike, node.inputs.size());
  std::optional<Operands> inferred = infer(node);
  const bool reads_codes = std::ranges::any_of(std::span(node.inputs).first(alike), [&](int value) {
    return value != absent_value && is_only_stored(dtype(value));
  });
  if (!graph_.expects_error && (!inferred || reads_codes || loses_values(node, *inferred))) {
    widen(node, alike, inferred);
    inferred = infer(node);
  }
  // If the op rejects its operands, the case's own inference says so, and why.
  std::vector<std::pair<int, int>> casts;
  for (std::size_t slot = 0; inferred && slot < node.outputs.size(); ++slot) {
    int& value = node.outputs[slot];
    if (value == absent_value) continue;
    const Layout& given = inferred->at(slot).value().layout;
    GraphTensor& output = tensor(value);
    const bool keeps_dtype = output.typing == GraphTensor::Typing::exact;
    if (output.is_virtual) {
      output.layout = {keeps_dtype ? output.layout.dtype : given.dtype, given.shape};
      output.typing = GraphTensor::Typing::exact;
    } else if (slot > 0) {
      relabel(value, given.shape);
    }
    if (output.layout.dtype == given.dtype || graph_.expects_error) continue;
    const int target = std::exchange(value, new_virtual(given));
    casts.emplace_back(value, target);
  }
  nodes_.push_back(std::move(node));
  for (const auto& [from, to] : casts) append_cast(from, to);
}

int GraphBuilder::apply(const GraphStep& step, int result) {
  const int value = new_virtual(tensor(step.inputs.front()).layout);
  tensor(value).typing = GraphTensor::Typing::free;
  if (result != absent_value && tensor(result).typing != GraphTensor::Typing::free) {
    tensor(value).typing = GraphTensor::Typing::at_least;
    tensor(value).layout.dtype = dtype(result);
  }
  add(step, {value});
  return value;
}

// By output slot. Empty if the op rejects its operands.
std::optional<Operands> GraphBuilder::infer(const Node& node) const {
  Operands values;
  for (const GraphTensor& known : graph_.tensors) {
    values.emplace_back(Operand{known.name, known.layout, known.constant});
  }
  try {
    infer_node(node, values);
  } catch (const Error&) {
    return std::nullopt;
  }
  return pick(values, node.outputs, 0);
}

// Bools and indices are exact, whatever dtype they are stored in afterwards.
bool GraphBuilder::loses_values(const Node& node, const Operands& inferred) const {
  for (std::size_t slot = 0; slot < node.outputs.size(); ++slot) {
    if (!node.requests(slot)) continue;
    const GraphTensor& output = tensor(node.outputs[slot]);
    const DType given = inferred[slot].value().layout.dtype;
    const bool is_exact = given == DType::boolean || (slot > 0 && !is_floating(given));
    if (output.typing != GraphTensor::Typing::free && !is_exact &&
        !holds_all_of(given, output.layout.dtype)) {
      return true;
    }
  }
  return false;
}

void GraphBuilder::widen(Node& node, std::size_t alike, const std::optional<Operands>& inferred) {
  const std::span inputs = std::span(node.inputs).first(alike);
  GraphValues values(inputs.begin(), inputs.end());
  for (std::size_t slot = 0; slot < node.outputs.size(); ++slot) {
    if (!node.requests(slot)) continue;
    const DType wanted = dtype(node.outputs[slot]);
    const bool falls_short = inferred && is_floating(wanted) &&
                             !holds_all_of(inferred->at(slot).value().layout.dtype, wanted);
    if (slot == 0 || falls_short) values.push_back(node.outputs[slot]);
  }
  const DType common = common_dtype(values);
  for (int& value : inputs) value = cast(value, common);
}

DType GraphBuilder::common_dtype(const GraphValues& values) const {
  std::vector<DType> dtypes;
  for (const int value : values) {
    if (value == absent_value || tensor(value).typing == GraphTensor::Typing::free) continue;
    dtypes.push_back(dtype(value));
  }
  return dtype_for_all(dtypes);
}

int GraphBuilder::cast(int value, DType to) {
  if (value == absent_value || dtype(value) == to) return value;
  for (const Node& node : nodes_) {
    if (node.op == "ai.onnx.Cast" && node.inputs[0] == value && dtype(node.outputs[0]) == to) {
      return node.outputs[0];
    }
  }
  const int result = new_virtual({to, shape(value)});
  append_cast(value, result);
  return result;
}

void GraphBuilder::append_cast(int from, int to) {
  const bool is_exponent =
      dtype(from) == DType::float8_e8m0fnu || dtype(to) == DType::float8_e8m0fnu;
  nodes_.push_back({"ai.onnx.Cast",
                    is_exponent ? 24 : Node{}.opset,
                    {{"to", std::int64_t{info_of(dtype(to)).onnx_number}}},
                    {from},
                    {to}});
}

bool GraphBuilder::relabel(int value, const Shape& wanted) {
  Layout& layout = tensor(value).layout;
  if (layout.shape == wanted) return true;
  if (without_ones(layout.shape) != without_ones(wanted)) return false;
  const Shape old_strides = layout.explicit_strides();
  Shape strides;
  std::size_t axis = 0;
  for (const std::int64_t extent : wanted) {
    while (extent != 1 && layout.shape[axis] == 1) ++axis;
    strides.push_back(extent == 1 ? 1 : old_strides.at(axis++));
  }
  layout = {layout.dtype, wanted, strides};
  return true;
}

int GraphBuilder::shaped(int value, const Shape& wanted) {
  if (value == absent_value || shape(value) == wanted) return value;
  if (!tensor(value).is_written && !tensor(value).is_shared) {
    relabel(value, wanted);
    return value;
  }
  if (without_ones(shape(value)) != without_ones(wanted)) return value;
  return apply({"Reshape", {value, integers("shape", wanted)}, {}, 0});
}

int GraphBuilder::new_input(const std::string& name, Layout layout) {
  GraphTensor added{.field = place_, .name = name, .layout = std::move(layout)};
  for (int copy = 2; std::ranges::count(graph_.tensors, added.name, &GraphTensor::name) > 0;
       ++copy) {
    added.name = fmt::format("{}{}", name, copy);
  }
  graph_.tensors.push_back(std::move(added));
  return static_cast<int>(graph_.tensors.size()) - 1;
}

int GraphBuilder::new_virtual(Layout layout) {
  const int value = new_input("joining", {layout.dtype, std::move(layout.shape)});
  tensor(value).is_virtual = true;
  tensor(value).is_written = true;
  return value;
}

int GraphBuilder::constant(const std::string& name, const Tensor& values) {
  const int value = new_input(name, {values.dtype(), values.shape()});
  tensor(value).constant = values;
  tensor(value).fill = {fills::Cycle{values}};
  return value;
}

int GraphBuilder::scalar(const std::string& name, double number, DType dtype) {
  return constant(name, Tensor::from_doubles(dtype, {}, std::array{number}));
}

int GraphBuilder::integers(const std::string& name, const Shape& numbers) {
  return constant(name, Tensor::from_integers(DType::int64, {std::ssize(numbers)}, numbers));
}

void GraphBuilder::derive(const GraphValues& origins, GraphValues targets,
                          const std::function<void(GraphBuilder&, const GraphValues&)>& make) {
  const auto is_written = [&](int value) {
    return value != absent_value && tensor(value).is_written;
  };
  if (graph_.expects_error || std::ranges::any_of(origins, is_written)) return;
  for (int& value : targets) {
    if (value == absent_value) continue;
    GraphTensor& target = tensor(value);
    if (target.is_written || target.is_virtual || target.is_derived || target.has_recipe ||
        target.baked) {
      value = absent_value;
    } else {
      target.is_derived = true;
    }
  }
  if (std::ranges::count(targets, absent_value) == std::ssize(targets)) return;
  GraphBuilder forward(graph_, graph_.derivation, place_);
  make(forward, targets);
}

}  // namespace opgauge
