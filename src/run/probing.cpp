// The Verifier's probes: other values, and other strides.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/blocks.hpp"
#include "run/verifier.hpp"
#include "verify/probe_criteria.hpp"

namespace opgauge {
namespace {

// Beyond these, the regimes share two draws.
constexpr std::int64_t most_elements = 1 << 18;
constexpr double most_flops = 1e8;

bool is_large(const Problem& problem, const Trial& own) {
  for (const Tensors* tensors : {&own.inputs, &own.expected}) {
    for (const auto& tensor : *tensors) {
      if (tensor && tensor->size() > most_elements) return true;
    }
  }
  return work_of(problem, own.inputs, own.expected).flops > most_flops;
}

template <class Predicate>
bool all_outputs(const Trial& trial, const Predicate& holds) {
  for (std::size_t slot = 0; slot < trial.expected.size(); ++slot) {
    const auto& want = trial.expected[slot];
    if (want && !holds(*want, trial.criteria()[slot])) return false;
  }
  return true;
}

bool holds_only_integers(const Tensor& values) {
  std::int64_t i = 0;
  while (i < values.size() && std::abs(values.get(i)) < 100 && std::fmod(values.get(i), 1) == 0)
    ++i;
  return i == values.size() && i >= 16;
}

// Whether its first row could be a softmax's.
bool holds_weights(const Tensor& values) {
  if (!is_floating(values.dtype()) || values.shape().empty() || values.size() == 0) return false;
  double sum = 0;
  for (std::int64_t i = 0; i < values.shape().back(); ++i) {
    if (!(values.get(i) >= 0)) return false;
    sum += values.get(i);
  }
  return std::abs(sum - 1) < 0.01;
}

ProbeChoice choose_probes(const Problem& problem, const Trial& own) {
  const bool is_known = has(problem, Facet::budget);
  const auto selects = [&](const Tensor& want, const Criterion& criterion) {
    if (!is_inexact(want.dtype())) return true;
    if (is_known) return !criterion.budget.allowed_error;
    if (holds_only_integers(want)) return true;
    // A 16-bit tensor of any length holds most values of its range.
    return size_of(want.dtype()) > 2 && may_be_copied(want, own.inputs);
  };
  const bool only_compares = all_outputs(own, selects);
  const auto is_unlike_input = [&](const Tensor& want, const Criterion&) {
    return own.inputs.empty() || !own.inputs[0] || own.inputs[0].value().size() != want.size();
  };
  // A check has a tolerance of its own, which was written for the case's values.
  return {.is_large = is_large(problem, own),
          .is_known_op = is_known,
          .only_compares = only_compares,
          .only_ties = own.check && !only_compares,
          .has_output_like_input = !all_outputs(own, is_unlike_input),
          .gives_weights = all_outputs(
              own, [](const Tensor& want, const Criterion&) { return holds_weights(want); })};
}

std::vector<OwnAnswer> own_answers_of(const Problem& problem, const Trial& own,
                                      const Tensors& outputs) {
  std::vector<OwnAnswer> answers(own.expected.size());
  for (std::size_t slot = 0; slot < answers.size(); ++slot) {
    const auto& want = own.expected[slot];
    if (!want) continue;
    answers[slot] = measure_answer(outputs[slot].value(), *want, own.criteria()[slot], own.inputs);
    answers[slot].is_of_known_op = has(problem, Facet::budget);
    answers[slot].is_measured =
        own.measured && own.measured->can_measure(slot) && !problem.precision;
  }
  return answers;
}

// Where the values decide an output's size, the kernel has room for the case's own alone.
bool fit_declared_shapes(const Problem& problem, const Tensors& expected) {
  return std::ranges::equal(problem.outputs, expected, [](const auto& output, const auto& want) {
    return !output || !want || !output->layout.is_known() || output->layout.shape == want->shape();
  });
}

std::string range_text(const Tensor& values) {
  const Tensor parts = values.parts();
  const auto [low, high] = range_of(parts);
  if (!is_floating(parts.dtype())) return fmt::format("{:.0f} to {:.0f}", low, high);
  return fmt::format("{:.6g} to {:.6g}", low, high);
}

struct ProbeText {
  std::string circumstance;
  std::string advice;
};

ProbeText text_of(const Case& the_case, const Probe& probe, const Tensors& values) {
  std::vector<std::string> ranges;
  std::vector<std::string> names;
  for (const std::size_t number : probe.numbers) {
    names.push_back(fmt::format("'{}'", input_at(the_case, number).first->name));
    ranges.push_back(fmt::format("{} from {}", names.back(), range_text(values[number].value())));
  }
  std::string advice = fmt::format(R"(if such values never occur, give {} a "domain": [low, high])",
                                   fmt::join(names, " or "));
  if (probe.conditions.noise == Conditions::Noise::by_value) {
    advice = "on ties the reference decides the winner; if any will do, judge by an @engine.check";
  }
  return {fmt::format("on a probe with {} ({}): ", probe.regime, fmt::join(ranges, ", ")), advice};
}

// With a gap after each row, and with one after each element.
std::vector<Shape> padded_strides(const Layout& layout) {
  std::vector<Shape> choices;
  for (const std::int64_t step : {1, 2}) {
    Shape strides(layout.shape.size());
    std::int64_t stride = step;
    for (std::size_t axis = strides.size(); axis-- > 0;) {
      strides[axis] = stride;
      // Sixteen elements keep each row aligned as the dense one was.
      stride = stride * layout.shape[axis] + 16;
    }
    if (!Layout{layout.dtype, layout.shape, strides}.is_dense()) choices.push_back(strides);
  }
  return choices;
}

}  // namespace

void Verifier::try_probe(const Probe& probe, const std::vector<OwnAnswer>& own_answers) {
  const Problem& problem = case_.problem;
  const Tensors values = probe.make();
  std::optional<Trial> asked;
  try {
    asked = references_.ask_about_draw(case_, inputs_.with(values), probe.conditions);
    if (asked && asked->check && !asked->check(asked->expected).empty()) return;
  } catch (const Failure&) {
    return;  // The reference does not take such values.
  }
  if (!asked || !fit_declared_shapes(problem, asked->expected)) return;
  Trial& trial = *asked;
  if (probe.conditions.scope == Conditions::Scope::reductions &&
      !gives_masks_a_meaning(values[probe.numbers[0]].value(), trial.expected)) {
    return;
  }
  trial.regime = probe.regime;
  ++probes_tried_;

  const auto [circumstance, advice] = text_of(case_, probe, values);
  try {
    const CallResult answer = call(trial, {}, circumstance, true);
    if (trial.is_met_exactly_by(answer.outputs)) return;
    for (std::size_t slot = 0; slot < trial.expected.size(); ++slot) {
      const auto& want = trial.expected[slot];
      if (!want) continue;
      // No tolerance makes an answer right that does not depend on the values.
      const bool is_idle = own_answers[slot].is_trivial && slot < answer.outputs.size() &&
                           answer.outputs[slot] &&
                           is_trivial(answer.outputs[slot].value(), *want, trial.inputs);
      ease_for_probe(trial.criteria()[slot], *want, probe.conditions, own_answers[slot], is_idle);
    }
    // Another engine is a poor judge of a known op on such values, so ours has a say.
    if (has(problem, Facet::reference) && !options_.reference.empty() &&
        !trial.compare(problem, answer.outputs).mismatch.empty()) {
      const Tensors exact = evaluate_reference(problem, trial.inputs);
      if (compare_outputs(problem, answer.outputs, exact, trial.criteria()).mismatch.empty())
        return;
    }
    const std::optional<double> budget_used = result_.budget_used;
    judge(trial, answer, {}, circumstance);
    result_.budget_used = budget_used;
  } catch (const Failure& failure) {
    if (failure.status() != Status::declined) {
      throw Failure(failure.status(), fmt::format("{}\n{}", failure.what(), advice),
                    failure.record());
    }
    if (!std::exchange(has_refused_probe_, true)) result_.warnings.emplace_back(failure.what());
  }
}

// A kernel that takes every tensor for dense has never claimed to know strides, and the case gives
// it none. One that handles or declines some layouts has, and answers for the rest.
void Verifier::try_strides() {
  const Trial& own = own_.value();
  struct Miss {
    Operands layouts;
    std::size_t slot;
  };
  std::vector<Miss> misses;
  std::vector<bool> is_declined(own.inputs.size());
  bool is_ever_right = false;
  bool has_prepared = false;
  for (std::size_t slot = 0; slot < std::min<std::size_t>(own.inputs.size(), 3); ++slot) {
    const auto& input = case_.problem.inputs[slot];
    if (!input || input->constant || input->is_weight || case_.problem.is_aliased(slot)) continue;
    const Layout& layout = input->layout;
    const bool is_matrix = layout.shape.size() >= 2 && element_count(layout.shape) >= 2;
    if (!is_matrix || !layout.is_dense() || is_sub_byte(layout.dtype)) continue;
    for (const Shape& strides : padded_strides(layout)) {
      Operands layouts = case_.problem.inputs;
      layouts[slot].value().layout.strides = strides;
      has_prepared = true;
      try {
        prepare_again_(layouts, own.inputs);
        const Tensors outputs = worker_.call(own.inputs).outputs;
        result_.calls_checked = result_.calls_checked.value_or(0) + 1;
        if (own.compare(case_.problem, outputs).mismatch.empty()) {
          is_ever_right = true;
        } else {
          misses.push_back({layouts, slot});
        }
      } catch (const Failure& failure) {
        // A Python kernel declines as often by an assertion as by Decline.
        if (failure.status() == Status::declined || failure.status() == Status::error) {
          is_declined[slot] = true;
        } else {
          misses.push_back({layouts, slot});
        }
      }
    }
  }
  for (const auto& [layouts, slot] : misses) {
    if (!is_ever_right && !is_declined[slot]) continue;
    const Operand& input = layouts[slot].value();
    Trial trial = own;
    trial.regime = "other strides";
    prepare_again_(layouts, own.inputs);
    ask(trial, {},
        fmt::format(
            "on a probe with other strides ('{}' at {}), which it should follow or decline: ",
            input.name, format_shape(input.layout.strides)));
  }
  if (has_prepared) prepare_again_(case_.problem.inputs, own.inputs);
}

void Verifier::try_probes(const Tensors& own_answer, bool has_slow_reference) {
  // A copy, so that criteria that no answer has needed do not outlast this.
  std::optional<Trial> own = own_;
  ProbeChoice choice = choose_probes(case_.problem, own.value());
  if (!choice.is_large) try_strides();
  choice.is_large = choice.is_large || has_slow_reference;
  choice.seed = probe_seed_in(options_.draw_seed);

  std::vector<ProbedInput> inputs = probed_inputs(case_, inputs_.own_values());
  std::erase_if(inputs,
                [&](const auto& input) { return inputs_.may_come_from_hook(input.number); });
  const auto is_copy = [](const Tensor&, const Criterion& criterion) {
    return criterion.budget.match == Match::bits && !criterion.tolerance;
  };
  const bool has_keys = std::ranges::count(inputs, ProbedInput::Kind::key, &ProbedInput::kind) > 0;
  if (inputs.empty() || (all_outputs(own.value(), is_copy) && !has_keys)) return;
  try {
    if (!can_judge_other_inputs()) return;
  } catch (const Failure&) {
    return;
  }

  if (!own_.value().make_criteria) own = own_;  // with what comparisons have measured since
  const auto own_answers = own_answers_of(case_.problem, own.value(), own_answer);
  own.reset();
  const std::vector<Probe> probes = probes_for(inputs, choice);
  for (const Probe& probe : probes) try_probe(probe, own_answers);
  if (probes_tried_ == 0 && !probes.empty() && has_drawn_) {
    result_.warnings.emplace_back("not probed: its reference takes none of the probes' values");
  }
}

}  // namespace opgauge
