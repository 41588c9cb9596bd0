// Verifies one engine on one case, with the guards against a false pass.
#pragma once

#include "run/reference.hpp"
#include "run/result.hpp"

namespace opgauge {

// Writes the tensors for --dump, if it is given, and notes where.
void dump_failure(const RunOptions& options, const Case& the_case, const Question& question,
                  const Tensors& outputs, CaseResult& result);

class Examination {
 public:
  // The worker must have prepared the case. Notes go to `result`; a fault throws Failure.
  Examination(const Case& the_case, Worker& worker, References& references,
              const RunOptions& options, CaseResult& result)
      : case_(the_case),
        worker_(worker),
        references_(references),
        options_(options),
        result_(result) {}

  // Returns the question on the case's own inputs.
  Question verify(Tensors inputs);

  // Times the engine on contents that it has never seen, and on the same again.
  void check_for_remembered_results(const Question& question);

  // The other inputs that verify tried, if it did.
  const std::optional<Question>& probing() const { return probing_; }

 private:
  // `circumstance` begins the reason if the call fails.
  CallResult call(const Question& question, const Staging& staging, std::string_view circumstance);
  OutputsComparison compare(const Question& question, const Tensors& outputs) const;
  std::string diagnose(const Question& question, const CallResult& answer,
                       const OutputsComparison& comparison, const Staging& staging);
  void judge(const Question& question, const CallResult& answer, const Staging& staging,
             std::string_view circumstance);
  // Calls and judges.
  CallResult ask(const Question& question, const Staging& staging, std::string_view circumstance);
  std::optional<Question> draw(const Question& question, bool same_work, std::uint64_t number);

  const Case& case_;
  Worker& worker_;
  References& references_;
  const RunOptions& options_;
  CaseResult& result_;
  std::optional<Question> probing_;
  std::optional<bool> can_draw_;
  std::optional<std::uint64_t> last_right_digest_;
  std::optional<Question> own_question_;  // set once the engine has answered it rightly
};

}  // namespace opgauge
