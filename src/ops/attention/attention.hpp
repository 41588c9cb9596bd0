// Attention, as of opset 25.
#pragma once

#include "ops/definition.hpp"

namespace opgauge {

// For query i and key j, where the past keys come first:
//   score = scale * dot(q, k); then softcap * tanh(score / softcap), if softcap is above 0;
//   then plus the mask, which is -infinity for a false entry and for j >= mask_keys;
//   then -infinity if j >= nonpad_kv_seqlen[batch], or if j lies outside the query's window.
// The query stands at past + i, or with nonpad_kv_seqlen at i + nonpad_kv_seqlen[batch] - queries.
// A causal window ends there.
// A query whose scores are all -infinity gives zeros.
struct AttentionGeometry {
  // q, k, v and y are [batch, sequence, heads * size], not [batch, heads, sequence, size].
  // Past and present tensors always have the second form.
  bool packed_heads = false;
  std::int64_t batch = 0;
  std::int64_t query_heads = 0;
  std::int64_t key_heads = 0;  // query head h takes key head h / (query_heads / key_heads)
  std::int64_t queries = 0;
  std::int64_t past = 0;
  std::int64_t keys = 0;  // the past ones included
  std::int64_t head_size = 0;
  std::int64_t value_size = 0;
  double scale = 1;
  double softcap = 0;
  bool causal = false;
  // How many keys before and after its own a query sees; -1 for all.
  std::int64_t left_window = -1;
  std::int64_t right_window = -1;
  std::int64_t mask_keys = 0;  // the mask broadcasts to [batch, query_heads, queries, mask_keys]
  // The fourth output holds the scores after this step: 0 scale, 1 softcap, 2 masks, 3 softmax.
  std::int64_t scores_step = 0;

  // The first key in the window of a query that stands at `position`, and the one after the last.
  std::pair<std::int64_t, std::int64_t> window_at(std::int64_t position) const;
};

AttentionGeometry attention_geometry(const Node& node, const Operands& inputs);

Tensors evaluate_attention(const Call& call);
Tensors attention_budget(const Call& call, const Tensors& outputs);

}  // namespace opgauge
