// The gradient of a convolution's weights, and pooling with indices that count within a plane.
#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/conv/conv.hpp"
#include "ops/hipdnn/estimates.hpp"
#include "ops/pool/pool.hpp"
#include "ops/products.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// [positions, taps], as WindowTile::sources.
Shape all_window_sources(const Window& window) {
  const std::int64_t taps = element_count(window.kernel);
  return tabulate(DType::int64, {element_count(window.output), taps},
                  [&](std::int64_t i) { return source_of_tap(window, i / taps, i % taps); })
      .to_integers();
}

Shape required_list(const Node& node, std::string_view name) {
  const auto list = node.attribute<Shape>(name);
  if (!list) fail("attribute '{}' is missing", name);
  return *list;
}

Shape with_leading(Shape leading, const Shape& rest) {
  leading.insert(leading.end(), rest.begin(), rest.end());
  return leading;
}

// Of the Conv that takes x, and whose result has the gradient dy.
ConvGeometry forward_convolution(const Node& node, const Operands& inputs) {
  require_rank(inputs, 0, 3);
  require_rank(inputs, 1, 3);
  require_same_dtype(inputs, {0, 1});
  const Layout& x = layout_at(inputs, 0);
  const std::int64_t groups = std::max<std::int64_t>(integer_attribute(node, "group"), 1);
  const Shape w = with_leading({layout_at(inputs, 1).shape[1], x.shape[1] / groups},
                               required_list(node, "kernel_shape"));
  ConvGeometry conv = conv_geometry(node, {inputs[0], Operand{"w", {x.dtype, w}}, std::nullopt});
  require_shape(inputs, 1, conv.output_shape());
  return conv;
}

Shape weights_shape(const ConvGeometry& conv) {
  return with_leading({conv.groups * conv.group_outputs, conv.group_inputs}, conv.window.kernel);
}

Tensor weight_gradient(const ConvGeometry& conv, const Tensor& x, const Tensor& dy) {
  Tensor dw(DType::float64, weights_shape(conv));
  if (dw.size() == 0 || dy.size() == 0) return dw;
  const Shape sources = all_window_sources(conv.window);
  const std::int64_t taps = element_count(conv.window.kernel);
  const std::int64_t positions = element_count(conv.window.output);
  const std::int64_t plane_size = element_count(conv.window.input);
  const std::int64_t channels = conv.groups * conv.group_inputs;
  parallel_ranges(channels, grain_for(dy.size() / conv.groups * taps), [&](auto begin, auto end) {
    std::vector<double> patches(sources.size());
    std::vector<double> products(conv.group_outputs * taps);
    for (std::int64_t channel = begin; channel < end; ++channel) {
      const std::int64_t group = channel / conv.group_inputs;
      double* sums = dw.data<double>() + group * conv.group_outputs * conv.terms() +
                     channel % conv.group_inputs * taps;
      for (std::int64_t image = 0; image < conv.batch; ++image) {
        const double* plane = x.data<double>() + (image * channels + channel) * plane_size;
        std::ranges::transform(sources, patches.begin(),
                               [&](std::int64_t source) { return source < 0 ? 0 : plane[source]; });
        const std::int64_t first = (image * conv.groups + group) * conv.group_outputs * positions;
        multiply_matrices({dy.data<double>() + first, conv.group_outputs, positions, positions},
                          {patches.data(), positions, taps, taps}, products.data(), taps);
        for (std::int64_t i = 0; i < std::ssize(products); ++i) {
          sums[i / taps * conv.terms() + i % taps] += products[i];
        }
      }
    }
  });
  return dw;
}

Definition weight_gradient_definition() {
  return {
      .schema = {"hipdnn.ConvolutionWrw",
                 {finite_operand("x"), finite_operand("dy")},
                 {{{"dw"}}},
                 window_attributes({{"group", AttributeType::integer, std::int64_t{1}}})},
      .infer = [](const Node& node, const Operands& inputs) -> std::vector<Layout> {
        return {{layout_at(inputs, 0).dtype, weights_shape(forward_convolution(node, inputs))}};
      },
      .evaluate = [](const Call& call) -> Tensors {
        return {weight_gradient(forward_convolution(call.node, call.operands),
                                rounded_to(DType::float64, call.input(0)),
                                rounded_to(DType::float64, call.input(1)))};
      },
      .budget = [](const Call& call, const Tensors& outputs) -> Tensors {
        const ConvGeometry conv = forward_convolution(call.node, call.operands);
        return {product_budget(call, std::bind_front(weight_gradient, conv),
                               conv.batch * element_count(conv.window.output), outputs[0].value())};
      },
      .flops =
          [](const Node& node, const Operands& inputs) {
            const ConvGeometry conv = forward_convolution(node, inputs);
            return 2.0 * element_count(conv.output_shape()) * conv.terms();
          }};
}

// The first of equal values wins. The index is -1 where the padding does.
Tensors indexed_maxima(const Call& call) {
  const PoolGeometry pool = pool_geometry(call.node, call.operands);
  const bool pads_zeros = flag_attribute(call.node, "zero_padding", false);
  const Tensor& x = call.input(0);
  Tensor y = Tensor::uninitialized(x.dtype(), pool.output_shape());
  Tensor indices = Tensor::uninitialized(DType::int32, y.shape());
  const std::int64_t plane_size = element_count(pool.window.input);
  const std::int64_t positions = element_count(pool.window.output);
  for_each_tile(pool.window, pool.batch * pool.channels, 1, [&](const WindowTile& tile) {
    for (std::int64_t position = 0; position < tile.count; ++position) {
      std::optional<double> best;
      std::int64_t where = -1;
      for (const std::int64_t source : tile.sources_of(position)) {
        if (source < 0 && !pads_zeros) continue;
        const double value = source < 0 ? 0 : x.get(tile.plane * plane_size + source);
        if (best && !(value > *best)) continue;
        best = value;
        where = std::max<std::int64_t>(source, -1);
      }
      const std::int64_t output = tile.plane * positions + tile.first + position;
      y.set(output, best.value_or(lowest_of(x.dtype())));
      indices.set_integer(output, where);
    }
  });
  return {y, indices};
}

std::vector<Layout> infer_indexed_maxima(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0});
  flag_attribute(node, "zero_padding", false);
  const Shape shape = pool_geometry(node, inputs).output_shape();
  return {{layout_at(inputs, 0).dtype, shape}, {DType::int32, shape}};
}

// Of the pool whose result has the gradient dy.
PoolGeometry forward_pool(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0});
  require_integers(inputs, {1});
  const Layout x{layout_at(inputs, 0).dtype, required_list(node, "input_shape")};
  element_count(x.shape);
  PoolGeometry pool = pool_geometry(node, {Operand{"x", x}});
  for (const std::size_t slot : {0, 1}) require_shape(inputs, slot, pool.output_shape());
  return pool;
}

// With an index, each gradient goes to that element of its window. Without, all share it.
std::vector<Estimates> pool_gradient(const Call& call, bool) {
  const PoolGeometry pool = forward_pool(call.node, call.operands);
  Estimates dx(required_list(call.node, "input_shape"));
  const Arithmetic arithmetic = call.on(call.input(0).dtype());
  const Shape sources = all_window_sources(pool.window);
  const std::int64_t taps = element_count(pool.window.kernel);
  const std::int64_t positions = element_count(pool.window.output);
  const std::int64_t plane_size = element_count(pool.window.input);
  const auto spread_plane = [&](std::int64_t plane) {
    std::vector<Summation> sums(plane_size);
    for (std::int64_t position = 0; position < positions; ++position) {
      const auto window = std::span(sources).subspan(position * taps, taps);
      const std::int64_t output = plane * positions + position;
      Estimate share = estimate_at(call, 0, output);
      if (!call.has(1)) {
        const auto inside = std::ranges::count_if(window, [](auto source) { return source >= 0; });
        const auto divisor = static_cast<double>(pool.counts_padding ? taps : inside);
        share = (share * Estimate{1 / divisor}).stored(arithmetic);
      }
      for (const std::int64_t source : window) {
        if (source < 0 || (call.has(1) && call.input(1).get_integer(output) != source)) continue;
        sums[source].add(share.value, share.error);
      }
    }
    for (std::int64_t i = 0; i < plane_size; ++i) {
      dx.set(plane * plane_size + i, {sums[i].sum(), sums[i].allowed_error(arithmetic)});
    }
  };
  parallel_ranges(pool.batch * pool.channels, grain_for(std::ssize(sources)),
                  [&](std::int64_t begin, std::int64_t end) {
                    for (std::int64_t plane = begin; plane < end; ++plane) spread_plane(plane);
                  });
  return {dx};
}

double window_flops(const PoolGeometry& pool) {
  return 1.0 * element_count(pool.output_shape()) * element_count(pool.window.kernel);
}

}  // namespace

Definitions hipdnn_window_ops() {
  const Definition maxima{.schema = {"hipdnn.ResampleFwd",
                                     {finite_operand("x")},
                                     {{{"y"}}, {{"index"}, true}},
                                     window_attributes({{"zero_padding"}})},
                          .infer = infer_indexed_maxima,
                          .evaluate = indexed_maxima,
                          .match = Match::value,
                          .flops = [](const Node& node, const Operands& inputs) {
                            return window_flops(pool_geometry(node, inputs));
                          }};
  const Definition backward{
      .schema = {"hipdnn.ResampleBwd",
                 {finite_operand("dy"), optional_operand(with_role("index", Role::mask))},
                 {{{"dx"}}},
                 window_attributes(
                     {{"count_include_pad"}, {"input_shape", AttributeType::integers}})},
      .infer = [](const Node& node, const Operands& inputs) -> std::vector<Layout> {
        forward_pool(node, inputs);
        return {{layout_at(inputs, 0).dtype, required_list(node, "input_shape")}};
      },
      .flops =
          [](const Node& node, const Operands& inputs) {
            return has_input(inputs, 1) ? flops_per_element<1>(node, inputs)
                                        : window_flops(forward_pool(node, inputs));
          }};
  return {weight_gradient_definition(), maxima, estimated(backward, pool_gradient)};
}

}  // namespace opgauge
