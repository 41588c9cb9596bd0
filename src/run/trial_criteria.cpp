// How References completes a trial with all that judges an answer.
#include <algorithm>

#include "core/large_memory.hpp"
#include "run/reference.hpp"
#include "run/session.hpp"
#include "verify/onnx_choices.hpp"
#include "worker/digest.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {
namespace {

// Those of a sum over such an input all round the same way.
bool has_constant_input(const Tensors& inputs) {
  return std::ranges::any_of(inputs, [](const auto& input) {
    if (!input || !is_floating(input->dtype()) || input->size() < 16) return false;
    std::int64_t i = 1;
    while (i < input->size() && input->get(i) == input->get(0)) ++i;
    return i == input->size() && input->get(0) != 0 && input->get(0) != 1;
  });
}

}  // namespace

void References::set_check(const Case& the_case, Trial& trial) {
  Judge* judge = judges_.with_check(the_case.op);
  if (judge == nullptr) return;
  trial.check = [judge, problem = the_case.problem, inputs = trial.inputs,
                 expected = trial.expected](const Tensors& outputs) {
    try {
      return judge->worker.check(problem, inputs, outputs, expected);
    } catch (const Failure& failure) {
      fail_as(Status::error, "@engine.check failed: {}", failure.what());
    }
  };
}

void References::set_measurement(const Case& the_case, Trial& trial, const Conditions& conditions) {
  // The op's own budget leaves no room for the errors of a reference that is not opgauge's.
  const Problem& problem = the_case.problem;
  const bool has_other_judge =
      !is_strict(problem) && (!options_.reference.empty() || judges_.has_own_reference(problem));
  if ((has(problem, Facet::budget) && !has_other_judge) || !judges_.can_compute(problem)) return;
  if (!sensitivity_) {
    sensitivity_ =
        std::make_shared<Sensitivity>(problem, trial.inputs, trial.expected,
                                      [this](const Problem& retyped, const Tensors& inputs) {
                                        return judges_.try_to_compute(retyped, inputs);
                                      });
  }
  std::vector<std::size_t> slots;
  for (std::size_t slot = 0; slot < trial.expected.size(); ++slot) {
    const bool is_stated = slot < trial.allowed_errors.size() && trial.allowed_errors[slot];
    if (trial.expected[slot] && !is_stated) slots.push_back(slot);
  }
  trial.measured = std::make_shared<MeasuredBudget>(sensitivity_, trial.inputs, trial.expected,
                                                    slots, conditions, trial.judge == "golden");
}

void References::set_open_answers(const Problem& problem, Trial& trial) {
  const auto follow = [this, problem, inputs = trial.inputs, expected = trial.expected,
                       is_stored = trial.judge == "golden"](const Tensors& got) {
    auto followed = follow_onnx(problem, inputs, expected, got);
    return followed || is_stored ? followed : judges_.follow(problem, inputs, got);
  };
  std::string caveat;
  if (is_random(problem, trial.inputs)) {
    trial.measured.reset();  // It would take the randomness for rounding errors.
    caveat = random_caveat;
  }
  trial.open = std::make_shared<OpenAnswers>(trial.expected, follow, caveat);
}

std::vector<Budget> References::budgets_for(const Problem& problem, const Tensors& inputs,
                                            const Tensors& expected, Strain strain, bool uses_gpu) {
  ProductHelper helper;
  if (uses_gpu) helper = std::bind_front(&GpuAssistant::product, &gpu_);
  ExpectedOutputs* cache = judges_.session().expected_outputs();
  if (cache == nullptr) return error_budgets(problem, inputs, expected, strain, helper);
  const std::uint64_t key = digest_of(
      to_text({problem, problem.is_uncovered, strain, digest_of(inputs), digest_of(expected)}));
  if (const auto* known = std::get_if<std::vector<Budget>>(cache->find(key))) return *known;
  std::vector<Budget> budgets = error_budgets(problem, inputs, expected, strain, helper);
  cache->keep(key, budgets);
  return budgets;
}

// Gives the time spent moving the expected outputs to the validator's device.
double References::set_criteria(const Case& the_case, Trial& trial, Conditions conditions,
                                bool is_drawn) {
  if (!conditions.is_probe && !is_strict(the_case.problem) && has_constant_input(trial.inputs)) {
    conditions.strain = Strain::coherent;
  }
  trial.make_criteria = [this, the_case, is_drawn, strain = conditions.strain,
                         inputs = trial.inputs, expected = trial.expected,
                         errors = trial.allowed_errors, uses_gpu = is_judged_on_gpu(trial)] {
    std::vector<Criterion> criteria =
        criteria_from(budgets_for(the_case.problem, inputs, expected, strain, uses_gpu), the_case,
                      expected, errors);
    for (Criterion& criterion : criteria) criterion.budget_suffices = is_drawn;
    return criteria;
  };
  // Copies of the case's own trial then share them. A large one's are twice its size, so they
  // are kept only for an answer that needs them.
  if (!is_drawn && !has_large_tensor(trial.expected)) trial.criteria();
  set_measurement(the_case, trial, conditions);
  set_check(the_case, trial);
  trial.recompute = [this, problem = the_case.problem](const Tensors& inputs) {
    gpu_.note_held({});
    return judges_.compute_aside(problem, inputs);
  };
  if (!trial.check) set_open_answers(the_case.problem, trial);
  if (options_.validator == Validator::cpu ||
      (options_.validator == Validator::automatic && !gpu_.holds(trial.expected))) {
    return 0;
  }
  return gpu_.become_validator(trial);
}

}  // namespace opgauge
