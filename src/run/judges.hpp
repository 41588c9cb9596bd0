// The workers that compute for the harness, and never in the process under test: references, and a
// user's @engine.inputs and @engine.check functions.
#pragma once

#include "run/options.hpp"
#include "run/result.hpp"
#include "verify/open_answers.hpp"

namespace opgauge {

// The `@engine.reference` functions of a Python engine, as an engine of their own.
EngineSource reference_functions_of(const EngineSource& engine);

class Session;

struct Judge {
  std::shared_ptr<Worker> lease;
  ReferenceStartup costs;
  Worker& worker = *lease;
  std::string identity = {};  // of its code, once it is needed

  const EngineDescription& start();
};

class Judges {
 public:
  // `tested` describes the engine under test, or has no name if that is not loaded.
  Judges(Session& session, const RunOptions& options, const EngineDescription& tested);

  // Those to ask for the problem's outputs, in order.
  std::vector<Judge*> for_problem(const Problem& problem);
  // True if the engine's own reference function judges: never for an op with a strict schema.
  bool has_own_reference(const Problem& problem);
  // False if only stored outputs can judge it.
  bool can_compute(const Problem& problem);

  // The end of a message that nothing could judge the problem.
  std::string advice_for(const Problem& problem);

  // One call. With `stay`, the GPU's judge also keeps the outputs for comparisons, until it is
  // released. Throws as Worker::evaluate does.
  Evaluation evaluate(Judge& judge, const Problem& problem, const Tensors& inputs, bool stay);
  // For values that no verdict rests on alone. Throws Failure if nothing can compute them.
  Tensors compute_aside(const Problem& problem, const Tensors& inputs);
  // The same, but empty in place of that, and where only stored outputs may judge.
  std::optional<Tensors> try_to_compute(const Problem& problem, const Tensors& inputs);
  // As Follow, for the ties in the topk and sort calls of a user's PyTorch reference.
  std::optional<Followed> follow(const Problem& problem, const Tensors& inputs, const Tensors& got);

  // The one that has such a function for the op, or null.
  Judge* with_check(const std::string& op);
  Judge* with_inputs(const std::string& op);
  // True for PyTorch's random ops, whose check asks only for values that are possible.
  bool checks_as_random(const std::string& op) { return with_check(op) == &aten_tail_.judge; }

  Session& session() { return session_; }
  Judge& gpu() { return gpu_; }
  std::vector<ReferenceStartup> startups() const;

  std::string gpu_fault;  // once set, the GPU reference judges no more

 private:
  // A Python package that judges those ops of its family for which opgauge has no reference.
  struct LongTail {
    std::string_view prefix;  // of the ops' names
    std::string_view package;
    Judge judge;
    std::optional<std::string> fault = {};  // empty text once it has started

    bool has(const Problem& problem) const;
    bool starts();
  };

  struct Digests {
    std::uint64_t problem = 0;  // with the judge that is asked
    std::uint64_t inputs = 0;
  };

  Judge make_judge(const EngineSource& source, const std::string& name) const;
  Digests digests_of(Judge& judge, const Problem& problem, const Tensors& inputs);
  // Empty if the cache must not answer.
  std::optional<std::uint64_t> cache_key(const Judge& judge, Digests digests) const;
  bool has_separate_gpu();
  // The one that is installed and is to judge it, or null.
  Judge* long_tail_for(const Problem& problem);
  bool own_functions_take(const std::string& op);
  Judge* with_hook(const std::string& op, std::vector<std::string> EngineDescription::*ops);

  Session& session_;
  const RunOptions& options_;
  const EngineDescription& tested_;
  Judge main_;  // the engine that --reference names, or else the CPU reference
  Judge gpu_;   // also the device's validator
  Judge own_;   // the reference functions of the engine under test
  LongTail onnx_tail_;
  LongTail aten_tail_;
  Judge onnx_;  // for the ONNX nodes of a derivation that nothing else computes
  std::optional<bool> has_separate_gpu_;
  std::map<std::uint64_t, std::uint64_t> witnesses_;  // digests of first answers, by problem
};

}  // namespace opgauge
