// Makes trials: gets the expected outputs and their criteria, and keeps account of each attempt.
#pragma once

#include "run/gpu_assistant.hpp"

namespace opgauge {

inline constexpr std::string_view random_caveat =
    "it is random, so its values are not compared: they need only be possible ones";

class References {
 public:
  References(Session& session, const RunOptions& options, const EngineDescription& tested)
      : options_(options), judges_(session, options, tested) {}

  Judges& judges() { return judges_; }
  const Judges& judges() const { return judges_; }

  // For the case's own inputs. Throws Failure: invalid if a declared shape is not the expected
  // one or stored outputs cannot be read, error if no reference can judge. A device that fails to
  // synchronize throws a plain Error, here and below, so that nothing takes it for a refusal.
  Trial ask(const Case& the_case, Tensors inputs);

  // For other inputs than the case's. Empty if only stored outputs can judge the case.
  std::optional<Trial> ask_about_draw(const Case& the_case, Tensors inputs,
                                      const Conditions& conditions = {});

  // Before an engine is called wrong on the word of a GPU that no flag has asked for. If the CPU
  // disagrees, sets Judges::gpu_fault and throws Failure.
  void confirm_by_cpu(const Problem& problem, const Trial& trial);

  // Gives the attempts on the case's own inputs, now that its outcome is known.
  std::vector<ReferenceAttempt> finish_case(Status outcome);

 private:
  Trial compute(const Case& the_case, Tensors inputs, std::vector<ReferenceAttempt>& attempts);
  Trial read_stored(const Case& the_case, Tensors inputs);
  bool is_judged_on_gpu(const Trial& trial);

  // In trial_criteria.cpp.
  void set_check(const Case& the_case, Trial& trial);
  void set_measurement(const Case& the_case, Trial& trial, const Conditions& conditions);
  void set_open_answers(const Problem& problem, Trial& trial);
  double set_criteria(const Case& the_case, Trial& trial, Conditions conditions, bool is_drawn);
  std::vector<Budget> budgets_for(const Problem& problem, const Tensors& inputs,
                                  const Tensors& expected, Strain strain, bool uses_gpu);

  const RunOptions& options_;
  Judges judges_;
  GpuAssistant gpu_{judges_};
  std::vector<ReferenceAttempt> attempts_;
  std::shared_ptr<Sensitivity> sensitivity_;  // of the case that was last asked about
};

}  // namespace opgauge
