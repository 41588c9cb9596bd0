#include "engines/reference_gpu/plan.hpp"

#include <cstring>

#include "core/error.hpp"
#include "engines/reference_gpu/ops.hpp"
#include "ops/broadcast.hpp"
#include "ops/values.hpp"

namespace opgauge::gpu {

Place Place::seen_as(Shape shape, Shape strides) const {
  return {buffer, offset, {layout.dtype, std::move(shape), std::move(strides)}};
}

Place Place::broadcast_to(const Shape& shape) const {
  return is_present() ? seen_as(shape, broadcast_strides(layout, shape)) : *this;
}

Plan::Plan(const Problem& problem, int device_type) : device_type_(device_type) {
  if (!has_kernels(problem))
    fail<Declined>("reference-gpu has no kernel for {}", problem.op_name());
  if (problem.has_aliases()) fail<Declined>("reference-gpu does not work in place");

  for (const Operands* given : {&problem.inputs, &problem.outputs}) {
    for (const auto& operand : *given) {
      Place place;
      if (operand) place = {static_cast<int>(places_.size()), 0, operand->layout};
      place.layout.strides = place.layout.explicit_strides();
      places_.push_back(place);
    }
  }
  const Operands values = infer_values(problem);
  for (const auto& joining : std::span(values).subspan(places_.size())) {
    places_.push_back(joining ? scratch(joining->layout.dtype, joining->layout.shape) : Place{});
  }
  for (const Node& node : problem.nodes) {
    find_planner(node.op)(*this, node, inputs_of(node, values));
  }
}

Place Plan::place_of(const std::vector<int>& numbers, std::size_t slot) const {
  const bool is_given = slot < numbers.size() && numbers[slot] != absent_value;
  return is_given ? places_.at(numbers[slot]) : Place{};
}

Place Plan::needed_output(const Node& node, std::size_t slot, DType dtype, const Shape& shape) {
  return node.requests(slot) ? output(node, slot) : scratch(dtype, shape);
}

Place Plan::scratch(DType dtype, const Shape& shape) {
  constexpr std::size_t alignment = 64;
  const auto offset = static_cast<std::int64_t>(workspace_bytes_);
  workspace_bytes_ += (element_count(shape) * size_of(dtype) / alignment + 1) * alignment;
  return {Place::in_workspace, offset, {dtype, shape, dense_strides(shape)}};
}

void Plan::add_step(const KernelSource& source, std::int64_t count,
                    std::initializer_list<Place> places, std::span<const std::byte> arguments) {
  if (count == 0) return;
  std::vector<int> buffers;
  std::vector<dialect::View> views;
  for (const Place& place : places) {
    const Layout& layout = place.layout;
    buffers.push_back(place.buffer);
    views.push_back(place.is_present()
                        ? view_of(layout.dtype, layout.shape, layout.strides, place.offset)
                        : dialect::View{});
  }
  steps_.push_back({DeviceKernel(device_type_, source), count, std::move(buffers), std::move(views),
                    std::vector(arguments.begin(), arguments.end())});
}

void Plan::enqueue(const opgauge_call& call) const {
  for (const Step& step : steps_) {
    std::vector<dialect::View> views = step.views;
    std::vector<void*> memory(views.size());
    for (std::size_t i = 0; i < views.size(); ++i) {
      if (step.buffers[i] == Place::in_workspace) memory[i] = call.workspace;
      if (step.buffers[i] < 0) continue;
      const std::size_t number = step.buffers[i];
      const opgauge_tensor* tensor =
          number < call.input_count ? call.inputs[number] : call.outputs[number - call.input_count];
      memory[i] = tensor->data;
      views[i].origin += static_cast<std::int64_t>(tensor->byte_offset);
    }
    std::vector<std::byte> arguments = step.arguments;
    std::memcpy(arguments.data(), views.data(), std::span(views).size_bytes());
    step.kernel.launch({call.stream, step.count, arguments, memory});
  }
}

}  // namespace opgauge::gpu
