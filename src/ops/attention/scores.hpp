// The first half of Attention, which its reference and its budget share.
#pragma once

#include "ops/attention/attention.hpp"
#include "ops/products.hpp"

namespace opgauge {

// As float64 [batch, heads, sequence, size], with the past before the new keys and values.
struct Heads {
  Tensor q;
  Tensor k;
  Tensor v;
};

// `tensors` are the call's inputs, or their errors. An absent one counts as zeros.
Heads arrange_heads(const AttentionGeometry& sizes, const Tensors& tensors);

// From [batch, heads, sequence, size] to the form of y.
Tensor pack_heads(const AttentionGeometry& sizes, const Tensor& by_heads);

// Consecutive queries of one head. Rows are counted through batch, heads and sequence.
struct QueryBlock {
  std::int64_t first_query = 0;  // a row of q
  std::int64_t first_key = 0;    // a row of k and v
  std::int64_t count = 0;
  // [count, keys] each: the scores after each step of AttentionGeometry::scores_step.
  std::array<std::vector<double>, 4> steps;
};

// `count` rows from `first`, of a float64 tensor whose last axis is the row.
Matrix rows_of(const Tensor& tensor, std::int64_t first, std::int64_t count);

// Covers every query, on all threads.
void for_each_query_block(const Call& call, const AttentionGeometry& sizes, const Heads& heads,
                          const std::function<void(const QueryBlock&)>& body);

}  // namespace opgauge
