#include "run/verifier.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/random.hpp"
#include "run/in_place.hpp"
#include "verify/leaning.hpp"
#include "verify/onnx_choices.hpp"
#include "worker/digest.hpp"

namespace opgauge {
namespace {

// Draw 0 is the first probing one, and the timed ones follow it.
constexpr int reweighted_draw = 1000;
constexpr double slow_reference_ms = 250;

std::string weakness_of(const Tensors& expected) {
  bool all_zero = true;
  bool all_nan = true;
  bool any = false;
  for (const auto& tensor : expected) {
    if (!tensor) continue;
    const Tensor parts = tensor->parts();
    for (std::int64_t i = 0; i < parts.size() && (all_zero || all_nan); ++i) {
      any = true;
      all_zero = all_zero && parts.get(i) == 0;
      all_nan = all_nan && std::isnan(parts.get(i));
    }
  }
  if (!any || !(all_zero || all_nan)) return "";
  return fmt::format("the expected output is all {}, so this case proves little",
                     all_zero ? "zero" : "NaN");
}

bool accepts_unwritten_outputs(const Trial& trial) {
  Tensors spoiled = trial.expected;
  for (auto& output : spoiled) {
    if (!output) continue;
    output = output->clone();
    std::memset(output->data(), second_poison, output->bytes());
    clear_unused_bits(*output);
  }
  try {
    return digest_of(spoiled) != digest_of(trial.expected) && trial.check(spoiled).empty();
  } catch (const Failure&) {
    return false;
  }
}

}  // namespace

CallResult Verifier::call(const Trial& trial, const Staging& staging, std::string_view circumstance,
                          bool may_decline) {
  try {
    CallResult answer = worker_.call(trial.inputs, staging);
    result_.calls_checked = result_.calls_checked.value_or(0) + 1;
    return answer;
  } catch (const Failure& failure) {
    if (failure.status() == Status::declined && !may_decline) {
      fail_as(Status::error, "{}declined what it had answered: {}", circumstance, failure.what());
    }
    if (fails_run(failure.status())) dump_failure(options_, case_, trial, {}, result_);
    if (!trial.regime.empty() && is_refusal(failure)) {
      fail_as(Status::declined, "{}{}", circumstance, failure.what());
    }
    throw Failure(failure.status(), fmt::format("{}{}", circumstance, failure.what()),
                  in_call(failure.record(), trial, staging));
  }
}

void Verifier::judge(const Trial& trial, const CallResult& answer, const Staging& staging,
                     std::string_view circumstance) {
  const OutputsComparison comparison = trial.compare(case_.problem, answer.outputs);
  const bool is_right = comparison.mismatch.empty();
  if (!trial.check) {
    result_.budget_used =
        std::max(is_right ? result_.budget_used.value_or(0) : 0, comparison.budget_used);
  }
  if (is_right) return;
  references_.confirm_by_cpu(case_.problem, trial);
  dump_failure(options_, case_, trial, answer.outputs, result_);
  throw wrong_answer(trial, answer, comparison, staging, circumstance);
}

CallResult Verifier::ask(const Trial& trial, const Staging& staging, std::string_view circumstance,
                         bool may_decline) {
  CallResult answer = call(trial, staging, circumstance, may_decline);
  judge(trial, answer, staging, circumstance);
  return answer;
}

std::optional<CallResult> Verifier::ask_drawn(const DrawnTrial& trial, const Staging& staging,
                                              std::string_view circumstance) {
  if (!trial.may_disagree) {
    try {
      return ask(trial, staging, circumstance, true);
    } catch (const Failure& failure) {
      if (failure.status() != Status::declined) throw;
      result_.warnings.emplace_back(failure.what());
      return std::nullopt;
    }
  }
  // The kernel may rely on what these inputs no longer keep. So it is at fault only if it is right
  // once it has been prepared again.
  const auto right_answer = [&]() -> std::optional<CallResult> {
    try {
      CallResult answer = worker_.call(trial.inputs, staging);
      if (trial.compare(case_.problem, answer.outputs).mismatch.empty()) return answer;
    } catch (const Failure&) {
      // As a wrong answer.
    }
    prepare_again_(case_.problem.inputs, trial.inputs);
    return std::nullopt;
  };
  if (auto answer = right_answer()) return answer;
  if (!right_answer()) return std::nullopt;
  fail_as(Status::wrong,
          "{}right only once it is prepared again: it remembers results, or keeps "
          "an input that is not constant",
          circumstance);
}

std::vector<bool> Verifier::weight_slots() const {
  std::vector<bool> slots;
  for (const auto& input : case_.problem.inputs) slots.push_back(input && input->is_weight);
  return slots;
}

// Stored outputs may follow other rules than the reference does; then only they can judge.
bool Verifier::can_judge_other_inputs() {
  const Trial& own = own_.value();
  if (!can_draw_ && own.judge == "golden") {
    const auto again = references_.ask_about_draw(case_, own.inputs);
    can_draw_ = again && own.compare(case_.problem, again->expected).mismatch.empty();
  }
  return can_draw_ != false;
}

std::optional<Verifier::DrawnTrial> Verifier::draw(DrawRequest request, std::uint64_t number) {
  if (can_draw_ == false) return std::nullopt;
  request.seed = random_bits(options_.draw_seed, number);
  try {
    std::optional<Draw> drawn = inputs_.draw(request);
    if (!drawn) return std::nullopt;
    if (can_judge_other_inputs()) {
      try {
        if (auto trial = references_.ask_about_draw(case_, std::move(drawn->inputs))) {
          return DrawnTrial{std::move(*trial), drawn->may_disagree};
        }
      } catch (const Failure&) {
        if (drawn->may_disagree) return std::nullopt;
        throw;
      }
    }
    result_.warnings.emplace_back(
        "not tried on other inputs: only its stored outputs can judge it");
  } catch (const Failure& failure) {
    result_.warnings.push_back(fmt::format("not tried on other inputs: {}", failure.what()));
  }
  can_draw_ = false;
  return std::nullopt;
}

void Verifier::note_weaknesses(const Trial& trial) {
  if (std::string weakness = weakness_of(trial.expected); !weakness.empty()) {
    result_.warnings.push_back(std::move(weakness));
  }
  if (!trial.check) return;
  if (references_.judges().checks_as_random(case_.op)) {
    result_.warnings.emplace_back(random_caveat);
    return;
  }
  if (has(case_.problem, Facet::reference)) {
    result_.warnings.emplace_back("judged by an @engine.check, and not by the op's own comparison");
  }
  if (accepts_unwritten_outputs(trial)) {
    result_.warnings.emplace_back(
        "its @engine.check also accepts outputs that were never written, so this proves little");
  }
}

void Verifier::note_truncation(const Trial& trial, const Tensors& outputs) {
  for (std::size_t slot = 0; slot < trial.expected.size(); ++slot) {
    const auto& want = trial.expected[slot];
    if (!want || !is_truncated(outputs[slot].value(), *want)) continue;
    result_.warnings.push_back(fmt::format(
        "output '{}' is biased: it is cut towards zero, and not rounded to the nearest {}",
        case_.problem.outputs[slot].value().name, name_of(want->dtype())));
  }
}

Trial Verifier::verify() {
  // The engine goes first, so that a case that it declines costs no reference.
  CallResult first = call({inputs_.own()}, {}, "", true);
  Trial& own = own_.emplace(references_.ask(case_, inputs_.own()));
  own_digest_ = digest_of(first.outputs);
  if (are_identical(first.outputs, own.expected)) first.outputs = own.expected;  // frees a copy
  result_.reference = own.judge;
  note_weaknesses(own);
  judge(own, first, {}, "");
  note_truncation(own, first.outputs);
  if (own.open && !own.open->caveat().empty()) result_.warnings.push_back(own.open->caveat());

  const bool guards = options_.worker.timing.guards;
  const Problem& problem = case_.problem;
  auto fresh = guards ? draw({.held = weight_slots()}, 0) : std::nullopt;
  const bool has_slow_reference = fresh && fresh->reference_ms > slow_reference_ms;
  // These values lie in [-1, 1], whatever the case's own are.
  if (fresh) fresh->is_well_conditioned = has(problem, Facet::draws);
  auto reweighted = guards && problem.has_weights() ? draw({}, reweighted_draw) : std::nullopt;
  if (problem.has_aliases()) {
    std::vector<Trial*> trials = {&own};
    if (fresh) trials.push_back(&*fresh);
    if (reweighted) trials.push_back(&*reweighted);
    mark_untouched(problem, trials, references_.judges());
    judge(own, first, {}, "");
  }
  if (!guards) return own;
  own_is_answered_ = true;
  result_.outputs_guarded = !first.own_outputs;

  // New values at the old addresses.
  if (fresh) ask_drawn(*fresh, {.poison = second_poison}, on_drawn_inputs);
  if (digest_of(ask(own, {.poison = second_poison, .guards_allocations = true}, "").outputs) !=
          own_digest_ &&
      !own.check && !is_random(problem, own.inputs)) {
    result_.warnings.emplace_back("its results differ from call to call, within the error budget");
  }
  if (reweighted) ask_drawn(*reweighted, {}, "prepared again for freshly drawn constant inputs: ");
  has_drawn_ = fresh || reweighted;
  if (keeps_drawn_) probing_ = reweighted ? reweighted : fresh;
  fresh = reweighted = std::nullopt;
  ask(own, {Placement::misaligned}, "with tensors aligned to their element size only: ");
  ask(own, {Placement::at_page_end, second_poison},
      "with tensors that end at a guard page, where a read or write past the end traps: ");
  try_probes(first.outputs, has_slow_reference);
  if (!has_drawn_ && probes_tried_ == 0 && can_draw_ != false &&
      references_.judges().has_own_reference(problem)) {
    result_.warnings.emplace_back("not tried on other inputs: give one of them a random fill");
  }
  return own;
}

}  // namespace opgauge
