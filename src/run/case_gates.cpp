// Whether a case may run, and whether the engine may decline it.
#include <fmt/ranges.h>

#include "core/sparse_layout.hpp"
#include "core/text.hpp"
#include "machine/features.hpp"
#include "machine/host.hpp"
#include "run/case_runner.hpp"

namespace opgauge {
namespace {

// The parent, the reference and each worker hold a case's tensors, some of them twice.
constexpr double copies_to_verify = 8;
constexpr double copies_per_baseline = 3;

void check_memory(const Problem& problem, std::size_t baselines) {
  double bytes = 0;
  for (const Operands* operands : {&problem.inputs, &problem.outputs}) {
    for (const auto& operand : *operands) {
      if (!operand || !operand->layout.is_known()) continue;
      const Layout& layout = operand->layout;
      const std::size_t dense = element_count(layout.shape) * size_of(layout.dtype);
      bytes += static_cast<double>(std::max(dense, occupied_bytes(layout)));
    }
  }
  const double needed =
      bytes * (copies_to_verify + copies_per_baseline * static_cast<double>(baselines));
  if (needed < 0x1p26) return;  // not worth asking the system
  if (const auto available = static_cast<double>(available_memory_bytes()); needed > available) {
    fail_as(Status::skipped,
            "too large for this machine: its tensors take {}, running it about {}, and {} is free",
            format_bytes(bytes), format_bytes(needed), format_bytes(available));
  }
}

}  // namespace

void CaseRunner::check_gates(const Case& the_case) const {
  if (!the_case.invalid_reason.empty()) throw Failure(Status::invalid, the_case.invalid_reason);
  if (!the_case.skip_reason.empty()) throw Failure(Status::skipped, the_case.skip_reason);
  if (const auto reason =
          config_.skip_reason(the_case, workers_.description().device.architecture)) {
    throw Failure(Status::skipped, *reason);
  }
  if (const auto missing = missing_cpu_features(the_case.required_cpu_features); !missing.empty()) {
    fail_as(Status::skipped, "needs the CPU feature {}", fmt::join(missing, ", "));
  }
  if (options_.purpose == Purpose::verify || !options_.needs_engine() ||
      the_case.problem.has_weights()) {
    check_memory(the_case.problem, workers_.baselines().size());
  }
}

// A kernel may decline as late as its call, so this wraps the whole case.
void CaseRunner::execute_as_claimed(const Case& the_case, int variant, CaseResult& result) {
  try {
    execute(the_case, variant, result);
  } catch (const Failure& failure) {
    const EngineDescription& engine = workers_.description();
    if (failure.status() == Status::declined && options_.regression_percent && variant < 0) {
      check_support_of_baselines(the_case, failure);
    }
    if (failure.status() != Status::declined || options_.purpose == Purpose::write_claims ||
        variant >= 0 ||
        claims_.status(the_case, engine.name, engine.device.architecture) !=
            SupportClaims::Status::claimed) {
      throw;
    }
    fail_as(Status::error, "lost support: {} claims it for {} on {}, but it declined: {}",
            the_case.claims_file.string(), engine.name, engine.device.architecture, failure.what());
  }
}

void CaseRunner::check_support_of_baselines(const Case& the_case, const Failure& refusal) {
  InputSource inputs(the_case, judges(), options_.seed);
  for (Baseline& baseline : workers_.baselines()) {
    if (!baseline.description || baseline.is_framework()) continue;
    if (baseline.worker.source().role != EngineRole::kernels) continue;
    try {
      baseline.worker.prepare(the_case.problem, {}, inputs.own());
      baseline.worker.call(inputs.own());
    } catch (const Failure&) {
      continue;
    }
    fail_as(Status::error, "lost support: {} takes it, but the engine declined: {}",
            baseline.worker.source().location, refusal.what());
  }
}

}  // namespace opgauge
