// One item per query. q, k, v, mask, y and scores are [batch, heads, sequence, size], with the past
// steps already in k and v. Scores are computed again in each pass, so that none need be stored.

enum { SCALED, CAPPED, MASKED, WEIGHTS };

typedef struct {
  View q, k, v, mask, lengths, y, scores;
  View sums;  // float64 and dense, in the shape of y
  double scale;
  double softcap;
  i64 causal;
  i64 past;
  i64 scores_step;
} AttentionArguments;

#ifdef KERNEL

typedef struct {
  i64 q_at;
  i64 k_at;
  i64 mask_at;
  i64 visible;  // the keys from here on are masked
} Query;

FUNCTION double score(const AttentionArguments* is, BUFFER q, BUFFER k, BUFFER mask,
                      const Query* query, i64 key, i64 step) {
  if (step >= MASKED && key >= query->visible) return -UNBOUNDED;
  double value = 0;
  for (int i = 0; i < is->q.shape[3]; ++i) {
    value += load_real(q, &is->q, query->q_at + i * is->q.strides[3]) *
             load_real(k, &is->k, query->k_at + key * is->k.strides[2] + i * is->k.strides[3]);
  }
  value *= is->scale;
  if (step >= CAPPED && is->softcap > 0) value = is->softcap * tanh(value / is->softcap);
  if (step < MASKED || !is_present(&is->mask)) return value;
  const double entry = load_number(mask, &is->mask, query->mask_at + key * is->mask.strides[3]);
  return value + (is->mask.code != BOOLEAN ? entry : entry != 0 ? 0 : -UNBOUNDED);
}

// Not yet divided by the total. A query that sees nothing gives zeros.
FUNCTION double weight(double masked_score, double peak) {
  return peak == -UNBOUNDED ? 0 : exp(masked_score - peak);
}

KERNEL run(i64 count, AttentionArguments is, BUFFER q, BUFFER k, BUFFER v, BUFFER mask,
           BUFFER lengths, BUFFER y, BUFFER scores, BUFFER all_sums) {
  const int keys = is.k.shape[2];
  const int value_size = is.v.shape[3];
  FOR_EACH_ITEM(item, count) {
    const i64 head = item / is.q.shape[2];  // counted through the batch
    const i64 key_head = head / (is.q.shape[1] / is.k.shape[1]);
    Query query = {offset_among(&is.q, 0, 3, item), offset_among(&is.k, 0, 2, key_head), 0, keys};
    if (is_present(&is.mask)) {
      query.mask_at = offset_among(&is.mask, 0, 3, item);
      query.visible = is.mask.shape[3];
    }
    if (is_present(&is.lengths)) {
      const i64 at = head / is.q.shape[1] * is.lengths.strides[0];
      query.visible = min(query.visible, load_integer(lengths, &is.lengths, at));
    }
    if (is.causal) query.visible = min(query.visible, is.past + item % is.q.shape[2] + 1);

    double peak = -UNBOUNDED;
    for (int key = 0; key < keys; ++key) {
      const double value = score(&is, q, k, mask, &query, key, MASKED);
      if (value > peak || value != value) peak = value;
    }

    GLOBAL double* sums = (GLOBAL double*)(all_sums + is.sums.origin) + item * value_size;
    const i64 v_at = offset_among(&is.v, 0, 2, key_head);
    double total = peak == -UNBOUNDED ? 1 : 0;
    for (int i = 0; i < value_size; ++i) sums[i] = 0;
    for (int key = 0; key < keys; ++key) {
      const double share = weight(score(&is, q, k, mask, &query, key, MASKED), peak);
      total += share;
      for (int i = 0; i < value_size; ++i) {
        sums[i] += share * load_real(v, &is.v, v_at + key * is.v.strides[2] + i * is.v.strides[3]);
      }
    }
    const i64 y_at = offset_among(&is.y, 0, 3, item);
    for (int i = 0; i < value_size; ++i) {
      store_real(y, &is.y, y_at + i * is.y.strides[3], sums[i] / total);
    }

    for (int key = 0; is_present(&is.scores) && key < keys; ++key) {
      const double value = score(&is, q, k, mask, &query, key, is.scores_step);
      store_real(scores, &is.scores, offset_of(&is.scores, item * keys + key),
                 is.scores_step == WEIGHTS ? weight(value, peak) / total : value);
    }
  }
}

#endif
