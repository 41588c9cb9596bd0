// Attention that also gives `stats`, the logarithm of each query's sum of exponentials, and the
// backward pass, which finds the weights from those.
#include <algorithm>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/attention/scores.hpp"
#include "ops/hipdnn/estimated_products.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// Both ops begin with Attention's first four inputs.
enum SdpaSlot : std::size_t { sdpa_mask = 3, sdpa_output, sdpa_gradient, sdpa_stats };

// The same computation as ONNX states it.
struct SdpaAsAttention {
  Node node{.op = "ai.onnx.Attention"};
  Operands operands;
  AttentionGeometry sizes;
  std::int64_t offset = 0;  // of the diagonal

  SdpaAsAttention(const Node& own, const Operands& inputs)
      : operands(inputs.begin(), inputs.begin() + sdpa_output) {
    for (const std::size_t slot : {0, 1, 2}) require_rank(inputs, slot, 4, 4);
    node.attributes = {{"scale", own.attribute<double>("scale").value_or(1)},
                       {"right_window_size", integer_attribute(own, "right_bound")}};
    node.outputs = {0};
    operands.resize(7);
    if (flag_attribute(own, "bottom_right", false)) {
      const Shape& k = layout_at(inputs, 1).shape;
      const Tensor lengths = Tensor::from_integers(DType::int64, {k[0]}, Shape(k[0], k[2]));
      operands[6] = Operand{"lengths", {DType::int64, lengths.shape()}, lengths};
      offset = k[2] - layout_at(inputs, 0).shape[2];
    }
    sizes = attention_geometry(node, operands);
  }

  Call call_for(const Call& own) const {
    Call call{node, operands, own.inputs, own.input_errors, own.precision, own.strain};
    for (Tensors* tensors : {&call.inputs, &call.input_errors}) {
      tensors->resize(sdpa_output);
      tensors->resize(operands.size());
    }
    if (operands[6]) call.inputs[6] = operands[6]->constant;
    return call;
  }

  Shape by_query(std::int64_t width) const {
    return {sizes.batch, sizes.query_heads, sizes.queries, width};
  }
};

// Consecutive queries of one head, and that head's keys, as rows of q and of k.
struct SdpaRows {
  std::int64_t first_query;
  std::int64_t count;
  std::int64_t first_key;
};

// Calls on_head(first key, blocks) for each head of k, on all threads.
template <class OnHead>
void for_each_key_head(const AttentionGeometry& sizes, const OnHead& on_head) {
  constexpr std::int64_t block_size = 64;
  const std::int64_t sharing = sizes.query_heads / sizes.key_heads;
  parallel_ranges(sizes.batch * sizes.key_heads, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t head = begin; head < end; ++head) {
      std::vector<SdpaRows> blocks;
      for (std::int64_t own = head * sharing; own < (head + 1) * sharing; ++own) {
        for (std::int64_t query = 0; query < sizes.queries; query += block_size) {
          blocks.push_back({own * sizes.queries + query,
                            std::min(block_size, sizes.queries - query), head * sizes.keys});
        }
      }
      on_head(head * sizes.keys, blocks);
    }
  });
}

// As for Attention, a kernel may store its scaled inputs and its scores.
Grid masked_scores(const Call& call, const SdpaAsAttention& form, const SdpaRows& rows,
                   const Grid& q, const Grid& k, bool finds_errors) {
  const AttentionGeometry& sizes = form.sizes;
  const Arithmetic arithmetic = call.on(call.input(0).dtype());
  const Broadcast mask(call.inputs[sdpa_mask], form.by_query(sizes.keys));
  const bool is_boolean = call.has(sdpa_mask) && call.input(sdpa_mask).dtype() == DType::boolean;
  Grid scores = Grid::product(finds_errors ? q.stored(arithmetic) : q,
                              (finds_errors ? k.stored(arithmetic) : k).transposed(), arithmetic,
                              finds_errors);
  const Estimate scale{sizes.scale, 4 * attribute_roundoff * sizes.scale};
  for (std::int64_t row = 0; row < rows.count; ++row) {
    const std::int64_t query = rows.first_query + row;
    const std::int64_t end = sizes.window_at(query % sizes.queries + form.offset).second;
    for (std::int64_t key = 0; key < sizes.keys; ++key) {
      Estimate score = scores.at(row, key) * scale;
      const std::int64_t at = query * sizes.keys + key;
      if (!mask.is_absent() && !is_boolean) {
        score = score + estimate_at(call, sdpa_mask, mask.source_of(at));
      }
      const bool is_hidden =
          key >= end || (is_boolean && mask(at) == 0) || score.value == -HUGE_VAL;
      scores.set(row, key, is_hidden ? Estimate{-HUGE_VAL} : score.stored(arithmetic));
    }
  }
  return scores;
}

Estimate log_sum_of_row(const Grid& scores, std::int64_t row, Arithmetic arithmetic) {
  double highest = -HUGE_VAL;
  double worst_error = 0;
  for (std::int64_t key = 0; key < scores.columns; ++key) {
    highest = std::max(highest, scores.at(row, key).value);
  }
  if (highest == -HUGE_VAL) return {highest};
  double sum = 0;
  double raised_sum = 0;
  for (std::int64_t key = 0; key < scores.columns; ++key) {
    const Estimate score = scores.at(row, key);
    sum += std::exp(score.value - highest);
    raised_sum += std::exp(score.value + score.error - highest);
    worst_error = std::max(worst_error, score.error);
  }
  const double of_sum = SumError(arithmetic, scores.columns)(1, 1) + storage_roundoff(arithmetic);
  return {highest + std::log(sum),
          std::min(worst_error, std::log(raised_sum / sum)) + of_sum +
              8 * working_roundoff(arithmetic) * (1 + std::abs(highest) + std::log(sum))};
}

Estimates sdpa_statistics(const Call& call, const SdpaAsAttention& form, bool finds_errors) {
  Estimates stats(form.by_query(1));
  const Arithmetic arithmetic = call.on(call.input(0).dtype());
  for_each_key_head(form.sizes, [&](std::int64_t first_key, const std::vector<SdpaRows>& blocks) {
    const Grid k = Grid::rows_of(call, 1, first_key, form.sizes.keys);
    for (const SdpaRows& rows : blocks) {
      const Grid q = Grid::rows_of(call, 0, rows.first_query, rows.count);
      const Grid scores = masked_scores(call, form, rows, q, k, finds_errors);
      for (std::int64_t row = 0; row < rows.count; ++row) {
        stats.set(rows.first_query + row, log_sum_of_row(scores, row, arithmetic));
      }
    }
  });
  return stats;
}

// For one block: the weights p, the scores' gradients p * (dp - delta) * scale, where
// dp = do x v and delta = dot(do, o), and the part of their errors that a row shares through delta.
struct ScoreGradients {
  Grid weights;
  Grid gradients;
  std::vector<double> shared_errors;
};

// The errors leave room for a kernel that finds `stats` again, and takes dot(p, dp) for delta.
ScoreGradients score_gradients(const Call& call, const SdpaRows& rows, Grid scores, Grid dp,
                               double scale) {
  const Arithmetic arithmetic = call.on(call.input(0).dtype());
  const Grid o = Grid::rows_of(call, sdpa_output, rows.first_query, rows.count).stored(arithmetic);
  const Grid gradient = Grid::rows_of(call, sdpa_gradient, rows.first_query, rows.count);
  std::vector<double> shared_errors(rows.count);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    const Estimate stats = estimate_at(call, sdpa_stats, rows.first_query + row)
                               .stored(call.on(call.input(sdpa_stats).dtype()))
                               .off_by(log_sum_of_row(scores, row, arithmetic).error);
    Summation by_weights;
    for (std::int64_t key = 0; key < scores.columns; ++key) {
      const Estimate exponent = scores.at(row, key) - stats;
      Estimate weight;
      if (scores.at(row, key).value != -HUGE_VAL) {
        const double value = std::exp(exponent.value);
        const double raised =
            exponent.value + exponent.error + 4 * working_roundoff(arithmetic) * exponent.size();
        weight = Estimate{value, std::min(std::exp(raised) - value, 1 + value)}.stored(arithmetic);
      }
      scores.set(row, key, weight);
      dp.set(row, key, dp.at(row, key).stored(arithmetic));
      const Estimate term = weight * dp.at(row, key);
      by_weights.add(term.value, term.error);
    }
    Summation by_outputs;
    for (std::int64_t column = 0; column < o.columns; ++column) {
      const Estimate term = o.at(row, column) * gradient.at(row, column);
      by_outputs.add(term.value, term.error);
    }
    const Estimate delta{by_outputs.sum(), by_outputs.allowed_error(arithmetic) +
                                               by_weights.allowed_error(arithmetic)};
    shared_errors[row] = scale * delta.error;
    for (std::int64_t key = 0; key < scores.columns; ++key) {
      const Estimate unscaled =
          (scores.at(row, key) * (dp.at(row, key) - delta)).stored(arithmetic);
      dp.set(row, key, (unscaled * Estimate{scale}).stored(arithmetic));
    }
  }
  return {std::move(scores), std::move(dp), std::move(shared_errors)};
}

std::vector<Estimates> sdpa_gradients(const Call& call, bool finds_errors) {
  const SdpaAsAttention form(call.node, call.operands);
  const AttentionGeometry& sizes = form.sizes;
  const Arithmetic arithmetic = call.on(call.input(0).dtype());
  Estimates dq(call.input(0).shape());
  Estimates dk(call.input(1).shape());
  Estimates dv(call.input(2).shape());
  for_each_key_head(sizes, [&](std::int64_t first_key, const std::vector<SdpaRows>& blocks) {
    const Grid k = Grid::rows_of(call, 1, first_key, sizes.keys);
    const Grid values = Grid::rows_of(call, 2, first_key, sizes.keys).transposed();
    ProductSums of_keys(sizes.keys, sizes.head_size, finds_errors);
    ProductSums of_values(sizes.keys, sizes.value_size, finds_errors);
    for (const SdpaRows& rows : blocks) {
      const Grid q = Grid::rows_of(call, 0, rows.first_query, rows.count);
      const Grid gradient = Grid::rows_of(call, sdpa_gradient, rows.first_query, rows.count);
      const ScoreGradients block =
          score_gradients(call, rows, masked_scores(call, form, rows, q, k, finds_errors),
                          Grid::product(gradient, values, arithmetic, finds_errors), sizes.scale);
      of_keys.add(block.gradients.transposed(), q);
      of_values.add(block.weights.transposed(), gradient);
      Grid of_queries = Grid::product(block.gradients, k, arithmetic, finds_errors);
      if (finds_errors) {
        const Grid mean_keys = Grid::product(block.weights, k, arithmetic, false);
        for (std::size_t i = 0; i < of_queries.errors.size(); ++i) {
          of_queries.errors[i] +=
              block.shared_errors[i / k.columns] * std::abs(mean_keys.values[i]);
        }
      }
      of_queries.copy_to(dq, rows.first_query);
    }
    of_keys.result(arithmetic).copy_to(dk, first_key);
    of_values.result(arithmetic).copy_to(dv, first_key);
  });
  return {dq, dk, dv};
}

std::vector<Layout> infer_sdpa(const Node& node, const Operands& inputs) {
  const SdpaAsAttention form(node, inputs);
  const DType dtype = layout_at(inputs, 0).dtype;
  return {{dtype, form.by_query(form.sizes.value_size)},
          {statistics_dtype(dtype), form.by_query(1)}};
}

std::vector<Layout> infer_sdpa_gradients(const Node& node, const Operands& inputs) {
  const std::vector<Layout> forward = infer_sdpa(node, inputs);
  require_floating(inputs, {sdpa_output, sdpa_gradient, sdpa_stats});
  require_shape(inputs, sdpa_output, forward[0].shape);
  require_shape(inputs, sdpa_gradient, forward[0].shape);
  require_shape(inputs, sdpa_stats, forward[1].shape);
  return {layout_at(inputs, 0), layout_at(inputs, 1), layout_at(inputs, 2)};
}

Tensors sdpa_results(const Call& call, const Tensors* outputs) {
  const SdpaAsAttention form(call.node, call.operands);
  const Call attention = form.call_for(call);
  Tensors results = {outputs == nullptr
                         ? evaluate_attention(attention)[0]
                         : attention_budget(attention, {outputs->at(0), {}, {}, {}})[0]};
  if (!call.node.requests(1)) return results;
  const Estimates stats = sdpa_statistics(attention, form, outputs != nullptr);
  results.emplace_back(outputs == nullptr ? stats.values : stats.errors);
  return results;
}

double sdpa_flops(const Node& node, const Operands& inputs) {
  const SdpaAsAttention form(node, inputs);
  return find_definition(form.node.op)->flops(form.node, form.operands);
}

}  // namespace

Definitions hipdnn_sdpa_ops() {
  const std::vector<AttributeSchema> attributes = {
      {"bottom_right"},
      {"right_bound", AttributeType::integer, std::int64_t{-1}},
      {"scale", AttributeType::real}};
  const OperandSchema mask = optional_operand(with_role("attn_mask", Role::mask));
  // With larger scores the rounding of `stats` decides the weights, and float16 overflows.
  const auto modest = [](std::string name) {
    return OperandSchema{.names = {std::move(name)}, .limits = Domain{-8, 8}, .finite_only = true};
  };
  const Definition forward{
      .schema = {"hipdnn.Sdpa",
                 {finite_operand("q"), finite_operand("k"), finite_operand("v"), mask},
                 {{{"o"}}, {{"stats"}, true}},
                 attributes},
      .infer = infer_sdpa,
      .evaluate = [](const Call& call) { return sdpa_results(call, nullptr); },
      .budget = [](const Call& call,
                   const Tensors& outputs) { return sdpa_results(call, &outputs); },
      .flops = sdpa_flops};
  const Definition backward{.schema = {"hipdnn.SdpaBackward",
                                       {modest("q"), modest("k"), modest("v"), mask, modest("o"),
                                        modest("do"), modest("stats")},
                                       {{{"dq"}}, {{"dk"}}, {{"dv"}}},
                                       attributes},
                            .infer = infer_sdpa_gradients,
                            // Five products, where the forward pass has two.
                            .flops = [](const Node& node, const Operands& inputs) {
                              return 2.5 * sdpa_flops(node, inputs);
                            }};
  return {forward, estimated(backward, sdpa_gradients)};
}

}  // namespace opgauge
