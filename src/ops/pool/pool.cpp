#include "ops/pool/pool.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/broadcast.hpp"
#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

using Sources = std::span<const std::int64_t>;

// Calls body(output index, index of the input plane's first element, the window's sources).
template <class Body>
void for_each_window(const PoolGeometry& pool, const Body& body) {
  const std::int64_t input_plane = element_count(pool.window.input);
  const std::int64_t output_plane = element_count(pool.window.output);
  for_each_tile(pool.window, pool.batch * pool.channels, 1, [&](const WindowTile& tile) {
    for (std::int64_t position = 0; position < tile.count; ++position) {
      body(tile.plane * output_plane + tile.first + position, tile.plane * input_plane,
           tile.sources_of(position));
    }
  });
}

std::int64_t column_major_index(std::int64_t index, const Shape& shape) {
  std::int64_t result = 0;
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    result = result * shape[axis] + index % shape[axis];
  }
  return result;
}

Tensors pool_maxima(const PoolGeometry& pool, const Tensor& x) {
  Tensor y = Tensor::uninitialized(x.dtype(), pool.output_shape());
  Tensor indices = Tensor::uninitialized(DType::int64, y.shape());
  for_each_window(pool, [&](std::int64_t output, std::int64_t plane, Sources sources) {
    double best = -HUGE_VAL;
    std::int64_t where = -1;
    for (const std::int64_t source : sources) {
      if (source < 0 || std::isnan(best)) continue;
      if (const double value = x.get(plane + source); where < 0 || !(value <= best)) {
        best = value;
        where = source;
      }
    }
    if (where >= 0 && pool.column_major_indices) {
      where = column_major_index(where, pool.window.input);
    }
    y.set(output, best);
    indices.set_integer(output, where < 0 ? -1 : plane + where);
  });
  return {y, indices};
}

template <class Function>
Tensor pool_averages(const PoolGeometry& pool, const Function& value_at) {
  Tensor y = Tensor::uninitialized(DType::float64, pool.output_shape());
  for_each_window(pool, [&](std::int64_t output, std::int64_t plane, Sources sources) {
    double sum = 0;
    double count = 0;
    for (const std::int64_t source : sources) {
      if (source >= 0) sum += value_at(plane + source);
      if (source >= 0 || (source == WindowTile::in_padding && pool.counts_padding)) ++count;
    }
    y.set(output, count > 0 ? sum / count : 0);
  });
  return y;
}

Tensors average_pool_budget(const Call& call, const Tensors& outputs) {
  const PoolGeometry pool = pool_geometry(call.node, call.operands);
  const Tensor& x = call.inputs[0].value();
  const Tensor& y = outputs[0].value();
  const auto& errors = call.input_errors[0];
  const SumError sum_error(call.on(x.dtype()), element_count(pool.window.kernel));
  const Tensor of_terms = pool_averages(pool, [&](std::int64_t i) {
    return sum_error(std::abs(x.get(i)), 0) + (errors ? errors->get(i) : 0);
  });
  return {tabulate(DType::float64, y.shape(),
                   [&](std::int64_t i) { return of_terms.get(i) + sum_error(0, y.get(i)); })};
}

double pool_power(const Node& node) {
  const double power = real_attribute(node, "p");
  if (!(power > 0)) fail("'p' must be above 0, not {}", power);
  return power;
}

// The p-norm of each window.
Tensor pool_norms(const Call& call, const Tensor& values) {
  const PoolGeometry pool = pool_geometry(call.node, call.operands);
  const double power = pool_power(call.node);
  Tensor y = Tensor::uninitialized(DType::float64, pool.output_shape());
  for_each_window(pool, [&](std::int64_t output, std::int64_t plane, Sources sources) {
    double sum = 0;
    for (const std::int64_t source : sources) {
      if (source >= 0) sum += std::pow(std::abs(values.get(plane + source)), power);
    }
    y.set(output, std::pow(sum, 1 / power));
  });
  return y;
}

Tensors lp_pool_budget(const Call& call, const Tensors& outputs) {
  const Tensor& y = outputs[0].value();
  const Arithmetic arithmetic = call.on(y.dtype());
  const double power = pool_power(call.node);
  const std::int64_t taps = element_count(pool_geometry(call.node, call.operands).window.kernel);
  const double relative =
      (SumError(arithmetic, taps)(1, 1) + 2 * storage_roundoff(arithmetic)) / power +
      64 * working_roundoff(arithmetic);
  const double flushed = std::pow(static_cast<double>(taps) * underflow_of(arithmetic), 1 / power);
  const Broadcast inherited(
      call.input_errors[0] ? std::optional(pool_norms(call, *call.input_errors[0])) : std::nullopt,
      y.shape());
  return {tabulate(DType::float64, y.shape(), [&](std::int64_t i) {
    const double size = y.get(i);
    const double with_flushed =
        std::pow(std::pow(size, power) + std::pow(flushed, power), 1 / power);
    return relative * size + 2 * std::fmax(with_flushed - size, 0) + inherited(i);
  })};
}

std::vector<Layout> infer_max_pool(const Node& node, const Operands& inputs) {
  const DType dtype = layout_at(inputs, 0).dtype;
  if (dtype != DType::int8 && dtype != DType::uint8 && !is_floating(dtype)) {
    fail("the input must be floating-point, int8 or uint8, not {}", name_of(dtype));
  }
  const Shape shape = pool_geometry(node, inputs).output_shape();
  return {{dtype, shape}, {DType::int64, shape}};
}

std::vector<Layout> infer_average_pool(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0});
  return {{layout_at(inputs, 0).dtype, pool_geometry(node, inputs).output_shape()}};
}

double pool_flops(const Node& node, const Operands& inputs) {
  const PoolGeometry pool = pool_geometry(node, inputs);
  return 1.0 * element_count(pool.output_shape()) * element_count(pool.window.kernel);
}

}  // namespace

Shape PoolGeometry::output_shape() const {
  Shape shape = {batch, channels};
  shape.insert(shape.end(), window.output.begin(), window.output.end());
  return shape;
}

PoolGeometry pool_geometry(const Node& node, const Operands& inputs) {
  const auto kernel = node.attribute<Shape>("kernel_shape");
  if (!kernel) fail("attribute 'kernel_shape' is missing");
  const Shape& x = layout_at(inputs, 0).shape;
  Window window = resolve_window(node, x, *kernel);
  return {x[0], x[1], std::move(window), flag_attribute(node, "count_include_pad", false),
          flag_attribute(node, "storage_order", false)};
}

std::optional<Tensors> follow_pool(const PoolGeometry& pool, bool takes_maxima, const Tensor& x,
                                   const Tensors& want, const Tensors& got) {
  Tensors followed;
  for (const auto& output : want) {
    if (output && output->shape() != pool.output_shape()) return std::nullopt;
    followed.push_back(output ? output->clone() : output);
  }
  const bool has_indices = want.size() > 1 && want[1];
  const double lowest = x.dtype() == DType::int8 ? -128 : -largest_of(x.dtype());
  const auto may_stand_for_nothing = [&](double value) {
    return value == 0 || std::isnan(value) || (takes_maxima && value <= lowest);
  };
  const auto is_counted = [&](std::int64_t source) {
    return source >= 0 || (source == WindowTile::in_padding && pool.counts_padding);
  };
  std::atomic<bool> is_open = false;
  for_each_window(pool, [&](std::int64_t output, std::int64_t plane, Sources sources) {
    const std::int64_t named = has_indices ? got[1].value().get_integer(output) : 0;
    if (std::ranges::none_of(sources, is_counted)) {
      is_open = true;
      if (has_indices) followed[1].value().set_integer(output, named);
      if (want[0] && may_stand_for_nothing(got[0].value().get(output))) {
        followed[0].value().set(output, got[0].value().get(output));
      }
    }
    for (const std::int64_t source : sources) {
      if (!has_indices || source < 0 || !std::isnan(x.get(plane + source))) continue;
      is_open = true;
      const std::int64_t where =
          pool.column_major_indices ? column_major_index(source, pool.window.input) : source;
      if (named == plane + where) followed[1].value().set_integer(output, named);
    }
  });
  return is_open ? std::optional(followed) : std::nullopt;
}

Definition max_pool_definition() {
  return {.schema = {"ai.onnx.MaxPool",
                     {{{"x", "X"}}},
                     {{{"y", "Y"}}, {{"indices", "Indices"}, true, Role::index}},
                     window_attributes({{"ceil_mode"}, {"storage_order"}})},
          .infer = infer_max_pool,
          .evaluate =
              [](const Call& call) {
                return pool_maxima(pool_geometry(call.node, call.operands), call.inputs[0].value());
              },
          .match = Match::value,
          .budget =
              [](const Call& call, const Tensors&) {
                return pool_maxima(pool_geometry(call.node, call.operands),
                                   call.input_errors[0].value());
              },
          .flops = pool_flops};
}

Definition lp_pool_definition() {
  return {.schema = onnx_op("LpPool", {finite_operand("X")}),
          .infer =
              [](const Node& node, const Operands& inputs) {
                pool_power(node);
                return infer_average_pool(node, inputs);
              },
          .evaluate = [](const Call& call) { return Tensors{pool_norms(call, call.input(0))}; },
          .budget = lp_pool_budget,
          .flops = pool_flops};
}

Definition average_pool_definition() {
  return {.schema = {"ai.onnx.AveragePool",
                     {{{"x", "X"}}},
                     {{{"y", "Y"}}},
                     window_attributes({{"ceil_mode"}, {"count_include_pad"}})},
          .infer = infer_average_pool,
          .evaluate = [](const Call& call) -> Tensors {
            const Tensor& x = call.inputs[0].value();
            return {pool_averages(pool_geometry(call.node, call.operands),
                                  [&](std::int64_t i) { return x.get(i); })};
          },
          .budget = average_pool_budget,
          .flops = pool_flops};
}

}  // namespace opgauge
