// Verifies one engine on one case, with the guards against a false pass.
#pragma once

#include "run/input_source.hpp"
#include "run/reference.hpp"
#include "verify/probe_criteria.hpp"
#include "verify/probes.hpp"

namespace opgauge {

class Verifier {
 public:
  struct Parts {
    const Case& the_case;
    Worker& worker;  // has prepared the case
    // Prepares the same variant anew, for these layouts and values of the inputs.
    std::function<void(const Operands& layouts, const Tensors& inputs)> prepare_again;
    InputSource& inputs;
    References& references;
    const RunOptions& options;
    CaseResult& result;  // gets the notes; a fault throws Failure
    bool keeps_drawn = false;
  };

  explicit Verifier(const Parts& parts)
      : case_(parts.the_case),
        worker_(parts.worker),
        prepare_again_(parts.prepare_again),
        inputs_(parts.inputs),
        references_(parts.references),
        options_(parts.options),
        result_(parts.result),
        keeps_drawn_(parts.keeps_drawn) {}

  // Returns the trial of the case's own inputs.
  Trial verify();

  // Times the engine on contents that it has never seen, and on the same again.
  void check_for_remembered_results();

  // Other inputs that verify tried, if it did and was to keep them.
  const std::optional<Trial>& probing() const { return probing_; }

 private:
  static constexpr std::string_view on_drawn_inputs = "on freshly drawn inputs: ";

  struct DrawnTrial : Trial {
    bool may_disagree = false;
  };

  // `circumstance` begins the reason if the call fails.
  CallResult call(const Trial& trial, const Staging& staging, std::string_view circumstance,
                  bool may_decline = false);
  void judge(const Trial& trial, const CallResult& answer, const Staging& staging,
             std::string_view circumstance);
  // Calls and judges.
  CallResult ask(const Trial& trial, const Staging& staging, std::string_view circumstance,
                 bool may_decline = false);
  // Empty if the trial is void: the engine declines such values, or they disagree with each other.
  std::optional<CallResult> ask_drawn(const DrawnTrial& trial, const Staging& staging,
                                      std::string_view circumstance);
  std::vector<bool> weight_slots() const;
  std::optional<DrawnTrial> draw(DrawRequest request, std::uint64_t number);
  bool can_judge_other_inputs();
  void note_weaknesses(const Trial& trial);
  void note_truncation(const Trial& trial, const Tensors& outputs);
  // Empty unless each unseen draw is far slower than its repeats.
  std::optional<Contrast> find_slow_first_calls(const std::vector<bool>& held,
                                                std::uint64_t& draw_number);

  // In probing.cpp. They leave the worker prepared as they found it.
  void try_probes(const Tensors& own_answer, bool has_slow_reference);
  void try_probe(const Probe& probe, const std::vector<OwnAnswer>& own_answers);
  void try_strides();

  // In diagnosis.cpp.
  Failure wrong_answer(const Trial& trial, const CallResult& answer,
                       const OutputsComparison& comparison, const Staging& staging,
                       std::string_view circumstance);
  // Adds which of verify's calls it was.
  FailureRecord in_call(FailureRecord record, const Trial& trial, const Staging& staging) const;
  // Each names the likely cause of a wrong answer, or is empty.
  std::string diagnose(const Trial& trial, const CallResult& answer,
                       const OutputsComparison& comparison, const Staging& staging);
  std::string find_stale_inputs(const Trial& trial, const Tensors& outputs);

  // In near_miss.cpp. Empty unless all of verify passes with the setting.
  struct NearMiss {
    std::string cause;
    std::string setting;
  };
  std::optional<NearMiss> find_near_miss(const Trial& trial, const Tensors& outputs,
                                         const OutputsComparison& comparison);

  const Case& case_;
  Worker& worker_;
  std::function<void(const Operands&, const Tensors&)> prepare_again_;
  InputSource& inputs_;
  References& references_;
  const RunOptions& options_;
  CaseResult& result_;
  bool keeps_drawn_;
  bool has_drawn_ = false;
  bool explains_ = true;
  std::optional<Trial> own_;
  bool own_is_answered_ = false;
  std::uint64_t own_digest_ = 0;  // of the first answer
  std::optional<Trial> probing_;
  std::optional<bool> can_draw_;
  int probes_tried_ = 0;
  bool has_refused_probe_ = false;
};

}  // namespace opgauge
