#include "ops/attention/attention.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/broadcast.hpp"

namespace opgauge {
namespace {

// The shape of q, k or v as [batch, heads, sequence, size].
Shape shape_by_heads(const Node& node, const Operands& inputs, std::size_t slot) {
  const Shape& shape = layout_at(inputs, slot).shape;
  const std::string_view attribute = slot == 0 ? "q_num_heads" : "kv_num_heads";
  const auto heads = node.attribute<std::int64_t>(attribute);
  if (shape.size() != layout_at(inputs, 0).shape.size() || shape.size() < 3 || shape.size() > 4) {
    fail("q, k and v must all have rank 3 or all rank 4, but one is {}", format_shape(shape));
  }
  if (shape.size() == 4 && heads.value_or(shape[1]) == shape[1]) return shape;
  if (!heads) fail("inputs of rank 3 need the attribute '{}'", attribute);
  if (shape.size() == 4 || *heads < 1 || shape[2] % *heads != 0) {
    fail("'{}' is {}, which does not fit shape {}", attribute, *heads, format_shape(shape));
  }
  return {shape[0], *heads, shape[1], shape[2] / *heads};
}

std::int64_t past_length(const Operands& inputs, const Shape& k, const Shape& v) {
  if (has_input(inputs, 4) != has_input(inputs, 5)) fail("past_key and past_value go together");
  if (!has_input(inputs, 4)) return 0;
  const Shape& keys = layout_at(inputs, 4).shape;
  const Shape& values = layout_at(inputs, 5).shape;
  const std::int64_t past = keys.size() == 4 ? keys[2] : 0;
  if (keys != Shape{k[0], k[1], past, k[3]} || values != Shape{v[0], v[1], past, v[3]}) {
    fail("past_key {} and past_value {} must be [{}, {}, past, {} and {}]", format_shape(keys),
         format_shape(values), k[0], k[1], k[3], v[3]);
  }
  return past;
}

void check_masks(const Node& node, const Operands& inputs, AttentionGeometry& sizes) {
  sizes.mask_keys = sizes.keys;
  if (has_input(inputs, 3)) {
    const Layout& mask = layout_at(inputs, 3);
    // From opset 24 a short mask is padded. Before, it must broadcast.
    if (!mask.shape.empty() && node.opset >= 24) {
      sizes.mask_keys = std::min(sizes.keys, mask.shape.back());
    }
    broadcast_strides(mask, {sizes.batch, sizes.query_heads, sizes.queries, sizes.mask_keys});
  }
  if (!has_input(inputs, 6)) return;
  if (layout_at(inputs, 6).shape != Shape{sizes.batch}) {
    fail("nonpad_kv_seqlen needs shape [{}]", sizes.batch);
  }
  const auto& lengths = inputs[6].value().constant;
  for (const std::int64_t length : lengths ? lengths->to_integers() : Shape{}) {
    if (length < 0 || length > sizes.keys) {
      fail("nonpad_kv_seqlen holds {}, and there are {} keys", length, sizes.keys);
    }
  }
  if (has_input(inputs, 4)) fail("nonpad_kv_seqlen does not go with past_key");
}

std::int64_t window_size(const Node& node, std::string_view name) {
  const std::int64_t size = node.attribute<std::int64_t>(name).value_or(-1);
  if (size < -1) fail("'{}' must be -1 or more, not {}", name, size);
  return std::min<std::int64_t>(size, 1LL << 60);
}

std::vector<Layout> infer_attention(const Node& node, const Operands& inputs) {
  const AttentionGeometry sizes = attention_geometry(node, inputs);
  const DType dtype = layout_at(inputs, 0).dtype;
  const Shape y = sizes.packed_heads
                      ? Shape{sizes.batch, sizes.queries,
                              element_count(Shape{sizes.query_heads, sizes.value_size})}
                      : Shape{sizes.batch, sizes.query_heads, sizes.queries, sizes.value_size};
  return {
      {dtype, y},
      {dtype, {sizes.batch, sizes.key_heads, sizes.keys, sizes.head_size}},
      {layout_at(inputs, 2).dtype, {sizes.batch, sizes.key_heads, sizes.keys, sizes.value_size}},
      {dtype, {sizes.batch, sizes.query_heads, sizes.queries, sizes.keys}}};
}

// The two products, for the pairs inside the windows.
double attention_flops(const Node& node, const Operands& inputs) {
  const AttentionGeometry sizes = attention_geometry(node, inputs);
  const std::int64_t offset = has_input(inputs, 6) ? sizes.keys - sizes.queries : sizes.past;
  double pairs = 0;
  for (std::int64_t query = 0; query < sizes.queries && sizes.batch > 0; ++query) {
    const auto [first, end] = sizes.window_at(offset + query);
    pairs += static_cast<double>(end - first);
  }
  return 2 * pairs * sizes.batch * sizes.query_heads * (sizes.head_size + sizes.value_size);
}

}  // namespace

std::pair<std::int64_t, std::int64_t> AttentionGeometry::window_at(std::int64_t position) const {
  const std::int64_t ahead = causal ? 0 : right_window;
  const std::int64_t end =
      ahead < 0 ? keys : std::clamp<std::int64_t>(position + ahead + 1, 0, keys);
  return {left_window < 0 ? 0 : std::clamp<std::int64_t>(position - left_window, 0, end), end};
}

AttentionGeometry attention_geometry(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0, 2});
  require_same_dtype(inputs, {0, 1, 4});
  require_same_dtype(inputs, {2, 5});
  const Shape q = shape_by_heads(node, inputs, 0);
  const Shape k = shape_by_heads(node, inputs, 1);
  const Shape v = shape_by_heads(node, inputs, 2);
  if (k[0] != q[0] || k[3] != q[3] || k[1] < 1 || q[1] % k[1] != 0 ||
      v != Shape{k[0], k[1], k[2], v[3]}) {
    fail("as [batch, heads, sequence, size], q {}, k {} and v {} do not fit together",
         format_shape(q), format_shape(k), format_shape(v));
  }
  const std::int64_t past = past_length(inputs, k, v);
  AttentionGeometry sizes{
      .packed_heads = layout_at(inputs, 0).shape.size() == 3,
      .batch = q[0],
      .query_heads = q[1],
      .key_heads = k[1],
      .queries = q[2],
      .past = past,
      .keys = past + k[2],
      .head_size = q[3],
      .value_size = v[3],
      .scale = non_negative_attribute(node, "scale", 1 / std::sqrt(std::max<double>(q[3], 1))),
      .softcap = non_negative_attribute(node, "softcap", 0),
      .causal = flag_attribute(node, "is_causal", false),
      .left_window = window_size(node, "left_window_size"),
      .right_window = window_size(node, "right_window_size"),
      .scores_step = node.attribute<std::int64_t>("qk_matmul_output_mode").value_or(0)};
  if (sizes.scores_step < 0 || sizes.scores_step > 3) {
    fail("'qk_matmul_output_mode' must be from 0 to 3, not {}", sizes.scores_step);
  }
  check_masks(node, inputs, sizes);
  return sizes;
}

Definition attention_definition() {
  return {.schema = {"ai.onnx.Attention",
                     {{.names = {"q", "Q"}, .finite_only = true},
                      {.names = {"k", "K"}, .finite_only = true},
                      {.names = {"v", "V"}, .finite_only = true},
                      {{"attn_mask"}, true, Role::mask},
                      {.names = {"past_key"}, .optional = true, .finite_only = true},
                      {.names = {"past_value"}, .optional = true, .finite_only = true},
                      {{"nonpad_kv_seqlen"}, true, Role::shape}},
                     {{{"y", "Y"}},
                      {{"present_key"}, true},
                      {{"present_value"}, true},
                      {{"qk_matmul_output"}, true}},
                     {{"is_causal"},
                      {"kv_num_heads"},
                      {"left_window_size"},
                      {"q_num_heads"},
                      {"qk_matmul_output_mode"},
                      {"right_window_size"},
                      {"scale", AttributeType::real},
                      {"softcap", AttributeType::real},
                      {"softmax_precision"}}},
          .infer = infer_attention,
          .evaluate = evaluate_attention,
          .budget = attention_budget,
          .flops = attention_flops};
}

}  // namespace opgauge
