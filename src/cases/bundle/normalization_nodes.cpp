// hipDNN's batch, layer and RMS normalizations, forward and backward.
#include <algorithm>

#include "cases/bundle/hipdnn_node.hpp"

namespace opgauge {
namespace {

// hipDNN's backward nodes that have no port for it take this.
constexpr double usual_epsilon = 1e-5;

void draw_as_statistics(HipdnnNode& node, int mean, int spread) {
  if (mean != absent_value) node.tensor(mean).fill.recipe = fills::Uniform{-0.1, 0.2};
  if (spread != absent_value) node.tensor(spread).fill.recipe = fills::Uniform{0.5, 1};
}

void require_per_channel(HipdnnNode& node, const GraphValues& parameters) {
  for (const int value : parameters) {
    if (value == absent_value) continue;
    const Shape shape = node.shape(value);
    if (shape.size() < 2 || element_count(shape) == shape[1]) continue;
    node.tensor(value).field.fail<Declined>("only per-channel parameters have a counterpart");
  }
}

// ONNX has them as [C].
void add_batch_normalization(HipdnnNode& node, GraphValues inputs, double epsilon) {
  for (int& value : std::span(inputs).subspan(1)) {
    value = node.shaped(value, {element_count(node.shape(value))});
  }
  node.add({"BatchNormalization", inputs, {{"epsilon", epsilon}}, 1}, {node.port("y")});
}

GraphValues inference_inputs(HipdnnNode& node, const std::string& spread) {
  GraphValues inputs = {node.port("x"), node.port("scale"), node.port("bias"), node.port("mean"),
                        node.port(spread)};
  require_per_channel(node, {inputs.begin() + 1, inputs.end()});
  draw_as_statistics(node, inputs[3], inputs[4]);
  return inputs;
}

Shape without_leading_ones(Shape shape) {
  while (shape.size() > 1 && shape.front() == 1) shape.erase(shape.begin());
  return shape;
}

// The scale's extents tell which axes are normalised: its leading ones are 1.
std::int64_t axis_of_scale(HipdnnNode& node, int x, int scale) {
  const Shape extents = node.shape(x);
  const Shape spanned = without_leading_ones(node.shape(scale));
  const std::int64_t axis = std::ssize(extents) - std::ssize(spanned);
  if (axis < 0 || !std::equal(spanned.begin(), spanned.end(), extents.begin() + axis)) {
    node.tensor(scale).field.fail<Declined>("only a scale over the last axes has a counterpart");
  }
  return axis;
}

std::int64_t layernorm_axis(HipdnnNode& node, int x, int scale) {
  node.ignore({"forward_phase"});
  const Field* count = node.find("normalized_dim_count");
  if (count == nullptr || count->integer() == 0) return axis_of_scale(node, x, scale);
  const std::int64_t rank = std::ssize(node.shape(x));
  if (count->integer() < 0 || count->integer() > rank) {
    count->fail("x has {} axes, so {} cannot be normalised", rank, count->integer());
  }
  return rank - count->integer();
}

void add_inverse_rms(GraphBuilder& graph, int x, std::int64_t axis, double epsilon, int result) {
  const bool is_double = graph.common_dtype({x, result}) == DType::float64;
  const DType dtype = is_double ? DType::float64 : DType::float32;
  Shape axes;
  for (std::int64_t i = axis; i < std::ssize(graph.shape(x)); ++i) axes.push_back(i);
  const int wide = graph.cast(x, dtype);
  const int squares = graph.apply({"Mul", {wide, wide}});
  const int mean = graph.apply({"ReduceMean", {squares, graph.integers("axes", axes)}, {}, 1});
  const int sum = graph.apply({"Add", {mean, graph.scalar("rms_epsilon", epsilon, dtype)}});
  const int root = graph.apply({"Sqrt", {sum}});
  graph.relabel(result, graph.shape(root));
  graph.add({"Reciprocal", {root}}, {result});
}

// `inputs` are dy, x and scale, and then the saved statistics.
void add_normalization_backward(HipdnnNode& node, const std::string& op, const GraphValues& inputs,
                                const Attributes& attributes) {
  node.add({op, inputs, attributes, 3},
           {node.port("dx"), node.optional_port("dscale"), node.optional_port("dbias")});
}

GraphValues centred_backward_inputs(HipdnnNode& node) {
  GraphValues inputs = {node.port("dy"), node.port("x"), node.port("scale"),
                        node.optional_port("mean"), node.optional_port("inv_variance")};
  draw_as_statistics(node, inputs[3], inputs[4]);
  return inputs;
}

double optional_epsilon(HipdnnNode& node) {
  return node.optional_port("epsilon") != absent_value ? node.baked_value("epsilon")
                                                       : usual_epsilon;
}

}  // namespace

void translate_batchnorm_inference(HipdnnNode& node) {
  const GraphValues inputs = inference_inputs(node, "inv_variance");
  GraphTensor& inverse = node.tensor(inputs[4]);
  // It can become ONNX's variance only where no other node needs it as it is.
  if (inverse.is_shared || inverse.is_written) {
    return node.add({"hipdnn.BatchnormInference", inputs, {}, 1}, {node.port("y")});
  }
  inverse.fill.inverse_square = true;
  add_batch_normalization(node, inputs, 0);
}

void translate_batchnorm_with_variance(HipdnnNode& node) {
  add_batch_normalization(node, inference_inputs(node, "variance"), node.baked_value("epsilon"));
}

void translate_batchnorm(HipdnnNode& node) {
  node.allow_empty_list("peer_stats_tensor_uid");
  const GraphValues inputs = {node.port("x"), node.port("scale"), node.port("bias"),
                              node.optional_port("prev_running_mean"),
                              node.optional_port("prev_running_variance")};
  require_per_channel(node, {inputs.begin() + 1, inputs.end()});
  draw_as_statistics(node, inputs[3], inputs[4]);
  Attributes attributes = {{"epsilon", node.baked_value("epsilon")}};
  if (inputs[3] != absent_value) attributes["momentum"] = node.baked_value("momentum");
  node.ignore({"momentum_tensor_uid"});
  node.add({"hipdnn.Batchnorm", inputs, attributes, 1},
           {node.port("y"), node.optional_port("mean"), node.optional_port("inv_variance"),
            node.optional_port("next_running_mean"), node.optional_port("next_running_variance")});
}

void translate_batchnorm_backward(HipdnnNode& node) {
  node.allow_empty_list("peer_stats_tensor_uid");
  const GraphValues inputs = centred_backward_inputs(node);
  require_per_channel(node, {inputs.begin() + 2, inputs.end()});
  const Attributes attributes = {{"epsilon", optional_epsilon(node)}};
  const int x = inputs[1];
  const int scale = inputs[2];
  node.derive({x, scale}, {absent_value, inputs[3], inputs[4]},
              [&](GraphBuilder& forward, const GraphValues& targets) {
                forward.add({"hipdnn.Batchnorm", {x, scale, scale}, attributes, 1}, targets);
              });
  add_normalization_backward(node, "hipdnn.BatchnormBackward", inputs, attributes);
}

void translate_layernorm(HipdnnNode& node) {
  const int x = node.port("x");
  const std::int64_t axis = layernorm_axis(node, x, node.port("scale"));
  const Shape extents = node.shape(x);
  const Shape normalized(extents.begin() + axis, extents.end());
  const GraphValues inputs = {x, node.shaped(node.port("scale"), normalized),
                              node.shaped(node.optional_port("bias"), normalized)};
  Attributes attributes = {{"axis", axis}, {"epsilon", node.baked_value("epsilon")}};
  if (node.dtype(x) == DType::float64) attributes["stash_type"] = std::int64_t{11};
  node.add({"LayerNormalization", inputs, attributes},
           {node.port("y"), node.optional_port("mean"), node.optional_port("inv_variance")});
}

void translate_layernorm_backward(HipdnnNode& node) {
  const GraphValues inputs = centred_backward_inputs(node);
  const int x = inputs[1];
  const Attributes attributes = {{"axis", layernorm_axis(node, x, inputs[2])},
                                 {"epsilon", optional_epsilon(node)}};
  node.derive({x}, {absent_value, inputs[3], inputs[4]},
              [&](GraphBuilder& forward, const GraphValues& targets) {
                // The statistics do not depend on the scale, so any will do.
                Attributes settings = attributes;
                if (node.dtype(x) == DType::float64) settings["stash_type"] = std::int64_t{11};
                forward.add({"LayerNormalization", {x, x}, settings}, targets);
              });
  add_normalization_backward(node, "hipdnn.LayernormBackward", inputs, attributes);
}

void translate_rms_norm(HipdnnNode& node) {
  node.ignore({"forward_phase"});
  const int x = node.port("x");
  const int y = node.port("y");
  const int bias = node.optional_port("bias");
  const double epsilon = node.baked_value("epsilon");
  const int scale = node.port("scale");
  const std::int64_t axis = axis_of_scale(node, x, scale);
  if (!node.tensor(scale).is_written) node.relabel(scale, without_leading_ones(node.shape(scale)));
  const GraphStep step{"RMSNormalization", {x, scale}, {{"axis", axis}, {"epsilon", epsilon}}};
  node.add(bias == absent_value ? step : GraphStep{"Add", {node.apply(step, y), bias}}, {y});
  const int inverse = node.optional_port("inv_rms");
  if (inverse != absent_value) add_inverse_rms(node, x, axis, epsilon, inverse);
}

void translate_rms_norm_backward(HipdnnNode& node) {
  const GraphValues inputs = {node.port("dy"), node.port("x"), node.port("scale"),
                              node.port("inv_rms")};
  const int x = inputs[1];
  const std::int64_t axis = axis_of_scale(node, x, inputs[2]);
  draw_as_statistics(node, absent_value, inputs[3]);
  node.derive({x}, {inputs[3]}, [&](GraphBuilder& forward, const GraphValues& targets) {
    add_inverse_rms(forward, x, axis, usual_epsilon, targets[0]);
  });
  add_normalization_backward(node, "hipdnn.RMSNormBackward", inputs, {{"axis", axis}});
}

}  // namespace opgauge
