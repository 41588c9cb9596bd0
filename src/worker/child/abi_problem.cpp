#include "worker/child/abi_problem.hpp"

namespace opgauge {
namespace {

opgauge_attribute attribute_to_abi(const std::string& name, const Attribute& value) {
  opgauge_attribute abi{sizeof abi, name.c_str(), OPGAUGE_ATTRIBUTE_INTS, 0, 1};
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    abi.ints = integer;
  } else if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&value)) {
    abi.is_list = 1;
    abi.count = integers->size();
    abi.ints = integers->data();
  } else if (const auto* real = std::get_if<double>(&value)) {
    abi.kind = OPGAUGE_ATTRIBUTE_FLOATS;
    abi.floats = real;
  } else if (const auto* reals = std::get_if<std::vector<double>>(&value)) {
    abi.kind = OPGAUGE_ATTRIBUTE_FLOATS;
    abi.is_list = 1;
    abi.count = reals->size();
    abi.floats = reals->data();
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    abi.kind = OPGAUGE_ATTRIBUTE_STRING;
    abi.string = text->c_str();
  }
  return abi;
}

}  // namespace

AbiProblem::AbiProblem(const PrepareRequest& request) : problem_(request.problem) {
  const Device& device = request.device;
  for (Node& node : problem_.nodes) {
    auto& attributes = attribute_lists_.emplace_back();
    for (auto& [name, value] : node.attributes) {
      auto* tensor = std::get_if<Tensor>(&value);
      attributes.push_back(&attributes_.emplace_back(
          tensor != nullptr ? describe(name, *tensor) : attribute_to_abi(name, value)));
      attributes_.back().is_bool = node.boolean_attributes.contains(name) ? 1 : 0;
    }
    node_list_.push_back(&nodes_.emplace_back(opgauge_node{
        sizeof(opgauge_node), node.op.c_str(), node.opset, attributes.size(), attributes.data(),
        node.inputs.size(), node.inputs.data(), node.outputs.size(), node.outputs.data()}));
  }
  inputs_ = describe(problem_.inputs, device);
  outputs_ = describe(problem_.outputs, device);
  for (std::size_t slot = 0; slot < problem_.inputs.size(); ++slot) {
    const auto& input = problem_.inputs[slot];
    is_constant_.push_back(input && input->is_weight ? 1 : 0);
    if (is_constant_.back() != 0) inputs_[slot] = request.inputs[slot];
  }
  for (const auto& output : problem_.outputs) {
    aliases_.push_back(output && output->alias ? static_cast<std::int32_t>(*output->alias) : -1);
  }
  if (problem_.precision) precision_ = info_of(*problem_.precision).name;
  for (const auto& [name, value] : problem_.parameters) {
    parameters_.insert(parameters_.end(), {name.c_str(), value.c_str()});
  }
  parameters_.push_back(nullptr);
  abi_ = {.struct_size = sizeof abi_,
          .node_count = node_list_.size(),
          .nodes = node_list_.data(),
          .input_count = problem_.inputs.size(),
          .inputs = inputs_.data(),
          .output_count = problem_.outputs.size(),
          .outputs = outputs_.data(),
          .threads = request.settings.threads,
          .device_context = device.info().context,
          .stream = device.info().stream,
          .message = message_.get(),
          .is_constant = is_constant_.data(),
          .aliases = aliases_.data(),
          .precision = precision_.c_str(),
          .parameters = parameters_.data()};
}

// With its values as plain numbers too, for plugins that read no tensor.
opgauge_attribute AbiProblem::describe(const std::string& name, Tensor& values) {
  const Attribute& numbers = plain_values_.emplace_back(
      is_inexact(values.dtype()) ? Attribute(values.parts().to_doubles()) : values.to_integers());
  opgauge_attribute abi = attribute_to_abi(name, numbers);
  abi.is_list = abi.count == 1 ? 0 : 1;
  abi.tensor = on_host(values);
  return abi;
}

const opgauge_tensor* AbiProblem::on_host(Tensor& values) {
  const Layout dense{values.dtype(), values.shape(), {}};
  tensors_.emplace_back(dense, opgauge_location{OPGAUGE_CPU, 0}).point_at(values.data(), 0, false);
  return tensors_.back().get();
}

std::vector<const opgauge_tensor*> AbiProblem::describe(Operands& operands, const Device& device) {
  std::vector<const opgauge_tensor*> list;
  for (auto& operand : operands) {
    if (operand && operand->constant) {
      on_host(*operand->constant);
    } else if (operand) {
      tensors_.emplace_back(operand->layout, location_of(device));
    }
    list.push_back(operand ? tensors_.back().get() : nullptr);
  }
  list.resize(list.size() + spare_slots);
  return list;
}

}  // namespace opgauge
