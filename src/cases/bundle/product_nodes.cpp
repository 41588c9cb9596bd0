// hipDNN's matrix product, the dequantisation that feeds it, and attention.
#include <algorithm>

#include "cases/bundle/hipdnn_node.hpp"

namespace opgauge {
namespace {

// For each axis. hipDNN's sizes belong to the last axes, but a single one to the axis along which
// the scale is shorter.
Shape block_sizes(HipdnnNode& node, const Shape& x, const Shape& scale) {
  const Field field = node.required("block_size");
  const Shape given = field.integers();
  if (given.size() > x.size() || std::ranges::any_of(given, [](auto size) { return size < 1; })) {
    field.fail("it needs at most {} sizes, of 1 or more", x.size());
  }
  Shape sizes(x.size(), 1);
  const auto shorter = std::ranges::mismatch(x, scale).in1;
  if (given.size() == 1 && shorter != x.end()) {
    sizes[shorter - x.begin()] = given[0];
  } else {
    std::ranges::copy(given, sizes.end() - std::ssize(given));
  }
  return sizes;
}

struct SdpaSettings {
  GraphValues inputs;  // q, k, v and the mask
  double scale = 1;    // hipDNN does not scale unless it is told to
  std::int64_t right_bound = -1;
  bool bottom_right = false;  // only where that differs from the top left

  Attributes attributes() const {
    Attributes all = {{"scale", scale}};
    if (right_bound >= 0) all["right_bound"] = right_bound;
    if (bottom_right) all["bottom_right"] = std::int64_t{1};
    return all;
  }
};

SdpaSettings sdpa_settings(HipdnnNode& node) {
  node.ignore({"mma_core_mode", "implementation", "max_seq_len_kv"});
  node.allow_number("dropout_probability", 0);
  node.allow_number("left_bound", -1);
  SdpaSettings settings{
      {node.port("q"), node.port("k"), node.port("v"), node.optional_port("attn_mask")}};
  settings.scale = node.number_or("attn_scale_value", 1);
  if (node.optional_port("scale") != absent_value) settings.scale = node.baked_value("scale");

  const Shape q = node.shape(settings.inputs[0]);
  const Shape k = node.shape(settings.inputs[1]);
  const Shape v = node.shape(settings.inputs[2]);
  if (q.size() != 4 || k.size() != 4) node.field().fail("q and k must have rank 4");
  if (v.size() == 4 && v[1] != k[1]) {
    node.field().fail<Declined>("k and v with other numbers of heads have no counterpart");
  }
  const bool ends_at_corner = node.is_on("causal_mask_bottom_right");
  if (node.is_on("causal_mask") || ends_at_corner) {
    settings.right_bound = 0;
    node.allow_number("right_bound", 0);
    node.allow_number("right_bound", -1);
  } else if (const Field* bound = node.find("right_bound")) {
    settings.right_bound = bound->integer();
    if (settings.right_bound < -1) bound->fail("a bound is -1 or more");
  }
  node.allow_word("diagonal_alignment", "top_left");
  const bool is_aligned = node.allow_word("diagonal_alignment", "bottom_right") || ends_at_corner;
  const bool matters = settings.right_bound >= 0 && q[2] != k[2];
  if (!matters) node.ignore({"diagonal_alignment"});
  settings.bottom_right = matters && is_aligned;
  return settings;
}

}  // namespace

void translate_matmul(HipdnnNode& node) {
  node.add({"MatMul", {node.port("a"), node.port("b")}}, {node.port("c")});
}

void translate_dequantize(HipdnnNode& node) {
  const int x = node.port("x");
  const int scale = node.port("scale");
  const int y = node.port("y");
  const DType dtype = node.dtype(x);
  const Shape sizes = block_sizes(node, node.shape(x), node.shape(scale));
  const bool is_negative = node.is_on("is_negative_scale");
  node.tensor(scale).fill.recipe = fills::Uniform{0.25, 1.75};
  if (is_sub_byte(dtype) || (is_integer(dtype) && size_of(dtype) == 1)) {
    node.tensor(x).fill.recipe = fills::RandomBits{};
  }
  const auto blocked = std::ranges::max_element(sizes);
  const bool is_one_axis = !sizes.empty() && std::ranges::count(sizes, 1) >= std::ssize(sizes) - 1;
  const bool is_quantized = is_integer(dtype) || is_narrow_float(dtype);
  const DType of_scale = node.dtype(scale);
  const bool is_exponent = of_scale == DType::float8_e8m0fnu;
  if (is_negative || !is_one_axis || !is_quantized || !is_floating(of_scale)) {
    Attributes attributes = {{"block_size", sizes}};
    if (is_negative) attributes["is_negative_scale"] = std::int64_t{1};
    return node.add({"hipdnn.BlockScaleDequantize", {x, scale}, attributes, 0}, {y});
  }
  // ONNX has no other scales of 8 bits.
  const int factor =
      is_narrow_float(of_scale) && !is_exponent ? node.cast(scale, DType::float32) : scale;
  const DType result =
      is_basic(node.dtype(y)) && is_floating(node.dtype(y)) ? node.dtype(y) : DType::float32;
  const Attributes attributes = {{"axis", std::int64_t{blocked - sizes.begin()}},
                                 {"block_size", *blocked},
                                 {"output_dtype", std::int64_t{info_of(result).onnx_number}}};
  node.add({"DequantizeLinear", {x, factor}, attributes, 0, is_exponent ? 24 : Node{}.opset}, {y});
}

void translate_sdpa(HipdnnNode& node) {
  const SdpaSettings settings = sdpa_settings(node);
  const int stats = node.optional_port("stats");
  if (stats != absent_value) node.ignore({"generate_stats"});
  if (stats != absent_value || settings.right_bound > 0 || settings.bottom_right) {
    return node.add({"hipdnn.Sdpa", settings.inputs, settings.attributes(), 3},
                    {node.port("o"), stats});
  }
  Attributes attributes = {{"scale", settings.scale}};
  if (settings.right_bound == 0) attributes["is_causal"] = std::int64_t{1};
  node.add({"Attention", settings.inputs, attributes, 3}, {node.port("o")});
}

void translate_sdpa_backward(HipdnnNode& node) {
  const SdpaSettings settings = sdpa_settings(node);
  Shape by_query = node.shape(settings.inputs[0]);
  by_query.back() = 1;
  const int o = node.port("o");
  const int stats = node.shaped(node.port("stats"), by_query);
  node.derive(settings.inputs, {o, stats}, [&](GraphBuilder& forward, const GraphValues& targets) {
    forward.add({"hipdnn.Sdpa", settings.inputs, settings.attributes(), 3}, targets);
  });
  GraphValues inputs = settings.inputs;
  inputs.insert(inputs.end(), {o, node.port("do"), stats});
  node.add({"hipdnn.SdpaBackward", inputs, settings.attributes(), 3},
           {node.port("dq"), node.port("dk"), node.port("dv")});
}

}  // namespace opgauge
