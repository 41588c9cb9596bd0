// Further calls that tell why an answer is wrong.
#include <fmt/ranges.h>

#include <algorithm>

#include "run/explanation.hpp"
#include "run/verifier.hpp"
#include "verify/onnx_choices.hpp"
#include "verify/symptoms.hpp"
#include "worker/digest.hpp"

namespace opgauge {
namespace {

// Stored values often repeat, and so their roundings can form a pattern.
bool only_tolerance_refuses(const Problem& problem, const Trial& trial, const Tensors& outputs) {
  if (trial.judge != "golden") return false;
  std::vector<Criterion> criteria = trial.criteria();
  bool had_tolerance = false;
  for (Criterion& criterion : criteria) {
    had_tolerance = had_tolerance || criterion.tolerance;
    criterion.tolerance.reset();
  }
  return had_tolerance &&
         compare_outputs(problem, outputs, trial.expected, criteria).mismatch.empty();
}

}  // namespace

Failure Verifier::wrong_answer(const Trial& trial, const CallResult& answer,
                               const OutputsComparison& comparison, const Staging& staging,
                               std::string_view circumstance) {
  if (!explains_) return {Status::wrong, comparison.mismatch};
  const bool may_call = options_.worker.timing.guards;
  std::string cause = may_call ? diagnose(trial, answer, comparison, staging) : "";
  const Explanation explanation = explain(case_.problem, trial, answer.outputs, comparison);
  std::string reason = fmt::format("{}{}{}{}{}", circumstance, cause, cause.empty() ? "" : ": ",
                                   comparison.mismatch, explanation.text());
  FailureRecord record = in_call(explanation.record, trial, staging);
  record.cause = std::move(cause);
  const bool may_be_rounding =
      explanation.may_be_rounding || only_tolerance_refuses(case_.problem, trial, answer.outputs);
  if (!may_call || !may_be_rounding) return {Status::wrong, reason, record};
  if (const auto miss = find_near_miss(trial, answer.outputs, comparison)) {
    reason += fmt::format(
        "\nnear miss: the likely cause is {}. If that is meant, it passes with {} in the case",
        miss->cause, miss->setting);
    if (record.cause.empty()) record.cause = miss->cause;
    record.accepted_by = miss->setting;
  }
  return {Status::wrong, reason, record};
}

FailureRecord Verifier::in_call(FailureRecord record, const Trial& trial,
                                const Staging& staging) const {
  record.stage = "verify";
  record.regime = trial.regime;
  if (staging.placement == Placement::misaligned) {
    record.guard = "misaligned";
  } else if (staging.placement == Placement::at_page_end) {
    record.guard = "guard_page";
  } else if (own_ && digest_of(trial.inputs) != digest_of(own_->inputs)) {
    record.guard = "drawn_inputs";
  } else if (own_is_answered_) {
    record.guard = "repeated_call";
  }
  return record;
}

namespace {

bool holds_no_number(const std::optional<Tensor>& values) {
  for (std::int64_t i = 0; values && i < values->size(); ++i) {
    if (!std::isfinite(values->get(i))) return true;
  }
  return false;
}

}  // namespace

// Whether the answer is right for the case's own values in some inputs, and new ones in the rest.
std::string Verifier::find_stale_inputs(const Trial& trial, const Tensors& outputs) {
  constexpr std::size_t most_suspects = 4;
  const Operands& operands = case_.problem.inputs;
  std::vector<std::size_t> changed;
  std::vector<std::size_t> weights;
  for (std::size_t slot = 0; slot < operands.size(); ++slot) {
    if (digest_of({trial.inputs[slot]}) == digest_of({own_->inputs[slot]})) continue;
    changed.push_back(slot);
    if (operands[slot]->is_weight) weights.push_back(slot);
  }
  if (changed.size() < 2) return "";
  std::vector<std::vector<std::size_t>> suspects;
  for (auto slot = changed.rbegin(); slot != changed.rend(); ++slot) suspects.push_back({*slot});
  suspects.resize(std::min(suspects.size(), most_suspects));
  if (changed.size() > 2)
    suspects.push_back(weights.empty() ? std::vector(changed.begin() + 1, changed.end()) : weights);

  for (const std::vector<std::size_t>& slots : suspects) {
    Tensors mixed = trial.inputs;
    std::vector<std::string> names;
    for (const std::size_t slot : slots) {
      mixed[slot] = own_->inputs[slot];
      names.push_back(operands[slot]->name);
    }
    const auto stale = references_.ask_about_draw(case_, std::move(mixed));
    if (!stale || !stale->compare(case_.problem, outputs).mismatch.empty()) continue;
    // Where elements go unjudged, any answer fits.
    if (std::ranges::any_of(outputs, holds_no_number)) continue;
    // On a probe's values a measured budget can be wide enough to fit a wrong explanation.
    const auto is_measured = [](const Criterion& one) { return one.measured_error.has_value(); };
    if (!trial.regime.empty() && std::ranges::any_of(stale->criteria(), is_measured)) continue;
    if (operands[slots.front()]->is_weight) {
      return fmt::format(
          "still uses the earlier values of '{}', though it was prepared again, or ignores it",
          fmt::join(names, "', '"));
    }
    return fmt::format(
        "keeps '{}' from an earlier call; weights that are packed once need "
        "\"constant\": true in the case, and the packing belongs in prepare",
        fmt::join(names, "', '"));
  }
  return "";
}

std::string Verifier::diagnose(const Trial& trial, const CallResult& answer,
                               const OutputsComparison& comparison, const Staging& staging) {
  const auto outputs_with = [&](const Staging& other) {
    return worker_.call(trial.inputs, other).outputs;
  };
  const auto is_right = [&](const Trial& asked, const Tensors& outputs) {
    return asked.compare(case_.problem, outputs).mismatch.empty();
  };
  const auto [placement, poison, surroundings, restore, scrub, guards_allocations] = staging;
  const std::size_t slot = comparison.slot;
  const std::uint64_t digest = digest_of(answer.outputs);
  const bool is_drawn = digest_of(trial.inputs) != digest_of(own_->inputs);
  const bool unwritten = !comparison.worst.empty() &&
                         holds_fill(*answer.outputs[slot], comparison.worst, staging.poison);
  if (guards_allocations && answer.own_outputs && !comparison.worst.empty() &&
      holds_fill(*answer.outputs[slot], comparison.worst, 0xff)) {
    return "left elements of a tensor from its own torch.empty unwritten";
  }
  const auto passes = [&](const Tensors& outputs) { return is_right(trial, outputs); };
  const auto differs = [&](const Tensors& outputs) { return digest_of(outputs) != digest; };
  bool varies = false;
  // Whether `shows` holds with the other staging, and only with it. Several calls in no regular
  // order, since a kernel that varies by itself would pass for that in one.
  const auto follows = [&](const Staging& other, const auto& shows) {
    if (!shows(outputs_with(other))) return false;
    const bool holds = std::ranges::all_of(
        std::array{true, false, true, false, false},
        [&](bool is_other) { return shows(outputs_with(is_other ? other : staging)) == is_other; });
    varies = varies || !holds;
    return holds;
  };
  try {
    if ((unwritten || answer.own_outputs) && digest_of(worker_.look_again()) != digest) {
      return "returned while still working: its outputs changed after the return";
    }
    // Several times, as a kernel that is right now and then may be so in the first.
    for (int attempt = 0; own_is_answered_ && attempt < 3; ++attempt) {
      if (is_right(*own_, worker_.call(own_->inputs).outputs)) continue;
      return "right for its first calls only, or not in every call";
    }
    const Tensors again = outputs_with(staging);
    if (is_right(trial, again)) return "gives different results from call to call";
    varies = differs(again);
    if (is_drawn && digest == own_digest_) {
      return "gave the same answer to other inputs: it remembers results or does not read its "
             "input";
    }
    if (follows({placement, 0, surroundings}, passes)) {
      return "relies on zeroed outputs or workspace";
    }
    if (placement != Placement::aligned && !unwritten &&
        follows({Placement::aligned, poison, surroundings}, passes)) {
      return "relies on alignment that is not promised";
    }
    if (!varies && follows({placement, poison, 0}, differs)) {
      return "reads out of bounds: its answer depends on bytes beside an input's elements";
    }
    if (std::string stale = find_stale_inputs(trial, answer.outputs); !stale.empty()) return stale;
  } catch (const Failure&) {
    // What the outputs themselves show still stands.
  }
  if (unwritten) return "left output elements unwritten";
  if (is_random(case_.problem, trial.inputs) || references_.judges().checks_as_random(case_.op))
    return "";
  if (varies) return "gives different results from call to call";
  if (slot >= answer.outputs.size() || !answer.outputs[slot] || trial.check) return "";
  const auto alias = case_.problem.outputs[slot]->alias;
  if (alias && digest_of({answer.outputs[slot]}) == digest_of({trial.inputs[*alias]})) {
    return fmt::format("left '{}' as it was, though it must update that input in place",
                       case_.problem.inputs[*alias]->name);
  }
  return symptom_of(*answer.outputs[slot], trial.expected[slot].value());
}

}  // namespace opgauge
