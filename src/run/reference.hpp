// Chooses who gives a case's expected outputs, gets them, and keeps account of each attempt.
#pragma once

#include "run/options.hpp"
#include "run/result.hpp"
#include "verify/compare.hpp"

namespace opgauge {

// Inputs, and all that is needed to judge an answer to them.
struct Question {
  Tensors inputs;
  Tensors expected;
  std::vector<Criterion> criteria;
  std::string judge;  // golden, cpu, gpu, or an engine's name
};

// The `@engine.reference` functions of a Python engine, as an engine of their own.
EngineSource reference_functions_of(const EngineSource& engine);

class References {
 public:
  explicit References(const RunOptions& options);

  // For the case's own inputs. Throws Failure: invalid if a declared shape is not the expected
  // one or stored outputs cannot be read, error if no reference can judge. A device that fails to
  // synchronize throws a plain Error, here and below, so that nothing takes it for a refusal.
  Question ask(const Case& the_case, Tensors inputs);

  // For other inputs than the case's. Empty if only stored outputs can judge the case.
  std::optional<Question> ask_about_draw(const Case& the_case, Tensors inputs);

  // True if the engine's own reference function judges: never for an op that opgauge knows.
  bool has_own_reference(const Problem& problem);

  // Gives the attempts on the case's own inputs, now that its outcome is known.
  std::vector<ReferenceAttempt> finish_case(Status outcome);

  std::vector<ReferenceStartup> startups() const;

 private:
  struct Source {
    Worker worker;
    ReferenceStartup costs;

    const EngineDescription& start();
  };

  std::vector<Source*> sources_for(const Problem& problem);
  bool has_separate_gpu();
  Evaluation evaluate(Source& source, const Case& the_case, const Tensors& inputs);
  Question compute(const Case& the_case, Tensors inputs, std::vector<ReferenceAttempt>& attempts);
  Question read_stored(const Case& the_case, Tensors inputs);
  double hold_on_device(const Tensors& expected);
  double set_criteria(const Case& the_case, Question& question);

  const RunOptions& options_;
  Source main_;  // the engine that --reference names, or else the CPU reference
  Source gpu_;   // also the device's validator
  Source own_;   // the reference functions of the engine under test
  std::optional<bool> has_separate_gpu_;
  Tensors held_;  // the expected outputs that gpu_ has in its device's memory
  std::vector<ReferenceAttempt> attempts_;
};

}  // namespace opgauge
