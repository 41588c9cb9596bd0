// Further calls that tell why an answer is wrong.
#include <fmt/ranges.h>

#include <algorithm>

#include "run/verifier.hpp"
#include "verify/symptoms.hpp"
#include "worker/digest.hpp"

namespace opgauge {
namespace {

bool holds_fill(const Tensor& tensor, std::int64_t index, std::uint8_t fill) {
  const std::size_t width = size_of(tensor.dtype());
  const auto* element = tensor.data<std::uint8_t>() + index * width;
  if (is_sub_byte(tensor.dtype())) return false;  // any of its few values may be an answer
  return std::all_of(element, element + width, [fill](std::uint8_t byte) { return byte == fill; });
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
    if (operands[slots.front()]->is_weight) {
      return fmt::format("still uses the earlier values of '{}', though it was prepared again",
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
  const auto [placement, poison, surroundings, restore, scrub] = staging;
  const std::size_t slot = comparison.slot;
  const std::uint64_t digest = digest_of(answer.outputs);
  const bool is_drawn = digest_of(trial.inputs) != digest_of(own_->inputs);
  const bool unwritten =
      !comparison.worst.empty() && std::ranges::all_of(comparison.worst, [&](std::int64_t index) {
        return holds_fill(*answer.outputs[slot], index, staging.poison);
      });
  try {
    if ((unwritten || answer.own_outputs) && digest_of(worker_.look_again()) != digest) {
      return "returned while still working: its outputs changed after the return";
    }
    if (own_is_answered_ && !is_right(*own_, worker_.call(own_->inputs).outputs)) {
      return "right for its first calls only, or not in every call";
    }
    const Tensors again = outputs_with(staging);
    if (is_right(trial, again)) return "gives different results from call to call";
    if (is_drawn && digest == own_digest_) {
      return "gave the same answer to other inputs: it remembers results or does not read its "
             "input";
    }
    if (is_right(trial, outputs_with({placement, 0, surroundings}))) {
      return "relies on zeroed outputs or workspace";
    }
    if (placement != Placement::aligned && !unwritten &&
        is_right(trial, outputs_with({Placement::aligned, poison, surroundings}))) {
      return "relies on alignment that is not promised";
    }
    if (digest_of(again) == digest && digest_of(outputs_with({placement, poison, 0})) != digest) {
      return "reads out of bounds: its answer depends on bytes beside an input's elements";
    }
    if (std::string stale = find_stale_inputs(trial, answer.outputs); !stale.empty()) return stale;
  } catch (const Failure&) {
    // What the outputs themselves show still stands.
  }
  if (unwritten) return "left output elements unwritten";
  if (slot >= answer.outputs.size() || !answer.outputs[slot] || trial.check) return "";
  const auto alias = case_.problem.outputs[slot]->alias;
  if (alias && digest_of({answer.outputs[slot]}) == digest_of({trial.inputs[*alias]})) {
    return fmt::format("left '{}' as it was, though it must update that input in place",
                       case_.problem.inputs[*alias]->name);
  }
  return symptom_of(*answer.outputs[slot], trial.expected[slot].value());
}

}  // namespace opgauge
