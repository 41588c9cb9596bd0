#include "verify/measured_budget.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/median.hpp"
#include "core/random.hpp"
#include "ops/tabulate.hpp"
#include "verify/magnitudes.hpp"

namespace opgauge {
namespace {

// Few runs clear most honest answers. Nothing that is near is called wrong on fewer than all.
constexpr int first_runs = 4;
constexpr int further_runs = 20;
constexpr double spreads_allowed = 6;
constexpr double typical_misses_allowed = 16;
// An op with no more terms than this works element by element.
constexpr double elementwise_terms = 4;

bool can_round(const std::optional<Tensor>& input) {
  return input && is_inexact(input->dtype()) && !is_narrow_float(input->dtype());
}

// An integer that rounding decides looks like any other, so these are moved to show it: zeros,
// which may have made it 0 / 0, and small values that a sum with another input's large ones
// absorbs.
double absolute_noise_of(const Tensors& inputs) {
  double noise = 1e-18;
  if (std::ranges::count_if(inputs, can_round) < 2) return noise;
  for (const auto& input : inputs) {
    if (!can_round(input)) continue;
    const Tensor parts = input.value().parts();
    const double roundoff = 8 * working_roundoff(parts.dtype());
    for (std::int64_t i = 0; i < parts.size(); ++i) {
      if (std::isfinite(parts.get(i))) noise = std::max(noise, roundoff * std::abs(parts.get(i)));
    }
  }
  return noise;
}

Tensor filled_mask(const Shape& shape, bool value) {
  return tabulate(DType::boolean, shape, [&](std::int64_t) { return value; });
}

// Such a budget could not fail. The op is chaotic, or the values are too close for their dtype.
bool exceeds_answer(const Tensor& error, const Tensor& want) {
  const double rms = rms_of(want);
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < want.size(); ++i) count += error.get(i) > rms ? 1 : 0;
  // One result, such as a sum, may be near zero by chance.
  return want.size() >= 16 && count > want.size() / 2;
}

// The errors of those `values` that are well outside the budget.
std::vector<double> misses_of(const Tensor& values, const Tensor& exact, const Tensor& allowed) {
  double largest = 0;
  for (std::int64_t i = 0; i < exact.size(); ++i) {
    if (std::isfinite(values.get(i))) largest = std::fmax(largest, std::abs(exact.get(i)));
  }
  std::vector<double> misses;
  for (std::int64_t i = 0; i < exact.size(); ++i) {
    const double error = std::abs(values.get(i) - exact.get(i));
    if (std::isfinite(error) && error > 2 * allowed.get(i) + 0x1p-18 * largest) {
      misses.push_back(error);
    }
  }
  return misses;
}

}  // namespace

MeasuredBudget::MeasuredBudget(std::shared_ptr<Sensitivity> sensitivity, Tensors inputs,
                               Tensors expected, const std::vector<std::size_t>& slots,
                               Conditions conditions, bool is_stored)
    : sensitivity_(std::move(sensitivity)),
      inputs_(std::move(inputs)),
      expected_(std::move(expected)),
      conditions_(conditions),
      is_stored_(is_stored) {
  for (const std::size_t slot : slots) outputs_.push_back({slot});
}

// A result that wrapped round is no answer. One that the reference saturated is.
void MeasuredBudget::widen_integers() {
  const auto wide = sensitivity_->compute(inputs_, as_int64, expected_);
  for (Output& output : outputs_) {
    const Tensor& want = expected_[output.slot].value();
    if (!wide || !is_integer(want.dtype())) continue;
    const Tensor& exact = wide->at(output.slot).value();
    Tensor alternative = exact.converted(want.dtype()).clone();
    output.unjudged = tabulate(DType::boolean, want.shape(), [&](std::int64_t i) {
      return alternative.get(i) != exact.get(i) && alternative.same_bits(want, i);
    });
    for (std::int64_t i = 0; i < want.size(); ++i) {
      if (alternative.get(i) != exact.get(i)) alternative.set_integer(i, want.get_integer(i));
    }
    output.alternative = alternative;
  }
}

// False if there is nothing to perturb, or no way to.
bool MeasuredBudget::begin() {
  if (conditions_.has_extreme_integers) widen_integers();
  if (std::ranges::none_of(inputs_, can_round)) return false;
  retype_ = sensitivity_->widening();
  if (retype_ == nullptr) return false;
  const auto centre = sensitivity_->is_own(inputs_)
                          ? sensitivity_->widened_outputs()
                          : sensitivity_->compute(inputs_, retype_, expected_);
  is_void_ = !centre && conditions_.is_probe;
  if (!centre) return false;
  centre_ = *centre;
  if (conditions_.is_probe) absolute_noise_ = absolute_noise_of(inputs_);

  for (Output& output : outputs_) {
    const Tensor& want = expected_[output.slot].value();
    terms_ = std::max(terms_, sensitivity_->terms(output.slot));
    output.squares.resize(want.parts().size());
    if (is_stored_ || output.alternative) continue;
    output.alternative = centre_[output.slot].value().converted(want.dtype()).parts();
  }
  const auto other_scope =
      terms_ <= elementwise_terms ? Conditions::Scope::reductions : Conditions::Scope::elementwise;
  is_void_ = conditions_.scope == other_scope;
  return !is_void_;
}

// An input's own roundoff, several times over for those of the steps between, and then as much as
// makes the spread of a sum equal to the error of adding its terms one by one.
double MeasuredBudget::amplitude_for(DType dtype) const {
  const Arithmetic arithmetic(part_of(dtype), sensitivity_->problem().precision);
  const double stored = storage_roundoff(arithmetic);
  const double summed = arithmetic.has_narrow_sums() ? stored : working_roundoff(arithmetic);
  const double steps =
      conditions_.strain == Strain::coherent ? terms_ / 2 : 0.7 * std::sqrt(terms_);
  return std::min(0.125, (stored > 0x1p-16 ? 3 : 8) * stored + steps * summed);
}

Roundings MeasuredBudget::roundings() const {
  const auto bits_of = [](double error) { return -std::ilogb(error); };
  Roundings bits{0, 0, std::numeric_limits<int>::max()};
  for (const Tensors* tensors : {&inputs_, &expected_}) {
    for (const auto& tensor : *tensors) {
      if (!can_round(tensor)) continue;
      const DType dtype = part_of(tensor.value().dtype());
      const int stored = bits_of(std::max(
          storage_roundoff({dtype, sensitivity_->problem().precision}), amplitude_for(dtype) / 3));
      bits.stored_bits = std::max(bits.stored_bits, stored);
      bits.narrowest_bits = std::min(bits.narrowest_bits, stored);
    }
  }
  bits.working_bits = std::max(bits.stored_bits, bits_of(amplitude_for(DType::float32) / 3));
  return bits;
}

Tensor MeasuredBudget::perturbed(const Tensor& input, bool by_value, std::uint64_t seed) const {
  const double amplitude = amplitude_for(input.dtype());
  // A sum of terms of one sign is rounded as a whole, which noise of each term's own would hide.
  const double shared =
      storage_roundoff({part_of(input.dtype()), sensitivity_->problem().precision}) *
      (conditions_.is_probe ? 3 : 1);
  const double absolute = by_value ? absolute_noise_ : 0;
  const auto noise = [seed](std::uint64_t stream, std::uint64_t index) {
    return 2 * random_unit(seed + stream, index) - 1;
  };
  Tensor result = input.converted(retype_(input.dtype())).clone();
  Tensor parts = result.parts();
  const std::int64_t columns = parts.shape().empty() ? 1 : parts.shape().back();
  parallel_ranges(parts.size(), grain_for(0), [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      const double value = parts.get(i);
      const double own = noise(0, by_value ? std::bit_cast<std::uint64_t>(std::abs(value)) : i);
      const double of_lines = by_value ? 0 : noise(1, i / columns) + noise(2, i % columns);
      const double moved = value * (1 + amplitude * own + shared * of_lines);
      parts.set(i, absolute == 0 ? moved : moved + std::copysign(absolute, value) * own);
    }
  });
  return result;
}

std::optional<Tensors> MeasuredBudget::run_perturbed(bool by_value) {
  Tensors inputs = inputs_;
  ++runs_;
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    auto& input = inputs[slot];
    if (!can_round(input) || sensitivity_->problem().inputs[slot].value().constant) continue;
    input = perturbed(input.value(), by_value, random_bits(runs_, by_value ? 0 : slot));
  }
  // An integer result may depend on a tie between values that came by different steps.
  if (by_value && conditions_.noise != Conditions::Noise::by_value) {
    return sensitivity_->compute(inputs, retype_, expected_);
  }
  auto outputs = sensitivity_->compute(inputs, retype_, expected_, roundings());
  if (outputs) return outputs;
  outputs = sensitivity_->compute(inputs, retype_, expected_);
  // Its steps bear their roundings on the case's own values, but not on these.
  if (outputs && conditions_.is_probe && sensitivity_->takes(roundings())) is_void_ = true;
  return outputs;
}

void MeasuredBudget::sample(int run_count) {
  const auto is_by_value = [&](const Output& output) {
    return conditions_.noise == Conditions::Noise::by_value ||
           !is_inexact(expected_[output.slot].value().dtype());
  };
  for (const bool by_value : {false, true}) {
    if (std::ranges::count(outputs_, by_value, is_by_value) == 0) continue;
    for (int run = 0; run < run_count; ++run) {
      const auto moved = run_perturbed(by_value);
      for (Output& output : outputs_) {
        if (!moved || is_by_value(output) != by_value) continue;
        const Tensor centre = centre_[output.slot].value().parts();
        const Tensor values = moved->at(output.slot).value().parts();
        for (std::int64_t i = 0; i < centre.size(); ++i) {
          const double deviation = std::abs(values.get(i) - centre.get(i));
          if (!std::isfinite(deviation)) continue;
          double& square = output.squares[i];
          square = is_floating(centre.dtype()) ? square + deviation * deviation
                                               : std::max(square, deviation);
        }
        ++output.runs;
      }
    }
  }
}

Tensor MeasuredBudget::real_error(const Output& output) const {
  const Tensor want = expected_[output.slot].value().parts();
  const auto precision = sensitivity_->problem().precision;
  const Arithmetic arithmetic(is_narrow_float(want.dtype()) ? DType::float32 : want.dtype(),
                              precision, conditions_.strain);
  const double terms = sensitivity_->terms(output.slot);
  // Terms of one sign leave no spread to speak of, though their sum errs all the more.
  const double of_sum = conditions_.strain == Strain::coherent
                            ? terms * working_roundoff(arithmetic)
                            : 2 * std::sqrt(terms) * working_roundoff(arithmetic);
  // In x * (1 + erf(x)) and its like, a step of size 1 is rounded and then cancels.
  const auto& first = inputs_.front();
  const bool may_cancel = terms <= elementwise_terms && first && is_floating(first->dtype()) &&
                          first->shape() == want.shape();
  const Tensor error = tabulate(DType::float64, want.shape(), [&](std::int64_t i) {
    const double spread = std::sqrt(output.squares[i] / std::max(output.runs, 1));
    const double step = may_cancel ? std::fmin(std::abs(first.value().get(i)), 16) : 0;
    return spreads_allowed * spread + of_sum * std::abs(want.get(i)) +
           2 * storage_roundoff(arithmetic) * step;
  });
  return is_narrow_float(want.dtype()) ? error : with_final_rounding(error, want, precision);
}

bool MeasuredBudget::is_noise(const Output& output) const {
  const Tensor want = expected_[output.slot].value().parts();
  if (want.dtype() != DType::float64) return is_rounding_noise(want, centre_[output.slot].value());
  // There is no wider type to tell by.
  const auto dwarfs_it = [rms = rms_of(want)](const auto& input) {
    return can_round(input) && rms < 0x1p-36 * rms_of(*input);
  };
  return exceeds_answer(output.error.value(), want) && std::ranges::any_of(inputs_, dwarfs_it);
}

// Where the reference itself leaves the budget, its way of computing does not suit these values,
// and a kernel's need not. A probe is then void. On other values a kernel may err as it does.
void MeasuredBudget::allow_for_reference() {
  if (retype_ != as_float64) return;
  const auto is_16_bit = [](const auto& input) {
    return input && as_float32(input->dtype()) != input->dtype();
  };
  if (std::ranges::none_of(inputs_, is_16_bit)) plain_ = expected_;
  if (!plain_) plain_ = sensitivity_->compute(inputs_, as_float32, expected_);
  if (!plain_) return;
  for (Output& output : outputs_) {
    if (!output.error || !is_inexact(expected_[output.slot].value().dtype())) continue;
    Tensor& allowed = *output.error;
    const std::vector<double> misses = misses_of(plain_->at(output.slot).value().parts(),
                                                 centre_[output.slot].value().parts(), allowed);
    if (conditions_.is_probe) {
      is_void_ = is_void_ || std::ssize(misses) > allowed.size() / 1000;
    } else if (std::ssize(misses) > allowed.size() / 2) {
      // The median, since a few elements may have jumped at a step of the function.
      const double typical = median_or_zero(misses);
      for (std::int64_t i = 0; i < allowed.size(); ++i) {
        allowed.set(i, allowed.get(i) + typical_misses_allowed * typical);
      }
    }
  }
}

bool MeasuredBudget::refine(bool is_far_off) {
  constexpr int last_level = 2;
  if (outputs_.empty() || level_ == last_level || (level_ == 1 && is_far_off)) return false;
  if (++level_ == 1 && !begin()) {
    level_ = last_level;
    return true;
  }
  if (conditions_.noise == Conditions::Noise::none) {
    level_ = last_level;
  } else {
    sample(level_ == 1 ? first_runs : further_runs);
  }
  for (Output& output : outputs_) {
    const Tensor want = expected_[output.slot].value().parts();
    if (!is_floating(want.dtype())) {
      output.error = Tensor::from_doubles(DType::float64, want.shape(), output.squares);
      continue;
    }
    output.error = real_error(output);
    if (is_noise(output)) {
      // Another order of the same terms may leave far more. In 16 bits, a fault is soon no larger.
      const double allowed = (size_of(want.dtype()) == 2 ? 32 : 1024) * rms_of(want);
      output.error = tabulate(DType::float64, want.shape(), [&](std::int64_t i) {
        return std::max(allowed, output.error.value().get(i));
      });
    } else if (conditions_.strain == Strain::none && exceeds_answer(*output.error, want)) {
      output.error.reset();
    }
  }
  allow_for_reference();
  return true;
}

bool MeasuredBudget::can_measure(std::size_t slot) const {
  const auto found = std::ranges::find(outputs_, slot, &Output::slot);
  return found != outputs_.end() && (level_ == 0 || found->error);
}

bool MeasuredBudget::find_movement() {
  if (conditions_.is_probe || sensitivity_->problem().precision) return false;
  bool found = false;
  for (Output& output : outputs_) {
    if (output.is_exact || !is_inexact(expected_[output.slot].value().dtype())) continue;
    output.is_exact = sensitivity_->only_moves(output.slot);
    found = found || output.is_exact;
  }
  return found;
}

void MeasuredBudget::apply(std::vector<Criterion>& criteria) const {
  for (const Output& output : outputs_) {
    Criterion& criterion = criteria[output.slot];
    if (output.is_exact) {
      criterion.budget = {Match::value};
      criterion.measured_error.reset();
      continue;
    }
    criterion.measured_error = output.error;
    if (output.alternative) criterion.alternative = output.alternative;
    if (output.unjudged) criterion.unjudged = output.unjudged;
  }
  for (std::size_t slot = 0; is_void_ && slot < criteria.size(); ++slot) {
    if (const auto& want = expected_[slot]) {
      criteria[slot].unjudged = filled_mask(want->parts().shape(), true);
    }
  }
}

}  // namespace opgauge
