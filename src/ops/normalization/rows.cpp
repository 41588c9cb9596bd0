// LayerNormalization, and RMSNormalization, which is the same with a mean of zero and no bias.
#include <cmath>

#include "core/error.hpp"
#include "ops/broadcast.hpp"
#include "ops/normalization/normalization.hpp"
#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

bool is_centred(const Node& node) {
  return node.op == "ai.onnx.LayerNormalization";
}

std::size_t first_normalized_axis(const Node& node, const Shape& shape) {
  return resolve_axis(node.attribute<std::int64_t>("axis").value_or(-1), shape.size());
}

// The type of the mean and the inverse deviation.
DType stash_dtype(const Node& node) {
  const std::int64_t number = node.attribute<std::int64_t>("stash_type").value_or(1);
  if (number != 1 && number != 11) fail<Declined>("stash_type {} is not covered", number);
  return number == 1 ? DType::float32 : DType::float64;
}

struct Rows {
  NormalizationGeometry geometry;
  Tensor x;
  Shape statistics_shape;

  Rows(const Node& node, const Operands& inputs, Tensor values)
      : geometry(row_normalization_geometry(node, inputs)),
        x(std::move(values)),
        statistics_shape(statistics_shape_of(node, x.shape())) {}

  static Shape statistics_shape_of(const Node& node, Shape shape) {
    std::fill(shape.begin() + first_normalized_axis(node, shape), shape.end(), 1);
    return shape;
  }

  // For each row, the average of value_at(element, row).
  template <class Function>
  Tensor averages(const Function& value_at) const {
    const std::int64_t length = geometry.split.extent;
    Tensor result = Tensor::uninitialized(DType::float64, statistics_shape);
    parallel_ranges(result.size(), grain_for(length), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        double sum = 0;
        for (std::int64_t i = row * length; i < (row + 1) * length; ++i) sum += value_at(i, row);
        result.set(row, sum / static_cast<double>(length));
      }
    });
    return result;
  }

  template <class Function>
  Tensor per_row(const Function& value_at) const {
    return tabulate(DType::float64, statistics_shape, value_at);
  }
};

struct RowStatistics {
  Tensor mean;
  Tensor variance;
  Tensor inverse_deviation;
};

RowStatistics statistics_of(const Rows& rows, bool centred) {
  const Tensor mean = centred ? rows.averages([&](auto i, auto) { return rows.x.get(i); })
                              : Tensor(DType::float64, rows.statistics_shape);
  const Tensor variance = rows.averages([&](auto i, auto row) {
    const double distance = rows.x.get(i) - mean.get(row);
    return distance * distance;
  });
  return {mean, variance, rows.per_row([&](std::int64_t row) {
            return 1 / std::sqrt(variance.get(row) + rows.geometry.epsilon);
          })};
}

Broadcast bias_among(const Tensors& tensors, const Shape& shape) {
  return {tensors.size() > 2 ? tensors[2] : std::nullopt, shape};
}

std::vector<Layout> infer_rows(const Node& node, const Operands& inputs) {
  row_normalization_geometry(node, inputs);
  const Layout& x = layout_at(inputs, 0);
  const Layout statistics{stash_dtype(node), Rows::statistics_shape_of(node, x.shape)};
  if (!is_centred(node)) return {{layout_at(inputs, 1).dtype, x.shape}};
  return {x, statistics, statistics};
}

Tensors evaluate_rows(const Call& call) {
  const Rows rows(call.node, call.operands, call.inputs[0].value());
  const RowStatistics of_row = statistics_of(rows, is_centred(call.node));
  const Broadcast scale(call.inputs[1], rows.x.shape());
  const Broadcast bias = bias_among(call.inputs, rows.x.shape());
  const DType dtype = infer_rows(call.node, call.operands)[0].dtype;
  const Tensor y = tabulate(dtype, rows.x.shape(), [&](std::int64_t i) {
    const std::int64_t row = i / rows.geometry.split.extent;
    return (rows.x.get(i) - of_row.mean.get(row)) * of_row.inverse_deviation.get(row) * scale(i) +
           bias(i);
  });
  return {y, of_row.mean, of_row.inverse_deviation};
}

Tensors rows_budget(const Call& call, const Tensors& outputs) {
  const Rows rows(call.node, call.operands, call.inputs[0].value());
  const Tensor& x = rows.x;
  const bool centred = is_centred(call.node);
  const RowStatistics of_row = statistics_of(rows, centred);
  const Broadcast x_error(call.input_errors[0], x.shape());
  const Tensor inherited = rows.averages([&](auto i, auto) { return x_error(i) * x_error(i); });
  const SumError sum_error(call.on(x.dtype()), rows.geometry.split.extent);
  const auto root_mean_square = [&](std::int64_t row) {
    return std::hypot(of_row.mean.get(row), std::sqrt(of_row.variance.get(row)));
  };
  const Tensor mean_error = rows.per_row([&](std::int64_t row) {
    if (!centred) return 0.0;
    return sum_error(root_mean_square(row), of_row.mean.get(row)) + std::sqrt(inherited.get(row));
  });
  // What two passes or Welford's method give. E[x^2] - E[x]^2 fails it when the mean is far out.
  const Tensor inverse_error = rows.per_row([&](std::int64_t row) {
    const double variance = of_row.variance.get(row);
    const double terms = std::sqrt(variance) * root_mean_square(row);
    const double error = sum_error(terms, terms) + std::pow(mean_error.get(row), 2) +
                         2 * std::sqrt(variance * inherited.get(row)) +
                         attribute_roundoff * rows.geometry.epsilon;
    return of_row.inverse_deviation.get(row) * (error / 2 / (variance + rows.geometry.epsilon) +
                                                4 * working_roundoff(call.on(x.dtype())));
  });

  const Broadcast scale(call.inputs[1], x.shape());
  const Broadcast scale_error(call.input_errors[1], x.shape());
  const Broadcast bias_error = bias_among(call.input_errors, x.shape());
  // ONNX stores the normalized value before it scales it, and again before it adds the bias.
  const double stored = 2 * storage_roundoff(call.on(x.dtype()));
  const Tensor y_error = tabulate(DType::float64, x.shape(), [&](std::int64_t i) {
    const std::int64_t row = i / rows.geometry.split.extent;
    const double inverse = of_row.inverse_deviation.get(row);
    const double distance = std::abs(x.get(i) - of_row.mean.get(row));
    const double normalized_error = inverse * (mean_error.get(row) + x_error(i)) +
                                    distance * (inverse_error.get(row) + stored * inverse);
    return normalized_error * std::abs(scale(i)) + distance * inverse * scale_error(i) +
           bias_error(i);
  });
  Tensors budgets = {y_error, mean_error, inverse_error};
  budgets.resize(outputs.size());
  return budgets;
}

Definition rows_definition(OpSchema schema, double (*flops)(const Node&, const Operands&)) {
  schema.attributes = {{"axis"}, {"epsilon", AttributeType::real}, {"stash_type"}};
  return {.schema = std::move(schema),
          .infer = infer_rows,
          .evaluate = evaluate_rows,
          .budget = rows_budget,
          .flops = flops};
}

}  // namespace

NormalizationGeometry row_normalization_geometry(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0, 1, 2});
  const Shape& x = layout_at(inputs, 0).shape;
  for (const std::size_t slot : {1, 2}) {
    if (has_input(inputs, slot)) broadcast_strides(layout_at(inputs, slot), x);
  }
  return {split_at(x, first_normalized_axis(node, x), x.size()),
          non_negative_attribute(node, "epsilon", 1e-5)};
}

Definition layer_normalization_definition() {
  return rows_definition(
      {"ai.onnx.LayerNormalization",
       {{{"x", "X"}},
        {.names = {"scale", "Scale"}, .finite_only = true},
        {.names = {"b", "B"}, .optional = true, .finite_only = true}},
       {{{"y", "Y"}}, {{"mean", "Mean"}, true}, {{"invStdDev", "InvStdDev"}, true}}},
      flops_per_element<7>);
}

Definition rms_normalization_definition() {
  return rows_definition({"ai.onnx.RMSNormalization",
                          {{{"x", "X"}}, {.names = {"scale"}, .finite_only = true}},
                          {{{"y", "Y"}}}},
                         flops_per_element<4>);
}

}  // namespace opgauge
