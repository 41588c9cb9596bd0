#include "engines/adapter.hpp"

namespace opgauge {
namespace {

Attribute attribute_from_abi(const opgauge_attribute& attribute) {
  if (attribute.tensor != nullptr)
    return gather(layout_of(*attribute.tensor), attribute.tensor->data);
  if (attribute.kind == OPGAUGE_ATTRIBUTE_STRING) return std::string(attribute.string);
  if (attribute.kind == OPGAUGE_ATTRIBUTE_INTS) {
    if (attribute.is_list == 0) return attribute.ints[0];
    return std::vector(attribute.ints, attribute.ints + attribute.count);
  }
  if (attribute.is_list == 0) return attribute.floats[0];
  return std::vector(attribute.floats, attribute.floats + attribute.count);
}

Operands layouts_from_abi(std::span<const opgauge_tensor* const> tensors, std::string_view kind) {
  Operands operands(tensors.size());
  for (std::size_t slot = 0; slot < tensors.size(); ++slot) {
    if (tensors[slot] == nullptr) continue;
    Operand& operand = operands[slot].emplace();
    operand.name = fmt::format("{} {}", kind, slot);
    operand.layout = layout_of(*tensors[slot]);
  }
  return operands;
}

}  // namespace

Problem problem_from_abi(const opgauge_problem& abi) {
  Problem problem{{},
                  layouts_from_abi({abi.inputs, abi.input_count}, "input"),
                  layouts_from_abi({abi.outputs, abi.output_count}, "output")};
  for (std::size_t slot = 0; slot < abi.input_count; ++slot) {
    auto& input = problem.inputs[slot];
    if (!input) continue;
    input->is_weight = opgauge_is_constant(&abi, slot) != 0;
    if (!input->is_weight && abi.inputs[slot]->data != nullptr) {
      input->constant = gather(input->layout, abi.inputs[slot]->data);
    }
  }
  for (std::size_t slot = 0; slot < abi.output_count; ++slot) {
    const std::int32_t alias = opgauge_alias_of(&abi, slot);
    if (alias >= 0) problem.outputs[slot].value().alias = alias;
  }
  for (const opgauge_node* given : std::span(abi.nodes, abi.node_count)) {
    Node& node = problem.nodes.emplace_back();
    node.op = given->op;
    node.opset = given->opset;
    node.inputs.assign(given->inputs, given->inputs + given->input_count);
    node.outputs.assign(given->outputs, given->outputs + given->output_count);
    for (const opgauge_attribute* attribute :
         std::span(given->attributes, given->attribute_count)) {
      node.attributes.emplace(attribute->name, attribute_from_abi(*attribute));
    }
  }
  return problem;
}

UniqueOptions unique_options(const opgauge_problem& abi) {
  const Problem problem = problem_from_abi(abi);
  if (problem.has_aliases()) fail<Declined>("Unique does not work in place");
  const Node& node = problem.nodes.at(0);
  const UniqueOptions options{
      .axis = node.attribute<std::int64_t>("axis"),
      .sorted = node.attribute<std::int64_t>("sorted").value_or(1) != 0,
      .equal_nan = node.attribute<std::int64_t>("equal_nan").value_or(1) != 0,
      .return_index = node.requests(1),
      .return_inverse = node.requests(2),
      .return_counts = node.requests(3),
      .threads = abi.threads};
  for (const opgauge_tensor* output : std::span(abi.outputs, abi.output_count)) {
    if (output != nullptr && !layout_of(*output).is_dense()) {
      fail<Declined>("Unique gives dense outputs only");
    }
  }
  return options;
}

Layout layout_of(const opgauge_tensor& tensor) {
  Layout layout{from_abi(tensor.dtype).value(), Shape(tensor.shape, tensor.shape + tensor.ndim),
                Shape(tensor.strides, tensor.strides + tensor.ndim)};
  if (layout.is_dense()) layout.strides.clear();
  return layout;
}

MutableTensorView mutable_view_of(const opgauge_tensor& tensor) {
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  return {
      tensor.data, from_abi(tensor.dtype).value(), {tensor.shape, rank}, {tensor.strides, rank}};
}

TensorView view_of(const opgauge_tensor& tensor) {
  const MutableTensorView view = mutable_view_of(tensor);
  return {view.data, view.dtype, view.shape, view.strides};
}

}  // namespace opgauge
