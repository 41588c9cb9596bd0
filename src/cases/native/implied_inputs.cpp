#include "cases/native/implied_inputs.hpp"

#include "cases/native/node_reader.hpp"
#include "cases/native/tensor_reader.hpp"

namespace opgauge {
namespace {

// Empty if the output declares no shape with this axis.
std::optional<std::int64_t> declared_extent(const std::optional<Slot>& output, std::int64_t axis) {
  const auto field = output && output->tensor ? output->tensor->find("shape") : std::nullopt;
  const Shape shape = field ? read_shape(*field) : Shape{};
  if (axis < 0) axis += std::ssize(shape);
  return axis >= 0 && axis < std::ssize(shape) ? std::optional(shape[axis]) : std::nullopt;
}

Shape implied_sizes(const Wiring& wiring, const Node& node) {
  const auto& output = wiring.outputs.front();
  Shape axes = node.attribute<Shape>("axes").value_or(Shape());
  if (axes.empty()) {
    while (declared_extent(output, std::ssize(axes))) axes.push_back(std::ssize(axes));
  }
  Shape sizes;
  for (const std::int64_t axis : axes) {
    const auto extent = declared_extent(output, axis);
    if (!extent) return {};
    sizes.push_back(*extent);
  }
  return sizes;
}

// A grid of [N, H, W, 2] is for images of [N, C, H, W], with any C.
Shape implied_image_size(const Wiring& wiring, const Node& node) {
  Shape size = implied_sizes(wiring, node);
  if (size.size() < 4) return {};
  size.pop_back();
  size.insert(size.begin() + 1, 1);
  return size;
}

// Empty for equal parts, which need no lengths.
Shape implied_lengths(const Wiring& wiring, const Node& node) {
  Shape lengths;
  for (const auto& output : wiring.outputs) {
    const auto extent = declared_extent(output, node.attribute<std::int64_t>("axis").value_or(0));
    if (!extent) return {};
    lengths.push_back(*extent);
  }
  return std::ranges::count(lengths, lengths.front()) == std::ssize(lengths) ? Shape() : lengths;
}

}  // namespace

void imply_inputs(Wiring& wiring, const Node& node) {
  const OpSchema* schema = find_schema(node);
  if (schema == nullptr || wiring.outputs.empty()) return;
  const auto is_given = [&](const std::string& name) {
    const auto slot = find_operand(schema->inputs, name);
    return node.attributes.contains(name) ||
           (slot && *slot < wiring.inputs.size() && wiring.inputs[*slot]);
  };
  const auto imply = [&](const std::string& name, Shape values) {
    const auto slot = find_operand(schema->inputs, name);
    if (!slot || values.empty()) return;
    if (wiring.inputs.size() <= *slot) wiring.inputs.resize(*slot + 1);
    wiring.inputs[*slot] = Slot{.name = name, .implied = std::move(values)};
  };
  if (node.op == "ai.onnx.Resize" && !is_given("scales") && !is_given("sizes")) {
    imply("sizes", implied_sizes(wiring, node));
  }
  if (node.op == "ai.onnx.AffineGrid" && !is_given("size")) {
    imply("size", implied_image_size(wiring, node));
  }
  if (node.op == "ai.onnx.Split" && !is_given("split") && !is_given("num_outputs")) {
    imply("split", implied_lengths(wiring, node));
  }
}

}  // namespace opgauge
