#include <algorithm>
#include <cmath>

#include "ops/attention/scores.hpp"
#include "ops/broadcast.hpp"
#include "ops/softmax/softmax.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// `shape` is [batch, heads, sequence, size], of which the first `past` steps come from `old`.
Tensor join_steps(const std::optional<Tensor>& old, const std::optional<Tensor>& fresh,
                  const Shape& shape, std::int64_t past, bool packed) {
  Tensor joined(DType::float64, shape);
  if (joined.size() == 0) return joined;
  const std::int64_t size = shape[3];
  const std::int64_t added = shape[2] - past;
  parallel_ranges(joined.size() / size, grain_for(size), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t head = row / shape[2];  // counted through the batch
      const std::int64_t step = row % shape[2] - past;
      const auto& source = step < 0 ? old : fresh;
      const std::int64_t source_row =
          step < 0 ? head * past + past + step
          : packed ? (head / shape[1] * added + step) * shape[1] + head % shape[1]
                   : head * added + step;
      for (std::int64_t i = 0; source && i < size; ++i) {
        joined.set(row * size + i, source->get(source_row * size + i));
      }
    }
  });
  return joined;
}

// Takes one query's products with the keys through the four steps.
class QueryScorer {
 public:
  QueryScorer(const Call& call, const AttentionGeometry& sizes)
      : sizes_(sizes),
        mask_(call.inputs[3], {sizes.batch, sizes.query_heads, sizes.queries, sizes.mask_keys}),
        mask_is_bool_(call.inputs[3] && call.inputs[3].value().dtype() == DType::boolean),
        has_lengths_(call.has(6)),
        lengths_(call.inputs[6] ? call.inputs[6].value().to_integers()
                                : Shape(sizes.batch, sizes.keys)) {}

  void score(QueryBlock& block, std::int64_t row) const {
    const std::int64_t query = block.first_query + row;
    const std::int64_t length = lengths_[query / sizes_.queries / sizes_.query_heads];
    const std::int64_t offset = has_lengths_ ? length - sizes_.queries : sizes_.past;
    const auto [first, end] = sizes_.window_at(offset + query % sizes_.queries);
    const std::int64_t visible = std::min({sizes_.mask_keys, length, end});
    auto& [scaled, capped, masked, weights] = block.steps;
    for (std::int64_t key = 0, i = row * sizes_.keys; key < sizes_.keys; ++key, ++i) {
      scaled[i] *= sizes_.scale;
      capped[i] =
          sizes_.softcap > 0 ? sizes_.softcap * std::tanh(scaled[i] / sizes_.softcap) : scaled[i];
      weights[i] = masked[i] =
          key >= first && key < visible ? capped[i] + mask_at(query, key) : -HUGE_VAL;
    }
    const auto own = std::span(weights).subspan(row * sizes_.keys, sizes_.keys);
    if (apply_softmax(own) == -HUGE_VAL) std::ranges::fill(own, 0);
  }

 private:
  double mask_at(std::int64_t query, std::int64_t key) const {
    const double value = mask_(query * sizes_.mask_keys + key);
    return !mask_is_bool_ ? value : value != 0 ? 0 : -HUGE_VAL;
  }

  AttentionGeometry sizes_;
  Broadcast mask_;
  bool mask_is_bool_;
  bool has_lengths_;
  Shape lengths_;
};

}  // namespace

Heads arrange_heads(const AttentionGeometry& sizes, const Tensors& tensors) {
  const Shape q = {sizes.batch, sizes.query_heads, sizes.queries, sizes.head_size};
  const Shape k = {sizes.batch, sizes.key_heads, sizes.keys, sizes.head_size};
  const Shape v = {sizes.batch, sizes.key_heads, sizes.keys, sizes.value_size};
  return {join_steps(std::nullopt, tensors[0], q, 0, sizes.packed_heads),
          join_steps(tensors[4], tensors[1], k, sizes.past, sizes.packed_heads),
          join_steps(tensors[5], tensors[2], v, sizes.past, sizes.packed_heads)};
}

Tensor pack_heads(const AttentionGeometry& sizes, const Tensor& by_heads) {
  if (!sizes.packed_heads) return by_heads;
  const Shape strides = dense_strides(by_heads.shape());
  const Layout swapped{by_heads.dtype(),
                       {sizes.batch, sizes.queries, sizes.query_heads, sizes.value_size},
                       {strides[0], strides[2], strides[1], 1}};
  return gather(swapped, by_heads.data())
      .reshaped({sizes.batch, sizes.queries, sizes.query_heads * sizes.value_size});
}

Matrix rows_of(const Tensor& tensor, std::int64_t first, std::int64_t count) {
  const std::int64_t size = tensor.shape().back();
  return {tensor.data<double>() + first * size, count, size, size};
}

void for_each_query_block(const Call& call, const AttentionGeometry& sizes, const Heads& heads,
                          const std::function<void(const QueryBlock&)>& body) {
  constexpr std::int64_t length = 64;
  const QueryScorer scorer(call, sizes);
  const std::int64_t blocks = (sizes.queries + length - 1) / length;
  const std::int64_t tasks = sizes.batch * sizes.query_heads * blocks;
  parallel_ranges(tasks, grain_for(length * sizes.keys), [&](std::int64_t begin, std::int64_t end) {
    QueryBlock block;
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t head = task / blocks;  // counted through the batch
      const std::int64_t first = task % blocks * length;
      block.first_query = head * sizes.queries + first;
      block.first_key = head / (sizes.query_heads / sizes.key_heads) * sizes.keys;
      block.count = std::min(length, sizes.queries - first);
      for (auto& step : block.steps) step.resize(block.count * sizes.keys);
      multiply_matrices(rows_of(heads.q, block.first_query, block.count),
                        rows_of(heads.k, block.first_key, sizes.keys).transposed(),
                        block.steps[0].data(), sizes.keys);
      for (std::int64_t row = 0; row < block.count; ++row) scorer.score(block, row);
      body(block);
    }
  });
}

Tensors evaluate_attention(const Call& call) {
  const AttentionGeometry sizes = attention_geometry(call.node, call.operands);
  const Heads heads = arrange_heads(sizes, call.inputs);
  Tensor y(DType::float64, {sizes.batch, sizes.query_heads, sizes.queries, sizes.value_size});
  Tensor scores(DType::float64, {sizes.batch, sizes.query_heads, sizes.queries,
                                 call.node.requests(3) ? sizes.keys : 0});
  for_each_query_block(call, sizes, heads, [&](const QueryBlock& block) {
    multiply_matrices({block.steps[3].data(), block.count, sizes.keys, sizes.keys},
                      rows_of(heads.v, block.first_key, sizes.keys),
                      y.data<double>() + block.first_query * sizes.value_size, sizes.value_size);
    if (scores.size() == 0) return;
    std::ranges::copy(block.steps[sizes.scores_step],
                      scores.data<double>() + block.first_query * sizes.keys);
  });
  return {pack_heads(sizes, y), heads.k, heads.v, scores};
}

}  // namespace opgauge
