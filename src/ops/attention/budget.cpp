#include <algorithm>
#include <cmath>

#include "ops/attention/scores.hpp"
#include "ops/broadcast.hpp"
#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// ONNX lets scaled inputs, scores and weights be stored in the inputs' type, or in a coarser one
// that softmax_precision names.
DType stored_dtype(const Call& call) {
  const DType dtype = call.inputs[0].value().dtype();
  const std::int64_t number = call.node.attribute<std::int64_t>("softmax_precision").value_or(0);
  const DType named = number == 1    ? DType::float32
                      : number == 10 ? DType::float16
                      : number == 16 ? DType::bfloat16
                                     : dtype;
  return epsilon_of(named) > epsilon_of(dtype) ? named : dtype;
}

// The length of a row of q or k, and its relative error.
struct RowSize {
  double length;
  double error;
};

std::vector<RowSize> row_sizes(const Tensor& values, const Tensor& errors, double roundoff) {
  const std::int64_t size = values.shape().back();
  std::vector<RowSize> rows(element_count(std::span(values.shape()).first(3)));
  for (std::int64_t row = 0; row < std::ssize(rows); ++row) {
    double squares = 0;
    double error_squares = 0;
    for (std::int64_t i = row * size; i < (row + 1) * size; ++i) {
      squares += values.data<double>()[i] * values.data<double>()[i];
      error_squares += errors.data<double>()[i] * errors.data<double>()[i];
    }
    rows[row] = {std::sqrt(squares),
                 roundoff + (squares > 0 ? std::sqrt(error_squares / squares) : 0)};
  }
  return rows;
}

// How far an engine's scores and weights may be off.
class WeightErrors {
 public:
  WeightErrors(const Call& call, const AttentionGeometry& sizes, const Heads& heads,
               const Heads& errors)
      : sizes_(sizes),
        stored_(storage_roundoff(call.on(stored_dtype(call)))),
        underflow_(underflow_of(call.on(stored_dtype(call)))),
        spread_(1 / std::sqrt(std::max<double>(sizes.head_size, 1))),
        dot_error_(call.on(call.inputs[0].value().dtype()), sizes.head_size),
        sum_error_(SumError(call.on(call.inputs[0].value().dtype()), sizes.keys)(1, 1)),
        queries_(row_sizes(heads.q, errors.q, stored_)),
        keys_(row_sizes(heads.k, errors.k, stored_)),
        mask_(call.input_errors[3],
              {sizes.batch, sizes.query_heads, sizes.queries, sizes.mask_keys}) {}

  double of_score(const QueryBlock& block, std::int64_t row, std::int64_t key, int step) const {
    const RowSize q = queries_[block.first_query + row];
    const RowSize k = keys_[block.first_key + key];
    const std::int64_t i = row * sizes_.keys + key;
    const double magnitudes = sizes_.scale * q.length * k.length;  // by Cauchy and Schwarz
    const double score = std::abs(block.steps[0][i]);
    // ONNX works the scale out in float32: a root, a quotient, and a root that is used twice.
    double error = dot_error_(magnitudes, score) + 4 * attribute_roundoff * score +
                   (q.error + k.error) * (spread_ * magnitudes + score / 2);
    if (step >= 1 && sizes_.softcap > 0) error += 8 * stored_ * std::abs(block.steps[1][i]);
    if (step >= 2 && key < sizes_.mask_keys) {
      error += stored_ * std::abs(block.steps[2][i]) +
               mask_((block.first_query + row) * sizes_.mask_keys + key);
    }
    return error;
  }

  // Before the weights are divided by their sum.
  double of_weight(const QueryBlock& block, std::int64_t row, std::int64_t key) const {
    const double weight = block.steps[3][row * sizes_.keys + key];
    if (weight == 0) return 0;
    const double error = of_score(block, row, key, 2);
    // The polynomial bounds expm1 up to 1, and spares a call for each score.
    const double relative = error < 1 ? error * (1 + error) : std::expm1(error);
    return std::min(1.0, weight * (relative + stored_) + underflow_);
  }

  double of_weight_sum() const { return sum_error_; }

 private:
  AttentionGeometry sizes_;
  double stored_;
  double underflow_;
  double spread_;
  SumError dot_error_;
  double sum_error_;
  std::vector<RowSize> queries_;
  std::vector<RowSize> keys_;
  Broadcast mask_;
};

// The least and the greatest of each column of v, laid out as y's heads are.
std::pair<Tensor, Tensor> value_ranges(const AttentionGeometry& sizes, const Heads& heads,
                                       const Tensor& errors) {
  const std::int64_t value_heads = heads.v.shape()[1];
  const std::int64_t width = sizes.value_size;
  const auto end_of = [&](double sign) {
    const Tensor ends = tabulate(DType::float64, {sizes.batch, value_heads, width}, [&](auto i) {
      double end = -INFINITY;
      for (std::int64_t key = 0; key < sizes.keys; ++key) {
        const std::int64_t at = (i / width * sizes.keys + key) * width + i % width;
        end = std::max(end, sign * heads.v.get(at) + errors.get(at));
      }
      return sign * end;
    });
    const Shape shape = {sizes.batch, sizes.query_heads, sizes.queries, width};
    return pack_heads(sizes, tabulate(DType::float64, shape, [&](std::int64_t i) {
                        const std::int64_t head = i / width / sizes.queries;
                        const std::int64_t shared_by = sizes.query_heads / value_heads;
                        return ends.get(head / shared_by * width + i % width);
                      }));
  };
  return {end_of(-1), end_of(1)};
}

}  // namespace

Tensors attention_budget(const Call& call, const Tensors& outputs) {
  const AttentionGeometry sizes = attention_geometry(call.node, call.operands);
  const Heads heads = arrange_heads(sizes, call.inputs);
  const Heads errors = arrange_heads(sizes, call.input_errors);
  const WeightErrors weight_errors(call, sizes, heads, errors);
  const SumError sum_error(call.on(call.inputs[0].value().dtype()), sizes.keys);
  const Tensor value_errors = tabulate(DType::float64, heads.v.shape(), [&](std::int64_t i) {
    return sum_error(std::abs(heads.v.get(i)), 0) + errors.v.get(i);
  });
  const Tensor value_squares = tabulate(DType::float64, heads.v.shape(), [&](std::int64_t i) {
    return heads.v.get(i) * heads.v.get(i);
  });

  // y's error has three parts: its own sum's, the weights' errors taken as independent, and the
  // part that they share, which scales the whole row.
  const Shape shape = {sizes.batch, sizes.query_heads, sizes.queries, sizes.value_size};
  Tensor of_sum(DType::float64, shape);
  Tensor independent_squares(DType::float64, shape);
  Tensor shared(DType::float64, shape);
  Tensor scores(DType::float64,
                {sizes.batch, sizes.query_heads, sizes.queries, outputs[3] ? sizes.keys : 0});
  for_each_query_block(call, sizes, heads, [&](const QueryBlock& block) {
    std::vector<double> squares(block.count * sizes.keys);
    for (std::int64_t row = 0; row < block.count; ++row) {
      const std::int64_t query = block.first_query + row;
      double relative = weight_errors.of_weight_sum();
      for (std::int64_t key = 0; key < sizes.keys; ++key) {
        const double error = weight_errors.of_weight(block, row, key);
        squares[row * sizes.keys + key] = error * error;
        relative += error;
      }
      std::fill_n(shared.data<double>() + query * sizes.value_size, sizes.value_size, relative);
      for (std::int64_t key = 0; key < scores.shape().back(); ++key) {
        scores.set(query * sizes.keys + key,
                   sizes.scores_step < 3
                       ? weight_errors.of_score(block, row, key, sizes.scores_step)
                       : weight_errors.of_weight(block, row, key) +
                             relative * block.steps[3][row * sizes.keys + key]);
      }
    }
    const auto weigh = [&](const std::vector<double>& weights, const Tensor& values, Tensor& sums) {
      multiply_matrices({weights.data(), block.count, sizes.keys, sizes.keys},
                        rows_of(values, block.first_key, sizes.keys),
                        sums.data<double>() + block.first_query * sizes.value_size,
                        sizes.value_size);
    };
    weigh(block.steps[3], value_errors, of_sum);
    weigh(squares, value_squares, independent_squares);
  });

  // The present tensors are copies: exact, unless their sources were not.
  const auto& inherited = call.input_errors;
  Tensors budgets = {std::nullopt, std::nullopt, std::nullopt, scores};
  if (inherited[1] || inherited[4]) budgets[1] = errors.k;
  if (inherited[2] || inherited[5]) budgets[2] = errors.v;
  if (const auto& y = outputs[0]) {
    const Tensor absolute =
        pack_heads(sizes, tabulate(DType::float64, shape, [&](std::int64_t i) {
                     return of_sum.get(i) + 2 * std::sqrt(independent_squares.get(i));
                   }));
    const Tensor relative = pack_heads(sizes, shared);
    const auto ranges = value_ranges(sizes, heads, value_errors);
    budgets[0] = tabulate(DType::float64, y->shape(), [&](std::int64_t i) {
      // However far off the weights are, y is an average of v, by weights that about sum to 1.
      const double low = ranges.first.get(i);
      const double high = ranges.second.get(i);
      const double limit = std::max(std::abs(y->get(i) - low), std::abs(y->get(i) - high)) +
                           std::max(std::abs(low), std::abs(high)) / 8;
      return std::fmin(limit, absolute.get(i) + relative.get(i) * std::abs(y->get(i)));
    });
  }
  return budgets;
}

}  // namespace opgauge
