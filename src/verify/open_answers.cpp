#include "verify/open_answers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/median.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

bool has_form_of(const std::optional<Tensor>& got, const std::optional<Tensor>& want) {
  if (!want) return true;
  return got && got->shape() == want->shape() &&
         (got->dtype() == want->dtype() || (is_integer(got->dtype()) && is_integer(want->dtype())));
}

// A budget was made for the value that the reference put there. Another value gets what is usual
// for one of its size in this output.
Tensor errors_after_change(const Criterion& criterion, const Tensor& before, const Tensor& after) {
  Criterion bare = criterion;
  bare.slack = {};
  std::vector<double> absolute;
  std::vector<double> relative;
  for (std::int64_t i = 0; i < before.size(); ++i) {
    const double allowed = bare.allowed_error(i, 0);
    if (!std::isnormal(before.get(i)) || !std::isfinite(allowed)) continue;
    absolute.push_back(allowed);
    relative.push_back(allowed / std::abs(before.get(i)));
  }
  const double usual = median_or_zero(std::move(absolute));
  const double usual_share =
      relative.empty() ? 4 * epsilon_of(before.dtype()) : median_or_zero(std::move(relative));
  return tabulate(DType::float64, before.shape(), [&](std::int64_t i) {
    const double own = bare.allowed_error(i, 0);
    if (after.same_bits(before, i) || !std::isfinite(after.get(i))) return own;
    return std::fmax(own, std::max(usual, usual_share * std::abs(after.get(i))));
  });
}

Criterion criterion_after_change(Criterion criterion, const Tensor& before, const Tensor& after) {
  criterion.device_validator = nullptr;
  if (is_inexact(before.dtype()) && criterion.budget.allowed_error) {
    criterion.measured_error = errors_after_change(criterion, before.parts(), after.parts());
  }
  // It rests on the reference's choices. Mixed with the kernel's, they would pass a duplicate.
  if (criterion.alternative) {
    Tensor alternative = criterion.alternative->clone();
    const std::size_t width = size_of(after.dtype());
    for (std::int64_t i = 0; i < after.size(); ++i) {
      if (after.same_bits(before, i)) continue;
      std::memcpy(alternative.data() + i * width, after.data() + i * width, width);
    }
    criterion.alternative = alternative;
  }
  return criterion;
}

void leave_unjudged(Criterion& criterion, const Tensor& elements, const Tensor& want) {
  const std::optional<Tensor> earlier = criterion.unjudged;
  const std::int64_t per_element = is_complex(want.dtype()) ? 2 : 1;
  criterion.unjudged = tabulate(DType::boolean, want.parts().shape(), [&](std::int64_t i) {
    return elements.data<bool>()[i / per_element] || (earlier && earlier->data<bool>()[i]);
  });
}

}  // namespace

void OpenAnswers::follow(const Tensors& got) {
  last_followed_ = follow_(got);
  last_got_.clear();
  if (!last_followed_) {
    follow_ = nullptr;
    return;
  }
  for (const auto& output : got) last_got_.push_back(output ? output->clone() : output);
  for (const auto& mask : last_followed_->unjudged) {
    if (!mask) continue;
    const auto count = std::count(mask->data<bool>(), mask->data<bool>() + mask->size(), true);
    if (count <= mask->size() / 4) continue;
    caveat_ = fmt::format(
        "{} of an output's {} elements hang on the order that topk or sort chooses, and are not "
        "compared; make the indices an output too",
        count, mask->size());
  }
}

std::optional<OpenAnswers::Standard> OpenAnswers::standard_for(
    const Tensors& got, const std::vector<Criterion>& criteria) {
  if (!follow_ || !std::ranges::equal(got, expected_, has_form_of)) return std::nullopt;
  if (!are_identical(got, last_got_)) follow(got);
  if (!last_followed_) return std::nullopt;

  const Followed& followed = *last_followed_;
  Standard standard{expected_, criteria};
  for (std::size_t slot = 0; slot < expected_.size(); ++slot) {
    const auto& before = expected_[slot];
    const auto& after = followed.outputs.at(slot);
    if (!before || !after || after->shape() != before->shape()) continue;
    const Tensor& want = standard.expected[slot].emplace(after->converted(before->dtype()));
    standard.criteria[slot] = criterion_after_change(criteria[slot], *before, want);
    if (slot >= followed.unjudged.size()) continue;
    if (const auto& mask = followed.unjudged[slot]) {
      leave_unjudged(standard.criteria[slot], *mask, want);
    }
  }
  return standard;
}

}  // namespace opgauge
