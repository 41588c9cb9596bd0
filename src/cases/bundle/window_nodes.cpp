// hipDNN's convolutions and resampling, forward and backward.
#include <algorithm>

#include "cases/bundle/hipdnn_node.hpp"
#include "core/text.hpp"
#include "ops/window.hpp"

namespace opgauge {
namespace {

Attributes strides_and_pads(HipdnnNode& node) {
  Shape pads = node.required("pre_padding").integers();
  const Shape after = node.required("post_padding").integers();
  pads.insert(pads.end(), after.begin(), after.end());
  return {{"pads", pads}, {"strides", node.required("stride").integers()}};
}

Attributes convolution_attributes(HipdnnNode& node, const Shape& x, const Shape& w) {
  node.allow_word("conv_mode", "cross_correlation");
  Attributes attributes = strides_and_pads(node);
  attributes["dilations"] = node.required("dilation").integers();
  if (x.size() > 1 && w.size() > 1 && w[1] > 0) {
    attributes["group"] = std::max<std::int64_t>(x[1] / w[1], 1);
  }
  return attributes;
}

// A backward node's inputs do not tell the shape of its result.
Shape gradient_shape(HipdnnNode& node, int gradient) {
  Shape shape = node.shape(gradient);
  if (shape.size() < 3) {
    node.tensor(gradient).field.fail("a gradient needs 'dims' with a spatial axis; add them");
  }
  return shape;
}

struct ResampleSettings {
  Attributes attributes;
  bool takes_maxima;
  bool pads_zeros;
};

ResampleSettings resample_settings(HipdnnNode& node) {
  const Field field = node.required("resample_mode");
  const std::string mode = lower_case(field.string());
  const bool includes = mode == "avgpool_include_padding";
  const bool maxima = mode == "maxpool";
  if (!maxima && !includes && mode != "avgpool_exclude_padding") HipdnnNode::decline(field);
  Attributes attributes = strides_and_pads(node);
  attributes["kernel_shape"] = node.required("window").integers();
  if (includes) attributes["count_include_pad"] = std::int64_t{1};
  // Only a padded maximum reads the padding's value.
  const Shape& pads = std::get<Shape>(attributes.at("pads"));
  const bool reads_padding = maxima && std::ranges::count(pads, 0) != std::ssize(pads);
  if (!reads_padding) node.ignore({"padding_mode"});
  node.allow_word("padding_mode", "neg_inf_pad");
  return {attributes, maxima, reads_padding && node.allow_word("padding_mode", "zero_pad")};
}

GraphStep indexed_maxima_step(ResampleSettings settings, int x) {
  if (settings.pads_zeros) settings.attributes["zero_padding"] = std::int64_t{1};
  return {"hipdnn.ResampleFwd", {x}, settings.attributes};
}

}  // namespace

void translate_convolution(HipdnnNode& node) {
  const int x = node.port("x");
  const int w = node.port("w");
  node.add({"Conv", {x, w}, convolution_attributes(node, node.shape(x), node.shape(w))},
           {node.port("y")});
}

void translate_convolution_backward(HipdnnNode& node) {
  const int dy = node.port("dy");
  const int w = node.port("w");
  const int dx = node.port("dx");
  const Shape x = gradient_shape(node, dx);
  const Shape y = node.shape(dy);
  const Shape weights = node.shape(w);
  Attributes attributes = convolution_attributes(node, x, weights);
  // With a stride, the last window may stop short of the input's end.
  const Node forward{.op = "ai.onnx.Conv", .attributes = attributes};
  Shape unread;
  node.field().attempt([&] {
    if (y.size() != x.size() || weights.size() != x.size()) fail("dy, w and dx differ in rank");
    const Window window = resolve_window(forward, x, {weights.begin() + 2, weights.end()});
    if (!std::equal(window.output.begin(), window.output.end(), y.begin() + 2)) {
      fail("dy is {}, but over dx the windows make {}", format_shape(y),
           format_shape(window.output));
    }
    for (std::size_t axis = 0; axis < window.input.size(); ++axis) {
      const std::int64_t padded =
          window.pads_before[axis] + window.input[axis] + window.pads_after[axis];
      const std::int64_t reach = (window.kernel[axis] - 1) * window.dilations[axis] + 1;
      unread.push_back((padded - reach) % window.strides[axis]);
    }
  });
  attributes["output_padding"] = unread;
  node.add({"ConvTranspose", {dy, w}, attributes}, {dx});
}

void translate_convolution_weights(HipdnnNode& node) {
  const int x = node.port("x");
  const int dw = node.port("dw");
  const Shape w = gradient_shape(node, dw);
  Attributes attributes = convolution_attributes(node, node.shape(x), w);
  attributes["kernel_shape"] = Shape(w.begin() + 2, w.end());
  node.add({"hipdnn.ConvolutionWrw", {x, node.port("dy")}, attributes}, {dw});
}

void translate_resample(HipdnnNode& node) {
  const ResampleSettings settings = resample_settings(node);
  const int x = node.port("x");
  const int index = settings.takes_maxima ? node.optional_port("index") : absent_value;
  if (index != absent_value) node.ignore({"generate_index"});
  // ONNX's indices count through the whole tensor, and its maximum never reads the padding.
  if (index != absent_value || settings.pads_zeros) {
    return node.add(indexed_maxima_step(settings, x), {node.port("y"), index});
  }
  node.add({settings.takes_maxima ? "MaxPool" : "AveragePool", {x}, settings.attributes},
           {node.port("y")});
}

void translate_resample_backward(HipdnnNode& node) {
  const ResampleSettings settings = resample_settings(node);
  node.ignore({"generate_index", "padding_mode"});
  const int dx = node.port("dx");
  const int index = settings.takes_maxima ? node.port("index") : absent_value;
  const Shape shape = gradient_shape(node, dx);
  node.derive({}, {absent_value, index}, [&](GraphBuilder& forward, const GraphValues& targets) {
    const int x = forward.new_input("forward_x", {DType::float32, shape});
    forward.add(indexed_maxima_step(settings, x), targets);
  });
  Attributes attributes = settings.attributes;
  attributes["input_shape"] = shape;
  node.add({"hipdnn.ResampleBwd", {node.port("dy"), index}, attributes, 1}, {dx});
}

}  // namespace opgauge
