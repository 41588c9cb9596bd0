#include "run/explanation.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ops/broadcast.hpp"
#include "verify/patterns.hpp"

namespace opgauge {
namespace {

Tensor filled_with_element(const Tensor& tensor, std::int64_t index) {
  const std::size_t width = size_of(tensor.dtype());
  Tensor filled = Tensor::uninitialized(tensor.dtype(), tensor.shape());
  for (std::size_t offset = 0; offset < filled.bytes(); offset += width) {
    std::memcpy(filled.data() + offset, tensor.data() + index * width, width);
  }
  return filled;
}

// Whether the inputs at an element's own position decide it: the reference gives it again when
// every other position has those values too.
bool is_elementwise_at(const Problem& problem, const Trial& trial, std::size_t slot,
                       std::int64_t index) {
  const Tensor& want = trial.expected[slot].value();
  for (std::size_t i = 0; i < trial.inputs.size(); ++i) {
    const auto& input = trial.inputs[i];
    if (input && (problem.inputs[i].value().constant || !broadcasts_to(*input, want.shape())))
      return false;
  }
  if (!trial.recompute) return false;
  Tensors uniform = trial.inputs;
  for (auto& input : uniform) {
    if (input) input = filled_with_element(*input, Broadcast(input, want.shape()).source_of(index));
  }
  try {
    const std::optional<Tensor> again = trial.recompute(uniform).at(slot);
    if (!again || again->shape() != want.shape()) return false;
    const double value = again->converted(want.dtype()).get(index);
    const double wanted = want.get(index);
    return value == wanted || (std::isnan(value) && std::isnan(wanted)) ||
           std::abs(value - wanted) < 4 * epsilon_of(part_of(want.dtype())) * std::abs(wanted);
  } catch (const Error&) {
    return false;
  }
}

void add_inputs(const Problem& problem, const Trial& trial, const OutputsComparison& comparison,
                FailureRecord& record) {
  const std::vector<std::int64_t>& worst = comparison.worst;
  if (worst.empty() || !is_elementwise_at(problem, trial, comparison.slot, worst[0])) return;
  for (std::size_t slot = 0; slot < trial.inputs.size(); ++slot) {
    const auto& input = trial.inputs[slot];
    if (!input) continue;
    const Broadcast broadcast(input, record.shape);
    for (std::size_t i = 0; i < worst.size(); ++i) {
      record.worst[i].inputs.emplace_back(problem.inputs[slot].value().name,
                                          value_text(*input, broadcast.source_of(worst[i])));
    }
  }
}

Pattern where_it_is_wrong(const Problem& problem, const Trial& trial, const WrongOutput& output) {
  Pattern place = place_pattern(output.mask, output.want.shape());
  for (std::size_t slot = 0; slot < trial.inputs.size() && place.text.empty(); ++slot) {
    const auto& input = trial.inputs[slot];
    if (input) place = input_pattern(output, problem.inputs[slot].value().name, *input);
  }
  return place;
}

}  // namespace

bool holds_fill(const Tensor& output, std::span<const std::int64_t> indices, std::uint8_t fill) {
  if (is_sub_byte(output.dtype())) return false;  // any of its few values may be an answer
  const std::size_t width = size_of(output.dtype());
  return !indices.empty() && std::ranges::all_of(indices, [&](std::int64_t index) {
    const std::span element(output.data<std::uint8_t>() + index * width, width);
    return std::ranges::all_of(element, [fill](std::uint8_t byte) { return byte == fill; });
  });
}

Explanation explain(const Problem& problem, const Trial& trial, const Tensors& outputs,
                    const OutputsComparison& comparison) {
  if (const auto other = trial.following(outputs))
    return explain(problem, *other, outputs, comparison);
  const std::size_t slot = comparison.slot;
  const bool has_forms =
      compare_forms(problem, outputs, trial.expected, trial.criteria()).mismatch !=
      comparison.mismatch;
  if (trial.check && has_forms) return {};
  const std::string& name = problem.outputs.at(slot).value().name;
  const Tensor& want = trial.expected.at(slot).value();
  if (!has_forms || outputs.at(slot).value().shape() != want.shape()) return {{.output = name}};

  // As compare_outputs has it.
  Criterion criterion = trial.criteria()[slot];
  if (criterion.budget_suffices && comparison.wrong_count > 0) criterion.tolerance.reset();
  const WrongOutput output(outputs[slot].value(), want, criterion);
  FailureRecord record = record_of(output, comparison.worst);
  record.output = name;
  add_inputs(problem, trial, comparison, record);

  // The harness's own fill says nothing of the kernel's arithmetic.
  const bool unwritten = holds_fill(output.got, comparison.worst, first_poison) ||
                         holds_fill(output.got, comparison.worst, second_poison);
  const Pattern values = unwritten ? Pattern{} : value_pattern(output);
  const Pattern place = where_it_is_wrong(problem, trial, output);
  record.pattern =
      place.text + (place.text.empty() || values.text.empty() ? "" : "; ") + values.text;
  return {std::move(record), place.may_be_rounding && values.may_be_rounding};
}

std::string Explanation::text() const {
  std::string lines;
  if (!record.worst.empty() && !record.worst[0].inputs.empty()) {
    std::vector<std::string> values;
    for (const auto& [name, value] : record.worst[0].inputs) {
      values.push_back(fmt::format("{} = {}", name, value));
    }
    lines += fmt::format("\ninputs at {}: {}", format_shape(record.worst[0].index),
                         fmt::join(values, ", "));
  }
  return record.pattern.empty() ? lines : lines + "\npattern: " + record.pattern;
}

void explain_timed_failure(const Problem& problem, const Trial& trial, const Tensors& outputs,
                           CaseResult& result) {
  if (outputs.empty()) return;
  const OutputsComparison comparison = trial.compare(problem, outputs);
  if (comparison.mismatch.empty()) return;
  const Explanation explanation = explain(problem, trial, outputs, comparison);
  result.reason += explanation.text();
  result.failure = explanation.record;
  result.failure->regime = trial.regime;
}

}  // namespace opgauge
