// Takes one case from its gates to its result.
#pragma once

#include "cases/claims.hpp"
#include "cases/engine_config.hpp"
#include "run/input_source.hpp"
#include "run/reference.hpp"
#include "run/run_workers.hpp"

namespace opgauge {

// One way to run the engine under test.
struct Candidate {
  int variant = -1;  // an index among the engine's, or -1 for the first that accepts
  Parameters parameters;
};

class CaseRunner {
 public:
  CaseRunner(const RunOptions& options, RunWorkers& workers, const EngineConfig& config)
      : options_(options),
        workers_(workers),
        config_(config),
        references_(workers.session(), options, workers.description()) {}

  CaseResult run(const Case& the_case, const std::string& name, const Candidate& candidate);
  // The same, but never timed.
  CaseResult verify(const Case& the_case, const std::string& name, const Candidate& candidate);
  // To race candidates on; it lasts until the next run. Throws Failure if the case cannot be run.
  Trial own_trial(const Case& the_case);

  const RunOptions& options() const { return options_; }
  SupportClaims& claims() { return claims_; }
  Judges& judges() { return references_.judges(); }
  const EngineConfig& config() const { return config_; }

 private:
  CaseResult run_once(const Case& the_case, const std::string& name, const Candidate& candidate);
  CaseResult attempt(const Case& the_case, const std::string& name, const Candidate& candidate);
  void execute(const Case& the_case, int variant, CaseResult& result);
  Prepared prepare(const Case& the_case, const VariantChoice& choice, InputSource& inputs,
                   CaseResult& result);
  void expect_refusal(const Case& the_case, int variant, InputSource& inputs, CaseResult& result);
  void run_without_engine(const Case& the_case, InputSource& inputs, CaseResult& result);
  void count_work(const Case& the_case, const Trial& trial, CaseResult& result);

  // In case_gates.cpp.
  void check_gates(const Case& the_case) const;
  void execute_as_claimed(const Case& the_case, int variant, CaseResult& result);
  void check_support_of_baselines(const Case& the_case, const Failure& refusal);

  const RunOptions& options_;
  RunWorkers& workers_;
  const EngineConfig& config_;
  References references_;
  SupportClaims claims_;
  bool times_ = false;
  std::string_view stage_;  // of the case that is running
};

}  // namespace opgauge
