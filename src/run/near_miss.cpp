// A wrong answer that other arithmetic would explain, and the setting that accepts it.
#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "run/verifier.hpp"

namespace opgauge {
namespace {

constexpr double near_miss_budgets = 10;
// A larger tolerance would accept real faults.
constexpr double largest_rms_tolerance = 0.03;
constexpr double largest_rounding_rms = 0.02;

struct Remedy {
  std::string cause;
  std::string setting;
  Case changed;
};

// From the tightest to the loosest.
std::vector<Precision> precisions_below(DType dtype) {
  using enum Precision;
  if (dtype == DType::float16) return {float16, bfloat16};
  if (dtype == DType::bfloat16) return {bfloat16};
  if (dtype == DType::float64) return {float32, tf32, float16, bfloat16};
  return {tf32, float16, bfloat16};
}

std::string cause_of(Precision precision, DType dtype) {
  const std::string_view name = info_of(precision).name;
  if (precision == Precision::tf32) {
    return R"(TF32, as in Triton's tl.dot without input_precision="ieee", or operands that are rounded to float16)";
  }
  if (name != name_of(dtype)) return fmt::format("{} arithmetic inside", name);
  return fmt::format("partial results that are kept in {}, as by split-K in 16 bits", name);
}

// Narrow arithmetic shows a little in many elements. Its budget allows for the worst case, and so
// also for faults such as a dropped term.
bool looks_like_rounding(const Tensor& got, const Tensor& want, double roundoff) {
  if (relative_rms(got, want) > std::min(32 * roundoff, largest_rounding_rms)) return false;
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < want.size(); ++i) {
    if (std::abs(got.get(i) - want.get(i)) > roundoff / 16 * std::abs(want.get(i))) ++count;
  }
  return 10 * count >= want.size();
}

// 0.0023 becomes 0.003.
double rounded_up(double value) {
  const double unit = std::pow(10, std::floor(std::log10(value)));
  return std::stod(fmt::format("{:.1g}", std::ceil(value / unit) * unit));
}

class Remedies {
 public:
  Remedies(const Case& the_case, const Trial& trial, const Tensors& outputs, std::size_t slot)
      : case_(the_case),
        trial_(trial),
        outputs_(outputs),
        got_(outputs[slot].value().parts()),
        want_(trial.expected[slot].value().parts()),
        has_tolerance_(std::ranges::any_of(
            the_case.expectations, [](const auto& one) { return one.tolerance.has_value(); })) {}

  // Those that accept these outputs, the likeliest first.
  std::vector<Remedy> find(double budget_used) {
    if (!is_floating(want_.dtype())) return {};
    Case by_budget = case_;
    for (Expectation& expectation : by_budget.expectations) expectation.tolerance.reset();
    if (has_tolerance_) {
      const bool is_stored = trial_.judge == "golden";
      offer({fmt::format("a tolerance that is tighter than the op's own error budget{}",
                         is_stored
                             ? ", and so pins the one order of rounding that gave the stored values"
                             : ""),
             "no tolerance", by_budget});
    }
    for (const Precision precision : precisions_below(want_.dtype())) {
      if (precision == case_.problem.precision) continue;
      if (!looks_like_rounding(got_, want_, info_of(precision).roundoff)) continue;
      by_budget.problem.precision = precision;
      offer({cause_of(precision, want_.dtype()),
             fmt::format(R"("precision": "{}"{})", info_of(precision).name,
                         has_tolerance_ ? " and no tolerance" : ""),
             by_budget});
    }
    if (budget_used > 1 && budget_used <= near_miss_budgets) offer_tolerances();
    return std::move(found_);
  }

 private:
  void offer(Remedy remedy) {
    const std::vector<Criterion> criteria =
        criteria_for(remedy.changed, trial_.inputs, trial_.expected, trial_.allowed_errors);
    if (compare_outputs(case_.problem, outputs_, trial_.expected, criteria).mismatch.empty()) {
      found_.push_back(std::move(remedy));
    }
  }

  // On the RMS, since that holds for inputs of any size. The margin is for other draws.
  void offer_tolerances() {
    const bool convolves = lower_case(case_.op).find("conv") != std::string::npos;
    const double error = std::max(relative_rms(got_, want_), epsilon_of(want_.dtype()) / 4);
    for (const double margin : {4, 32}) {
      if (!(margin * error < largest_rms_tolerance)) return;
      const double rms = rounded_up(margin * error);
      Case changed = case_;
      for (Expectation& expectation : changed.expectations) expectation.tolerance = {.rms = rms};
      offer({convolves ? "a Winograd or FFT convolution"
                       : "another order of summation, or a fast approximation of a function",
             fmt::format(R"("rmsTolerance": {:g}{})", rms,
                         has_tolerance_ ? " and no other tolerance" : ""),
             std::move(changed)});
    }
  }

  const Case& case_;
  const Trial& trial_;
  const Tensors& outputs_;
  Tensor got_;
  Tensor want_;
  bool has_tolerance_;
  std::vector<Remedy> found_;
};

}  // namespace

std::optional<Verifier::NearMiss> Verifier::find_near_miss(const Trial& trial,
                                                           const Tensors& outputs,
                                                           const OutputsComparison& comparison) {
  // Judges and a result of its own, so that the run's accounts show nothing of these attempts.
  RunOptions options = options_;
  options.dump_folder.clear();
  std::optional<References> references;
  for (const Remedy& remedy :
       Remedies(case_, trial, outputs, comparison.slot).find(comparison.budget_used)) {
    try {
      if (!references)
        references.emplace(references_.judges().session(), options, worker_.describe());
      CaseResult unreported;
      Verifier again(
          {remedy.changed, worker_, prepare_again_, inputs_, *references, options, unreported});
      again.explains_ = false;
      again.verify();
      return NearMiss{remedy.cause, remedy.setting};
    } catch (const Error& error) {
      if (status_of(error) != Status::wrong) break;
    }
  }
  return std::nullopt;
}

}  // namespace opgauge
