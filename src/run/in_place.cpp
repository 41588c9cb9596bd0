#include "run/in_place.hpp"

#include <cmath>

#include "worker/digest.hpp"

namespace opgauge {
namespace {

DType widest_of(DType dtype) {
  if (is_complex(dtype)) return DType::complex128;
  return is_floating(dtype) && !is_sub_byte(dtype) ? DType::float64 : dtype;
}

std::optional<Tensors> unrounded_outputs(const Problem& problem, const Trial& trial,
                                         Judges& judges) {
  const auto can_round = [](const auto& output) {
    return output && output->alias && widest_of(output->layout.dtype) != output->layout.dtype;
  };
  if (std::ranges::none_of(problem.outputs, can_round)) return trial.expected;
  return judges.try_to_compute(retyped(problem, widest_of), retyped(trial.inputs, widest_of));
}

// Memory moves in lines, so a short gap between two changes spares nothing.
std::int64_t count_touched(const Tensor& before, const Tensor& after) {
  const std::int64_t per_line = 512 / bit_size_of(before.dtype());
  std::int64_t touched = 0;
  std::int64_t last = -per_line - 1;
  for (std::int64_t i = 0; i < before.size(); ++i) {
    if (before.same_bits(after, i)) continue;
    touched += i - last <= per_line ? i - last : 1;
    last = i;
  }
  return touched;
}

// Tries other values in the aliased input alone, and sees which results depend on them.
std::int64_t count_read(const Problem& problem, std::size_t slot, const Trial& trial,
                        std::int64_t touched, Judges& judges) {
  const std::size_t source = problem.outputs[slot].value().alias.value();
  const Tensor& before = trial.inputs[source].value();
  const Tensor& after = trial.expected[slot].value();
  if (before.size() == 0) return 0;
  Tensors inputs = trial.inputs;
  inputs[source] = similar_values(before, 0);
  const auto usual = judges.try_to_compute(problem, trial.inputs);
  auto other = judges.try_to_compute(problem, inputs);
  if (!usual || !other || digest_of(inputs) == digest_of(trial.inputs)) return touched;

  const Tensor first = usual->at(slot).value();
  const Tensor second = std::exchange(other->at(slot), first).value();
  if (digest_of(*other) != digest_of(*usual)) return before.size();
  if (first.dtype() != second.dtype() || first.shape() != before.shape() ||
      second.shape() != before.shape())
    return touched;
  for (std::int64_t i = 0; i < before.size(); ++i) {
    if (!before.same_bits(after, i) && !first.same_bits(second, i)) return touched;
  }
  return 0;
}

bool is_comparable(const Trial& trial, std::size_t slot, std::size_t source) {
  const Tensor& before = trial.inputs[source].value();
  const Tensor& after = trial.expected[slot].value();
  return before.dtype() == after.dtype() && before.shape() == after.shape();
}

}  // namespace

void mark_untouched(const Problem& problem, const std::vector<Trial*>& trials, Judges& judges) {
  if (!problem.has_aliases()) return;
  Tensors masks(problem.outputs.size());
  for (const Trial* trial : trials) {
    const std::optional<Tensors> unrounded = unrounded_outputs(problem, *trial, judges);
    // One rounded answer cannot tell a small update from none.
    if (!unrounded && trials.size() == 1) return;
    for (std::size_t slot = 0; slot < masks.size(); ++slot) {
      const auto& output = problem.outputs[slot];
      if (!output || !output->alias || !is_inexact(output->layout.dtype)) continue;
      if (!is_comparable(*trial, slot, *output->alias)) return;
      const Tensor before = trial->inputs[*output->alias]->parts();
      const Tensor after = trial->expected[slot]->parts();
      const bool is_usable = unrounded && unrounded->at(slot)->parts().shape() == after.shape();
      const Tensor exact = is_usable ? unrounded->at(slot)->parts() : after;
      const bool is_first = !masks[slot];
      if (is_first) masks[slot] = Tensor(DType::boolean, before.shape());
      bool* untouched = masks[slot]->data<bool>();
      for (std::int64_t i = 0; i < before.size(); ++i) {
        // Arithmetic on a NaN may give any NaN.
        const bool stays = before.same_bits(after, i) && exact.get(i) == before.get(i);
        untouched[i] = stays && (is_first || untouched[i]);
      }
    }
  }
  for (Trial* trial : trials) {
    for (std::size_t slot = 0; slot < masks.size(); ++slot)
      trial->criteria()[slot].untouched = masks[slot];
  }
}

double spared_bytes(const Problem& problem, const Trial& trial, Judges& judges) {
  double spared = 0;
  for (std::size_t slot = 0; slot < problem.outputs.size(); ++slot) {
    const auto& output = problem.outputs[slot];
    if (!output || !output->alias || !is_comparable(trial, slot, *output->alias)) continue;
    const Tensor& before = trial.inputs[*output->alias].value();
    const std::int64_t written = count_touched(before, trial.expected[slot].value());
    // An op that opgauge knows has said what it reads.
    const std::int64_t read = reads_whole_inputs(problem)
                                  ? before.size()
                                  : count_read(problem, slot, trial, written, judges);
    spared += packed_bytes(before.dtype(), 2 * before.size() - written - read);
  }
  return spared;
}

}  // namespace opgauge
