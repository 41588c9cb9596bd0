#include "run/judges.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/large_memory.hpp"
#include "engines/reference_gpu/ops.hpp"
#include "run/session.hpp"
#include "worker/building/compiler.hpp"
#include "worker/digest.hpp"
#include "worker/link/wire.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

constexpr const char* gpu_engine = "reference-gpu";

// A Python file with reference functions judges by those, and by its kernels for other ops.
EngineSource named_judge(const RunOptions& options) {
  if (options.reference.empty()) return {"reference-cpu"};
  const bool is_python = options.reference.ends_with(".py");
  return {.location = options.reference,
          .role = is_python ? EngineRole::references_first : EngineRole::kernels,
          .parameters = options.reference_parameters,
          .calls = options.engine.calls};
}

// A reference is asked for values alone, in full precision, so it need not know strides. Only a
// user's own engine may depend on working in place.
Problem as_asked_of(const Judge& judge, Problem problem) {
  const bool is_users = !judge.worker.source().is_builtin();
  problem.precision.reset();
  problem.parameters.clear();
  for (Operands* operands : {&problem.inputs, &problem.outputs}) {
    for (auto& operand : *operands) {
      if (operand) operand->layout.strides.clear();
      if (operand && !is_users) operand->alias.reset();
    }
  }
  return problem;
}

// Then moving its tensors to a worker and back would take longer than the reference does.
bool is_mostly_traffic(const Problem& problem, const Tensors& inputs) {
  const auto is_shaped = [](const auto& output) { return !output || output->layout.is_known(); };
  if (!has_large_tensor(inputs) || !has(problem, Facet::reference) ||
      !std::ranges::all_of(problem.outputs, is_shaped)) {
    return false;
  }
  const Work work = work_of(problem, inputs, {});
  return work.flops <= 4 * work.bytes;
}

// Throws as Worker::evaluate does.
Evaluation evaluate_here(const Problem& problem, const Tensors& inputs) {
  const Stopwatch watch;
  Evaluation evaluation;
  try {
    evaluation.outputs = evaluate_reference(problem, inputs);
  } catch (const Error& error) {
    throw Failure(status_of(error), error.what());
  }
  for (std::size_t slot = 0; slot < evaluation.outputs.size(); ++slot) {
    auto& output = evaluation.outputs[slot];
    if (output) output = output->converted(problem.outputs.at(slot).value().layout.dtype);
  }
  evaluation.phases.execute_ms = watch.milliseconds();
  return evaluation;
}

bool has_hook(const std::vector<std::string>& names, const std::string& op) {
  return std::ranges::any_of(names, [&](const std::string& name) { return names_op(name, op); });
}

}  // namespace

EngineSource reference_functions_of(const EngineSource& engine) {
  return {engine.location, engine.name, EngineRole::references};
}

Judge Judges::make_judge(const EngineSource& source, const std::string& name) const {
  WorkerOptions worker = options_.worker;
  worker.timeout_s = std::max(600.0, 10 * worker.timeout_s);
  worker.timing.guards = false;
  worker.timing.is_reference = true;
  worker.in_process = worker.in_process && !source.is_python();
  return {session_.helper(source, worker), {name}};
}

const EngineDescription& Judge::start() {
  const Stopwatch watch;
  const bool is_first = costs.startup_ms == 0;
  const EngineDescription& description = worker.describe();
  if (is_first) costs.startup_ms = watch.milliseconds();
  if (costs.reference.empty()) costs.reference = description.name;
  return description;
}

Judges::Judges(Session& session, const RunOptions& options, const EngineDescription& tested)
    : session_(session),
      options_(options),
      tested_(tested),
      main_(
          make_judge(named_judge(options), options.reference.empty() ? "cpu" : options.reference)),
      gpu_(make_judge({gpu_engine}, "gpu")),
      own_(make_judge(reference_functions_of(options.engine), "")),
      onnx_tail_{"ai.onnx.", "onnx.reference",
                 make_judge({std::string(onnx_reference_engine)}, "")},
      aten_tail_{"aten.", "PyTorch",
                 make_judge(reference_functions_of({std::string(aten_reference_engine)}), "")},
      onnx_(make_judge({"onnxruntime"}, "")) {
  check_engine_source(main_.worker.source());
  try {
    // Now, or it would be compiled in vain for each case.
    if (is_source_file(options.reference) || !options.reference_parameters.empty()) main_.start();
  } catch (const Error& error) {
    fail("reference '{}' did not load: {}", options.reference, error.what());
  }
}

bool Judges::has_separate_gpu() {
  if (!has_separate_gpu_) {
    try {
      has_separate_gpu_ = !gpu_.start().device.is_host_cpu;
    } catch (const Failure&) {
      has_separate_gpu_ = false;  // A driver that crashes as it loads must not stop CPU runs.
    }
  }
  return has_separate_gpu_.value();
}

bool Judges::own_functions_take(const std::string& op) {
  if (!options_.engine.location.ends_with(".py")) return false;
  // A second interpreter is started only if it has something to do.
  return tested_.name.empty() ? own_.start().takes(op) : has_hook(tested_.referenced_ops, op);
}

bool Judges::has_own_reference(const Problem& problem) {
  return !is_strict(problem) && options_.reference.empty() &&
         options_.verification == VerificationMode::automatic &&
         own_functions_take(problem.op_name());
}

bool Judges::LongTail::has(const Problem& problem) const {
  return std::ranges::all_of(problem.nodes,
                             [&](const Node& node) { return node.op.starts_with(prefix); });
}

bool Judges::LongTail::starts() {
  if (!fault) {
    try {
      judge.start();
      fault.emplace();
    } catch (const Error& error) {
      fault = error.what();
    }
  }
  return fault->empty();
}

Judge* Judges::long_tail_for(const Problem& problem) {
  if (has(problem, Facet::reference) || !options_.reference.empty() ||
      options_.verification == VerificationMode::gpu) {
    return nullptr;
  }
  for (LongTail* tail : {&onnx_tail_, &aten_tail_}) {
    if (tail->has(problem) && tail->starts()) return &tail->judge;
  }
  return nullptr;
}

std::string Judges::advice_for(const Problem& problem) {
  if (!options_.reference.empty() || has(problem, Facet::reference) || has_own_reference(problem)) {
    return "";
  }
  std::string lack;
  for (const LongTail* tail : {&onnx_tail_, &aten_tail_}) {
    if (!tail->has(problem) || tail->fault.value_or("").empty()) continue;
    lack = fmt::format("; {} would judge it, but {}", tail->package, tail->fault.value_or(""));
  }
  return fmt::format(
      "{}; name another judge with --reference, such as onnxruntime, or give a Python engine an "
      "@engine.reference",
      lack);
}

bool Judges::can_compute(const Problem& problem) {
  return options_.verification != VerificationMode::golden &&
         (!options_.reference.empty() || has(problem, Facet::reference) ||
          has_own_reference(problem) || long_tail_for(problem) != nullptr);
}

std::vector<Judge*> Judges::for_problem(const Problem& problem) {
  if (has_own_reference(problem)) return {&own_};
  if (Judge* judge = long_tail_for(problem)) return {judge};
  if (options_.verification == VerificationMode::gpu) return {&gpu_};
  // The GPU reference must not vouch for itself.
  if (options_.verification == VerificationMode::cpu || !options_.reference.empty() ||
      options_.engine.location == gpu_engine || !gpu_fault.empty()) {
    return {&main_};
  }
  // Loading a driver takes a while, and is not worth it for a refusal that nobody will see.
  const bool has_kernels = gpu::has_kernels(problem);
  if ((has_kernels || options_.benchmark_reference) && has_separate_gpu()) return {&gpu_, &main_};
  if (has_kernels) return {&main_, &gpu_};
  return {&main_};
}

Judges::Digests Judges::digests_of(Judge& judge, const Problem& problem, const Tensors& inputs) {
  const EngineSource& source = judge.worker.source();
  const EngineDescription& description = judge.start();
  if (judge.identity.empty()) {
    judge.identity = description.reference_digest;
    if (judge.identity.empty()) {
      judge.identity = description.name + description.version;
      for (const std::string& module : description.modules)
        judge.identity += file_fingerprint(module);
      if (judge.worker.file().call()) judge.identity += judge.worker.file().call_text();
    }
  }
  return {digest_of(to_text(
              {judge.identity, source.role, source.parameters, options_.worker.python, problem})),
          digest_of(inputs)};
}

// A user's reference may read files that we do not know of. So its first answer to a problem is
// computed in each run, and its earlier ones count only if that is still the same.
std::optional<std::uint64_t> Judges::cache_key(const Judge& judge, Digests digests) const {
  std::uint64_t witness = 0;
  if (!judge.worker.source().is_builtin()) {
    const auto found = witnesses_.find(digests.problem);
    if (found == witnesses_.end()) return std::nullopt;
    witness = found->second;
  }
  const std::array parts = {digests.problem, digests.inputs, witness};
  return digest_of(parts.data(), sizeof parts);
}

Evaluation Judges::evaluate(Judge& judge, const Problem& problem, const Tensors& inputs,
                            bool stay) {
  const bool on_gpu = &judge == &gpu_;
  if (on_gpu && !gpu::has_kernels(problem)) {
    fail_as(Status::declined, "it has no kernel for {}", problem.op_name());
  }
  const EngineDescription& description = judge.start();
  if (&judge == &main_ && !options_.reference.empty()) judge.costs.reference = description.name;

  const Problem asked = as_asked_of(judge, problem);
  ExpectedOutputs* cache = on_gpu && stay ? nullptr : session_.expected_outputs();
  const Digests digests = cache != nullptr ? digests_of(judge, asked, inputs) : Digests{};
  if (const auto key = cache != nullptr ? cache_key(judge, digests) : std::nullopt) {
    if (const auto* known = std::get_if<Evaluation>(cache->find(*key))) return *known;
  }

  Evaluation evaluation;
  try {
    const bool is_ours =
        &judge == &main_ && options_.reference.empty() && !options_.benchmark_reference;
    evaluation = is_ours && is_mostly_traffic(asked, inputs)
                     ? evaluate_here(asked, inputs)
                     : judge.worker.evaluate(asked, inputs, on_gpu && stay);
  } catch (const Failure& failure) {
    // A device's errors can outlast the call, so the next case gets a new worker.
    if (on_gpu && fails_run(failure.status())) judge.worker.stop();
    judge.worker.release();
    throw;
  }
  judge.costs.compile_ms += evaluation.compile_ms;
  if (!evaluation.stayed_on_device) judge.worker.release();
  if (cache == nullptr) return evaluation;
  witnesses_.try_emplace(digests.problem,
                         digest_of(evaluation.outputs) + digest_of(evaluation.allowed_errors));
  cache->keep(cache_key(judge, digests).value(), evaluation);
  return evaluation;
}

Tensors Judges::compute_aside(const Problem& problem, const Tensors& inputs) {
  const std::string op = problem.op_name();
  std::vector<Judge*> judges;
  if (!options_.reference.empty()) judges.push_back(&main_);
  if (!is_strict(problem) && own_functions_take(op)) judges.push_back(&own_);
  if (Judge* judge = long_tail_for(problem)) judges.push_back(judge);
  const bool suits_runtime = op.starts_with("ai.onnx.") || op.starts_with("com.microsoft.");
  if (suits_runtime && !has(problem, Facet::reference)) judges.push_back(&onnx_);

  std::vector<std::string> reasons;
  for (Judge* judge : judges) {
    try {
      return evaluate(*judge, problem, inputs, false).outputs;
    } catch (const Failure& failure) {
      reasons.push_back(fmt::format("{}: {}", judge->worker.source().location, failure.what()));
      if (fails_run(failure.status())) fail_as(Status::error, "{}", reasons.back());
    }
  }
  try {
    if (has(problem, Facet::reference)) return evaluate_reference(problem, inputs);
  } catch (const Error& error) {
    throw Failure(Status::invalid, error.what());
  }
  if (reasons.empty())
    reasons.emplace_back(
        "give it an @engine.reference, in the engine's file or in that of --reference");
  fail_as(Status::error, "nothing computes {}: {}", op, fmt::join(reasons, "; "));
}

std::optional<Tensors> Judges::try_to_compute(const Problem& problem, const Tensors& inputs) {
  try {
    if (can_compute(problem)) return compute_aside(problem, inputs);
  } catch (const Failure&) {
    // What it gave for the case as it stands must then do.
  }
  return std::nullopt;
}

std::optional<Followed> Judges::follow(const Problem& problem, const Tensors& inputs,
                                       const Tensors& got) {
  const bool is_replayed = aten_tail_.has(problem) && long_tail_for(problem) != nullptr;
  if (!has_own_reference(problem) && !options_.reference.ends_with(".py") && !is_replayed) {
    return std::nullopt;
  }
  Judge& judge = has_own_reference(problem) ? own_ : is_replayed ? aten_tail_.judge : main_;
  Tensors tensors;
  try {
    tensors = judge.worker.follow(as_asked_of(judge, problem), inputs, got);
  } catch (const Failure&) {
    // Its first answer then stands alone.
  }
  judge.worker.release();
  if (tensors.size() != 2 * got.size()) return std::nullopt;
  const auto middle = tensors.begin() + std::ssize(got);
  return Followed{{tensors.begin(), middle}, {middle, tensors.end()}};
}

Judge* Judges::with_hook(const std::string& op, std::vector<std::string> EngineDescription::*ops) {
  if (options_.reference.ends_with(".py") && has_hook(main_.start().*ops, op)) return &main_;
  if (!options_.engine.location.ends_with(".py")) return nullptr;
  // A second interpreter is started only if it has something to do.
  return has_hook((tested_.name.empty() ? own_.start() : tested_).*ops, op) ? &own_ : nullptr;
}

Judge* Judges::with_check(const std::string& op) {
  if (Judge* judge = with_hook(op, &EngineDescription::checked_ops)) return judge;
  // A user's reference function may well draw the same values as the kernel does.
  const bool may_be_random = op.starts_with(aten_tail_.prefix) && !own_functions_take(op) &&
                             !options_.reference.ends_with(".py") &&
                             options_.verification != VerificationMode::golden &&
                             aten_tail_.starts();
  return may_be_random && has_hook(aten_tail_.judge.start().checked_ops, op) ? &aten_tail_.judge
                                                                             : nullptr;
}

Judge* Judges::with_inputs(const std::string& op) {
  return with_hook(op, &EngineDescription::drawn_ops);
}

std::vector<ReferenceStartup> Judges::startups() const {
  std::vector<ReferenceStartup> started;
  for (const Judge* judge : {&gpu_, &main_, &own_, &onnx_tail_.judge, &aten_tail_.judge}) {
    if (judge->costs.startup_ms > 0) started.push_back(judge->costs);
  }
  return started;
}

}  // namespace opgauge
