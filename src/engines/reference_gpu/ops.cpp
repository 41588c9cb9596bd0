#include "engines/reference_gpu/ops.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/attention/attention.hpp"
#include "ops/conv/conv.hpp"
#include "ops/matmul/matmul.hpp"
#include "ops/normalization/normalization.hpp"
#include "ops/pool/pool.hpp"

namespace opgauge::gpu {
namespace {

// Each kernel's file is included twice: as C++ for its arguments, and as text for the device.
using namespace dialect;
// clang-format off
#include "engines/reference_gpu/window.cl"
#include "engines/reference_gpu/attention.cl"
#include "engines/reference_gpu/batch_normalization.cl"
#include "engines/reference_gpu/conv.cl"
#include "engines/reference_gpu/elementwise.cl"
#include "engines/reference_gpu/matmul.cl"
#include "engines/reference_gpu/pool.cl"

constexpr KernelSource attention_source{
#include "attention.cl.inc"
    , sizeof(AttentionArguments)};
constexpr KernelSource batch_normalization_source{
#include "batch_normalization.cl.inc"
    , sizeof(BatchNormalizationArguments)};
constexpr KernelSource conv_source{
#include "window.cl.inc"
#include "conv.cl.inc"
    , sizeof(ConvArguments)};
constexpr KernelSource elementwise_source{
#include "elementwise.cl.inc"
    , sizeof(ElementwiseArguments)};
constexpr KernelSource matmul_source{
#include "matmul.cl.inc"
    , sizeof(MatMulArguments)};
constexpr KernelSource pool_source{
#include "window.cl.inc"  // NOLINT(readability-duplicate-include): as text, again
#include "pool.cl.inc"
    , sizeof(PoolArguments)};
// clang-format on

// The largest, with its count and eight buffers, against the least that OpenCL allows.
static_assert(sizeof(AttentionArguments) + 9 * sizeof(i64) <= 1024);

std::int64_t size_at(const Place& place) {
  return element_count(place.layout.shape);
}

void add_elementwise(Plan& plan, int operation, const Place& a, const Place& b, const Place& y) {
  plan.add(elementwise_source, size_at(y),
           {a.broadcast_to(y.layout.shape), b.broadcast_to(y.layout.shape), y},
           ElementwiseArguments{.operation = operation});
}

template <int Operation>
void plan_elementwise(Plan& plan, const Node& node, const Operands&) {
  if (node.opset < 7 && node.attributes.contains("axis")) {
    fail<Declined>("it does not broadcast along an axis, as opsets before 7 do");
  }
  if (!node.requests(0)) return;
  add_elementwise(plan, Operation, plan.input(node, 0), plan.input(node, 1), plan.output(node, 0));
}

void plan_batch_normalization(Plan& plan, const Node& node, const Operands& inputs) {
  if (!node.requests(0)) return;
  const auto [split, epsilon] = batch_normalization_geometry(node, inputs);
  const auto in = [&](std::size_t slot) { return plan.input(node, slot); };
  plan.add(batch_normalization_source, size_at(in(0)),
           {in(0), in(1), in(2), in(3), in(4), plan.output(node, 0)},
           BatchNormalizationArguments{
               .channels = split.extent, .plane = split.inner, .epsilon = epsilon});
}

// Puts back the axis of extent 1 that a vector leaves out, `from_end` axes before the end.
Place with_unit_axis(Place place, std::ptrdiff_t from_end) {
  place.layout.shape.insert(place.layout.shape.end() - from_end, 1);
  place.layout.strides.insert(place.layout.strides.end() - from_end, 0);
  return place;
}

void plan_matmul(Plan& plan, const Node& node, const Operands& inputs) {
  if (!node.requests(0)) return;
  const MatMulGeometry sizes = matmul_geometry(inputs);
  Place a = plan.input(node, 0);
  Place b = plan.input(node, 1);
  Place y = plan.output(node, 0);
  if (b.layout.shape.size() == 1) {
    b = with_unit_axis(b, 0);
    y = with_unit_axis(y, 0);
  }
  if (a.layout.shape.size() == 1) y = with_unit_axis(y, 1);
  const auto batched = [&](std::int64_t rows, std::int64_t columns) {
    Shape shape = sizes.batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  plan.add(matmul_source, size_at(y),
           {a.broadcast_to(batched(sizes.rows, sizes.terms)),
            b.broadcast_to(batched(sizes.terms, sizes.columns)), y},
           MatMulArguments{});
}

SlidingWindow sliding_window(const Window& window) {
  if (window.kernel.size() > MAX_SPATIAL_RANK) {
    fail<Declined>("more than {} spatial axes", static_cast<int>(MAX_SPATIAL_RANK));
  }
  SlidingWindow sliding{element_count(window.kernel), element_count(window.output)};
  std::ranges::copy(window.kernel, sliding.extents);
  std::ranges::copy(window.strides, sliding.steps);
  std::ranges::copy(window.dilations, sliding.dilations);
  std::ranges::copy(window.pads_before, sliding.pads_before);
  std::ranges::copy(window.pads_after, sliding.pads_after);
  return sliding;
}

void plan_conv(Plan& plan, const Node& node, const Operands& inputs) {
  if (!node.requests(0)) return;
  const ConvGeometry conv = conv_geometry(node, inputs);
  const Place y = plan.output(node, 0);
  plan.add(
      conv_source, size_at(y), {plan.input(node, 0), plan.input(node, 1), plan.input(node, 2), y},
      ConvArguments{.window = sliding_window(conv.window), .group_outputs = conv.group_outputs});
}

template <bool Averages>
void plan_pool(Plan& plan, const Node& node, const Operands& inputs) {
  const PoolGeometry pool = pool_geometry(node, inputs);
  const Place x = plan.input(node, 0);
  const Place y = plan.needed_output(node, 0, x.layout.dtype, pool.output_shape());
  plan.add(pool_source, size_at(y), {x, y, plan.output(node, 1)},
           PoolArguments{.window = sliding_window(pool.window),
                         .averages = Averages,
                         .counts_padding = pool.counts_padding,
                         .column_major_indices = pool.column_major_indices,
                         .input_plane = element_count(pool.window.input)});
}

// [batch, sequence, heads * size] as [batch, heads, sequence, size]; that form stays as it is.
Place by_heads(const Place& place, std::int64_t heads, std::int64_t size) {
  const auto& [dtype, shape, strides] = place.layout;
  if (shape.size() == 4) return place;
  return place.seen_as({shape[0], heads, shape[1], size},
                       {strides[0], size * strides[2], strides[1], strides[2]});
}

// The past keys or values, then the new ones: these are also the op's second and third outputs.
Place join_steps(Plan& plan, const Node& node, const AttentionGeometry& sizes, std::size_t slot,
                 std::int64_t size) {
  const Place past = plan.input(node, slot + 3);
  Place fresh = by_heads(plan.input(node, slot), sizes.key_heads, size);
  if (!past.is_present() && !node.requests(slot)) return fresh;

  Place joined = plan.needed_output(node, slot, fresh.layout.dtype,
                                    {sizes.batch, sizes.key_heads, sizes.keys, size});
  const Shape& strides = joined.layout.strides;
  if (past.is_present()) {
    add_elementwise(plan, COPY, past, {}, joined.seen_as(past.layout.shape, strides));
  }
  Place tail = joined.seen_as(fresh.layout.shape, strides);
  tail.offset += sizes.past * strides[2] * static_cast<std::int64_t>(size_of(tail.layout.dtype));
  add_elementwise(plan, COPY, fresh, {}, tail);
  return joined;
}

void plan_attention(Plan& plan, const Node& node, const Operands& inputs) {
  const AttentionGeometry sizes = attention_geometry(node, inputs);
  if (sizes.left_window >= 0 || sizes.right_window >= 0 || (sizes.causal && has_input(inputs, 6))) {
    fail<Declined>("it has no windows, and no causal mask beside nonpad_kv_seqlen");
  }
  const auto per_query = [&](std::int64_t size) {
    return Shape{sizes.batch, sizes.query_heads, sizes.queries, size};
  };
  const Place q = by_heads(plan.input(node, 0), sizes.query_heads, sizes.head_size);
  const Place k = join_steps(plan, node, sizes, 1, sizes.head_size);
  const Place v = join_steps(plan, node, sizes, 2, sizes.value_size);
  const Place y = plan.needed_output(node, 0, q.layout.dtype, per_query(sizes.value_size));
  plan.add(attention_source, element_count(per_query(1)),
           {q, k, v, plan.input(node, 3).broadcast_to(per_query(sizes.mask_keys)),
            plan.input(node, 6), by_heads(y, sizes.query_heads, sizes.value_size),
            plan.output(node, 3), plan.scratch(DType::float64, per_query(sizes.value_size))},
           AttentionArguments{.scale = sizes.scale,
                              .softcap = sizes.softcap,
                              .causal = sizes.causal,
                              .past = sizes.past,
                              .scores_step = sizes.scores_step});
}

}  // namespace

Planner find_planner(const std::string& op) {
  static constexpr std::pair<std::string_view, Planner> planners[] = {
      {"ai.onnx.Abs", plan_elementwise<ABS>},
      {"ai.onnx.Relu", plan_elementwise<RELU>},
      {"ai.onnx.Add", plan_elementwise<ADD>},
      {"ai.onnx.Mul", plan_elementwise<MUL>},
      {"ai.onnx.BatchNormalization", plan_batch_normalization},
      {"ai.onnx.MatMul", plan_matmul},
      {"ai.onnx.Conv", plan_conv},
      {"ai.onnx.MaxPool", plan_pool<false>},
      {"ai.onnx.AveragePool", plan_pool<true>},
      {"ai.onnx.Attention", plan_attention}};
  for (const auto& [name, planner] : planners) {
    if (name == op) return planner;
  }
  return nullptr;
}

bool has_kernels(const Problem& problem) {
  return std::ranges::all_of(problem.nodes, find_planner, &Node::op);
}

std::vector<KernelSource> kernel_sources() {
  return {attention_source, batch_normalization_source,
          conv_source,      elementwise_source,
          matmul_source,    pool_source};
}

}  // namespace opgauge::gpu
