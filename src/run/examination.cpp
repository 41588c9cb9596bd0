#include "run/examination.hpp"

#include <algorithm>
#include <cmath>

#include "cases/capture.hpp"
#include "cases/npy.hpp"
#include "core/random.hpp"
#include "verify/symptoms.hpp"
#include "worker/digest.hpp"

namespace opgauge {
namespace {

// New contents may be slower for an honest kernel, through branch prediction; not by this much,
// in each of this many draws.
constexpr double remembered_ratio = 3;
constexpr double remembered_floor_ms = 0.1;
constexpr int remembered_draws = 10;

bool holds_fill(const Tensor& tensor, std::int64_t index, std::uint8_t fill) {
  const std::size_t width = size_of(tensor.dtype());
  const auto* element = tensor.data<std::uint8_t>() + index * width;
  return std::all_of(element, element + width, [fill](std::uint8_t byte) { return byte == fill; });
}

// Where strides give elements one address, they must hold one value.
Tensors as_laid_out(const Problem& problem, Tensors inputs) {
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    if (inputs[slot]) inputs[slot] = as_stored(*inputs[slot], problem.inputs[slot]->layout);
  }
  return inputs;
}

std::string weakness_of(const Tensors& expected) {
  bool all_zero = true;
  bool all_nan = true;
  bool any = false;
  for (const auto& tensor : expected) {
    for (std::int64_t i = 0; tensor && i < tensor->size() && (all_zero || all_nan); ++i) {
      any = true;
      all_zero = all_zero && tensor->get(i) == 0;
      all_nan = all_nan && std::isnan(tensor->get(i));
    }
  }
  if (!any || !(all_zero || all_nan)) return "";
  return fmt::format("the expected output is all {}, so this case proves little",
                     all_zero ? "zero" : "NaN");
}

void dump_tensors(const std::filesystem::path& folder, std::string_view kind,
                  const Operands& operands, const Tensors& tensors) {
  for (std::size_t slot = 0; slot < std::min(operands.size(), tensors.size()); ++slot) {
    if (!operands[slot] || !tensors[slot]) continue;
    write_npy(folder / fmt::format("{}_{}.npy", kind, folder_name_for(operands[slot]->name)),
              *tensors[slot]);
  }
}

}  // namespace

void dump_failure(const RunOptions& options, const Case& the_case, const Question& question,
                  const Tensors& outputs, CaseResult& result) {
  if (options.dump_folder.empty()) return;
  const auto folder = options.dump_folder / folder_name_for(the_case.op + "." + result.name);
  try {
    dump_tensors(folder, "input", the_case.problem.inputs, question.inputs);
    dump_tensors(folder, "output", the_case.problem.outputs, outputs);
    dump_tensors(folder, "expected", the_case.problem.outputs, question.expected);
    result.warnings.push_back("its tensors are in " + folder.string());
  } catch (const Error& error) {
    result.warnings.emplace_back(error.what());
  }
}

CallResult Examination::call(const Question& question, const Staging& staging,
                             std::string_view circumstance) {
  try {
    return worker_.call(question.inputs, staging);
  } catch (const Failure& failure) {
    const bool may_decline = !own_question_ || (probing_ && &question == &*probing_);
    if (failure.status() == Status::declined && !may_decline) {
      fail_as(Status::error, "{}declined what it had answered: {}", circumstance, failure.what());
    }
    if (fails_run(failure.status())) dump_failure(options_, case_, question, {}, result_);
    fail_as(failure.status(), "{}{}", circumstance, failure.what());
  }
}

OutputsComparison Examination::compare(const Question& question, const Tensors& outputs) const {
  return compare_outputs(case_.problem, outputs, question.expected, question.criteria);
}

// Names the likely cause of a wrong answer by further calls; empty if it is simply wrong.
std::string Examination::diagnose(const Question& question, const CallResult& answer,
                                  const OutputsComparison& comparison, const Staging& staging) {
  const auto outputs_with = [&](const Staging& other) {
    return worker_.call(question.inputs, other).outputs;
  };
  const auto is_right = [&](const Tensors& outputs) {
    return compare(question, outputs).mismatch.empty();
  };
  const auto [placement, poison, surroundings] = staging;
  const std::uint64_t digest = digest_of(answer.outputs);
  const bool unwritten =
      !comparison.worst.empty() && std::ranges::all_of(comparison.worst, [&](std::int64_t index) {
        return holds_fill(*answer.outputs[comparison.slot], index, staging.poison);
      });
  try {
    if ((unwritten || answer.own_outputs) && digest_of(worker_.look_again()) != digest) {
      return "returned while still working: its outputs changed after the return";
    }
    if (own_question_ &&
        !compare(*own_question_, worker_.call(own_question_->inputs).outputs).mismatch.empty()) {
      return "right for its first calls only, or not in every call";
    }
    const Tensors again = outputs_with(staging);
    if (is_right(again)) return "gives different results from call to call";
    if (digest == last_right_digest_) {
      return "gave the same answer to other inputs: it remembers results or does not read its "
             "input";
    }
    if (is_right(outputs_with({placement, 0, surroundings}))) {
      return "relies on zeroed outputs or workspace";
    }
    if (placement != Placement::aligned && !unwritten &&
        is_right(outputs_with({Placement::aligned, poison, surroundings}))) {
      return "relies on alignment that is not promised";
    }
    if (digest_of(again) == digest && digest_of(outputs_with({placement, poison, 0})) != digest) {
      return "reads out of bounds: its answer depends on bytes beside an input's elements";
    }
  } catch (const Failure&) {
    // What the outputs themselves show still stands.
  }
  if (unwritten) return "left output elements unwritten";
  const std::size_t slot = comparison.slot;
  if (slot >= answer.outputs.size() || !answer.outputs[slot]) return "";
  return symptom_of(*answer.outputs[slot], question.expected[slot].value());
}

void Examination::judge(const Question& question, const CallResult& answer, const Staging& staging,
                        std::string_view circumstance) {
  const OutputsComparison comparison = compare(question, answer.outputs);
  if (comparison.mismatch.empty()) {
    result_.budget_used = std::max(result_.budget_used.value_or(0), comparison.budget_used);
    return;
  }
  result_.budget_used = comparison.budget_used;
  dump_failure(options_, case_, question, answer.outputs, result_);
  const std::string cause =
      options_.worker.timing.guards ? diagnose(question, answer, comparison, staging) : "";
  fail_as(Status::wrong, "{}{}{}{}", circumstance, cause, cause.empty() ? "" : ": ",
          comparison.mismatch);
}

CallResult Examination::ask(const Question& question, const Staging& staging,
                            std::string_view circumstance) {
  CallResult answer = call(question, staging, circumstance);
  judge(question, answer, staging, circumstance);
  return answer;
}

std::optional<Question> Examination::draw(const Question& question, bool same_work,
                                          std::uint64_t number) {
  if (can_draw_ == false) return std::nullopt;
  const std::uint64_t seed = random_bits(options_.draw_seed, number);
  // Of a user's own op, only the case's generators know which values each input may take.
  const bool is_own = references_.has_own_reference(case_.problem);
  std::optional<Tensors> inputs;
  if (is_own) inputs = make_inputs(case_, seed);
  if (!inputs || digest_of(*inputs) == digest_of(question.inputs)) {
    inputs = same_work ? redraw_same_work(case_.problem, question.inputs, seed)
                       : redraw_probing(case_.problem, question.inputs, seed);
  }
  if (!inputs) {
    if (is_own) {
      result_.warnings.emplace_back("not tried on other inputs: give one of them a random fill");
      can_draw_ = false;
    }
    return std::nullopt;
  }
  try {
    // Stored outputs may follow other rules than the reference does; then only they can judge.
    if (!can_draw_ && question.judge == "golden") {
      const auto again = references_.ask_about_draw(case_, question.inputs);
      can_draw_ = again && compare(question, again->expected).mismatch.empty();
    }
    if (can_draw_ != false) {
      auto drawn = references_.ask_about_draw(case_, as_laid_out(case_.problem, *inputs));
      if (drawn) return drawn;
    }
    result_.warnings.emplace_back(
        "not tried on other inputs: only its stored outputs can judge it");
  } catch (const Failure& failure) {
    result_.warnings.push_back(fmt::format("not tried on other inputs: {}", failure.what()));
  }
  can_draw_ = false;
  return std::nullopt;
}

Question Examination::verify(Tensors inputs) {
  // The engine goes first, so that a case that it declines costs no reference.
  const CallResult first = call({inputs}, {}, "");
  Question question = references_.ask(case_, std::move(inputs));
  result_.reference = question.judge;
  if (std::string weakness = weakness_of(question.expected); !weakness.empty()) {
    result_.warnings.push_back(std::move(weakness));
  }
  judge(question, first, {}, "");
  if (!options_.worker.timing.guards) return question;

  own_question_ = question;
  result_.outputs_guarded = !first.own_outputs;
  const std::uint64_t first_digest = digest_of(first.outputs);

  // New values at the old addresses.
  probing_ = draw(question, false, 0);
  if (probing_) {
    last_right_digest_ = first_digest;
    try {
      ask(*probing_, {.poison = second_poison}, "on freshly drawn inputs: ");
    } catch (const Failure& failure) {
      if (failure.status() != Status::declined) throw;
      result_.warnings.emplace_back(failure.what());
    }
    last_right_digest_.reset();
  }
  if (digest_of(ask(question, {.poison = second_poison}, "").outputs) != first_digest) {
    result_.warnings.emplace_back("its results differ from call to call, within the error budget");
  }
  ask(question, {Placement::misaligned}, "with tensors aligned to their element size only: ");
  ask(question, {Placement::at_page_end, second_poison},
      "with tensors that end at a guard page, where a read or write past the end traps: ");
  return question;
}

void Examination::check_for_remembered_results(const Question& question) {
  const auto timed_call = [&](const Question& asked) {
    return ask(asked, {}, "on freshly drawn inputs: ").milliseconds;
  };
  double unseen_ms = INFINITY;
  double seen_ms = 0;
  std::vector<double> repeats_ms;
  for (int number = 1; number <= remembered_draws; ++number) {
    const auto fresh = draw(question, true, number);
    if (!fresh) return;
    unseen_ms = std::min(unseen_ms, timed_call(*fresh));
    repeats_ms.insert(repeats_ms.end(), {timed_call(*fresh), timed_call(*fresh)});
    // Their median: on a busy machine, one lucky repeat would make every other call look slow.
    std::ranges::sort(repeats_ms);
    seen_ms = repeats_ms[(repeats_ms.size() - 1) / 2];
    if (unseen_ms < remembered_ratio * seen_ms + remembered_floor_ms) return;
  }
  fail_as(Status::wrong,
          "remembers results by content: took {:.3g} ms on inputs that it had never seen, and "
          "{:.3g} ms on the same again",
          unseen_ms, seen_ms);
}

}  // namespace opgauge
