#include "run/reference.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cases/limits.hpp"
#include "run/session.hpp"
#include "verify/onnx_choices.hpp"
#include "worker/digest.hpp"
#include "worker/link/wire.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

void check_declared_shapes(const Case& the_case, const Tensors& expected) {
  for (std::size_t slot = 0; slot < expected.size(); ++slot) {
    const auto& declared = the_case.expectations[slot].declared_shape;
    const auto& output = expected[slot];
    if (!declared || !output || shape_fits(output->shape(), *declared)) continue;
    fail_as(Status::invalid,
            "{}: output '{}' is declared with shape {}, but the reference gives {}; correct the "
            "shape or leave it out",
            the_case.place, the_case.problem.outputs[slot].value().name, format_shape(*declared),
            format_shape(output->shape()));
  }
}

// A user's reference may well compute in float64, whatever the case's dtype.
void settle_dtypes(const Case& the_case, Tensors& outputs) {
  for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
    auto& output = outputs[slot];
    if (!output ||
        !(has(the_case.problem, Facet::shapes) || the_case.expectations.at(slot).declared_dtype))
      continue;
    const Operand& wanted = the_case.problem.outputs.at(slot).value();
    if (is_floating(output->dtype()) != is_floating(wanted.layout.dtype) ||
        is_complex(output->dtype()) != is_complex(wanted.layout.dtype)) {
      fail_as(Status::error, "it gave {} for output '{}', which is {}", name_of(output->dtype()),
              wanted.name, name_of(wanted.layout.dtype));
    }
    if (is_inexact(output->dtype())) output = output->converted(wanted.layout.dtype);
  }
}

// A damaged file is the case's fault, which passing to another reference would hide.
Tensors stored_outputs(const Case& the_case) {
  try {
    return load_golden(the_case);
  } catch (const Error& error) {
    throw Failure(Status::invalid, error.what());
  }
}

bool share_memory(const Tensors& first, const Tensors& second) {
  return std::ranges::equal(first, second, [](const auto& a, const auto& b) {
    return a && b ? a->data() == b->data() : !a && !b;
  });
}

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

Trial References::compute(const Case& the_case, Tensors inputs,
                          std::vector<ReferenceAttempt>& attempts) {
  std::vector<std::string> reasons;
  for (Judge* judge : judges_.for_problem(the_case.problem)) {
    const std::string& name = judge->costs.reference;
    try {
      if (judge == &judges_.gpu()) held_.clear();
      Evaluation evaluation =
          judges_.evaluate(*judge, the_case.problem, inputs, options_.validator != Validator::cpu);
      if (evaluation.stayed_on_device) held_ = evaluation.outputs;
      settle_dtypes(the_case, evaluation.outputs);
      const PhaseTimes& phases = evaluation.phases;
      attempts.push_back({name, "", phases.prepare_ms, phases.execute_ms, phases.materialize_ms});
      return {std::move(inputs),
              std::move(evaluation.outputs),
              {},
              name,
              "",
              std::move(evaluation.allowed_errors)};
    } catch (const Failure& failure) {
      attempts.push_back({name, fails_run(failure.status()) ? "error" : "declined"});
      reasons.push_back(fmt::format("{}: {}", judge->worker.source().location, failure.what()));
    } catch (const Error& unsynchronized) {
      attempts.push_back({name, "error"});
      fail("{}: {}", judge->worker.source().location, unsynchronized.what());
    }
  }
  fail_as(Status::error, "unverifiable: {}{}", fmt::join(reasons, "; "),
          judges_.advice_for(the_case.problem));
}

Trial References::read_stored(const Case& the_case, Tensors inputs) {
  if (!has_golden(the_case)) {
    attempts_.push_back({"golden", "declined"});
    fail_as(Status::error, "unverifiable: --verification-mode is golden, but {}",
            "the case does not store all of its outputs");
  }
  attempts_.push_back({"golden", "error"});
  const Stopwatch watch;
  Trial trial{std::move(inputs), stored_outputs(the_case), {}, "golden"};
  attempts_.back() = {"golden", "", 0.0, watch.milliseconds(), 0.0};
  return trial;
}

// Gives the time that the upload took, or 0 if the device has them already.
double References::hold_on_device(const Tensors& expected) {
  if (share_memory(held_, expected)) return 0;
  held_.clear();
  if (judges_.gpu().start().device.kind == "cpu") fail("this machine has no CUDA or OpenCL device");
  const double milliseconds = judges_.gpu().worker.hold(expected);
  held_ = expected;
  return milliseconds;
}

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

std::optional<Tensor> References::product_on_gpu(Node node, const Tensor& a, const Tensor& b) {
  std::ranges::fill(node.inputs, absent_value);
  node.inputs.at(0) = 0;
  node.inputs.at(1) = 1;
  Problem problem;
  Tensors inputs = {a, b};
  for (const auto& input : inputs)
    problem.inputs.emplace_back(Operand{"factor", {DType::float64, input.value().shape()}});
  problem.inputs.resize(node.inputs.size());
  inputs.resize(node.inputs.size());
  node.outputs = {static_cast<int>(inputs.size())};
  problem.nodes = {std::move(node)};
  problem.outputs = {Operand{"product"}};
  held_.clear();
  try {
    problem.outputs[0]->layout = infer_outputs(problem).at(0).value();
    return judges_.evaluate(judges_.gpu(), problem, inputs, false).outputs.at(0);
  } catch (const Failure&) {
    return std::nullopt;
  }
}

std::vector<Budget> References::budgets_for(const Problem& problem, const Tensors& inputs,
                                            const Tensors& expected, Strain strain, bool uses_gpu) {
  ProductHelper helper;
  if (uses_gpu) helper = std::bind_front(&References::product_on_gpu, this);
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
  if (!is_drawn) trial.settle_criteria();
  set_measurement(the_case, trial, conditions);
  set_check(the_case, trial);
  trial.recompute = [this, problem = the_case.problem](const Tensors& inputs) {
    held_.clear();
    return judges_.compute_aside(problem, inputs);
  };
  if (!trial.check) set_open_answers(the_case.problem, trial);
  if (options_.validator == Validator::cpu ||
      (options_.validator == Validator::automatic && !share_memory(held_, trial.expected))) {
    return 0;
  }
  const auto as_validator = [this](const auto& step) {
    try {
      return step();
    } catch (const Error& error) {
      held_.clear();
      judges_.gpu().worker.stop();
      fail("the GPU validator failed: {}", error.what());
    }
  };
  trial.settle_criteria();
  for (std::size_t slot = 0; slot < trial.criteria.size(); ++slot) {
    trial.criteria[slot].device_validator = [this, as_validator, slot, expected = trial.expected](
                                                const Tensor& got, const ElementRule& rule) {
      return as_validator([&] {
        hold_on_device(expected);
        return judges_.gpu().worker.compare(slot, got, rule);
      });
    };
  }
  return as_validator([&] { return hold_on_device(trial.expected); });
}

bool References::is_judged_on_gpu(const Trial& trial) {
  return trial.judge == judges_.gpu().costs.reference && !options_.benchmark_reference;
}

void References::confirm_by_cpu(const Problem& problem, const Trial& trial) {
  if (!is_judged_on_gpu(trial) || options_.verification != VerificationMode::automatic) return;
  const auto outputs = judges_.try_to_compute(problem, trial.inputs);
  const std::string mismatch = outputs ? trial.compare(problem, *outputs).mismatch : "";
  if (mismatch.empty()) return;
  judges_.gpu_fault =
      fmt::format("the GPU reference is not used, as the CPU's differs from it on {}: {}",
                  problem.op_name(), mismatch);
  throw Failure(Status::error, judges_.gpu_fault);
}

Trial References::ask(const Case& the_case, Tensors inputs) {
  const bool automatic =
      options_.verification == VerificationMode::automatic && options_.reference.empty();
  Trial trial;
  sensitivity_.reset();
  if (options_.verification == VerificationMode::golden || (automatic && has_golden(the_case))) {
    trial = read_stored(the_case, std::move(inputs));
  } else {
    trial = compute(the_case, std::move(inputs), attempts_);
    check_declared_shapes(the_case, trial.expected);
    // A case may store some of its outputs only.
    Tensors stored = automatic ? stored_outputs(the_case) : Tensors{};
    for (std::size_t slot = 0; slot < stored.size(); ++slot) {
      if (!stored[slot]) continue;
      trial.expected[slot] = std::move(stored[slot]);
      if (slot < trial.allowed_errors.size()) trial.allowed_errors[slot].reset();
    }
  }
  // Until the outputs are with the validator, the attempt stands as an error.
  ReferenceAttempt attempt = std::exchange(attempts_.back(), {trial.judge, "error"});
  attempt.materialize_ms.value() += set_criteria(the_case, trial, {}, false);
  attempts_.back() = std::move(attempt);
  return trial;
}

std::optional<Trial> References::ask_about_draw(const Case& the_case, Tensors inputs,
                                                const Conditions& conditions) {
  if (!judges_.can_compute(the_case.problem)) return std::nullopt;
  std::vector<ReferenceAttempt> unreported;
  Trial trial = compute(the_case, std::move(inputs), unreported);
  trial.reference_ms = unreported.back().execute_ms.value_or(0);
  set_criteria(the_case, trial, conditions, true);
  return trial;
}

std::vector<ReferenceAttempt> References::finish_case(Status outcome) {
  sensitivity_.reset();
  held_.clear();
  judges_.gpu().worker.release();
  std::vector<ReferenceAttempt> attempts = std::exchange(attempts_, {});
  if (attempts.empty() || !attempts.back().execute_ms) return attempts;
  if (outcome != Status::passed && outcome != Status::wrong) return {};
  attempts.back().status = outcome == Status::passed ? "verified" : "mismatch";
  return attempts;
}

}  // namespace opgauge
