#include "kernels/copy/contest.hpp"

#include <algorithm>
#include <chrono>

#include "kernels/copy/run_plan.hpp"

namespace opgauge::kernels {
namespace {

using model::CopyPlan;

// The first calls pay for page faults, and most copies that are made twice are not made again.
constexpr int untimed_opening_calls = 2;
constexpr std::size_t longest_shortlist = 16;
constexpr double farthest_prediction = 3;
constexpr double clear_loss = 1.15;
constexpr double clear_win = 0.98;
constexpr int bouts_in_a_final = 3;
constexpr std::ptrdiff_t first_of_other_kind = 3;

bool is_slower(const CopyPlan& a, const CopyPlan& b) {
  return a.seconds > b.seconds;
}

double seconds_to_run(const model::CopyView& view, const CopyPlan& plan, const void* source,
                      void* destination, CopyPart part = {}) {
  const auto start = std::chrono::steady_clock::now();
  run_copy_plan(view, plan, source, destination, part);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Contest::Contest(model::CopyView view, int threads, const model::HostProfile& profile)
    : view_(std::move(view)),
      threads_(threads),
      profile_(profile),
      is_uncached_(view_.elements() * view_.width >
                   std::clamp<std::int64_t>(host().last_level_bytes, 16 << 20, 48 << 20)),
      leader_(model::choose_plan(view_, threads, profile)) {}

void Contest::run(const void* source, void* destination) {
  if (!is_over_ && opening_calls_ >= untimed_opening_calls && challengers_.empty()) {
    draw_up_shortlist();
    if (is_uncached_ && challengers_.size() > finalists()) hold_heats(source, destination);
  }
  if (challengers_.empty()) {
    opening_calls_ += is_over_ ? 0 : 1;
    return run_copy_plan(view_, leader_, source, destination);
  }
  record(seconds_to_run(view_, next_plan(), source, destination));
}

void Contest::draw_up_shortlist() {
  challengers_ = model::candidate_plans(view_, threads_, profile_);
  std::erase_if(challengers_, [&](const CopyPlan& plan) {
    return plan == leader_ || plan.seconds > farthest_prediction * leader_.seconds ||
           (is_uncached_ && 2 * plan.threads <= leader_.threads);
  });
  std::stable_sort(challengers_.begin(), challengers_.end(), is_slower);
  // Whether a copy stays in the caches is what the model knows least about, so that comes first.
  if (!is_uncached_) {
    const auto other_kind = std::stable_partition(
        challengers_.begin(), challengers_.end(),
        [&](const CopyPlan& plan) { return plan.streamed == leader_.streamed; });
    std::inplace_merge(
        challengers_.begin(), other_kind,
        challengers_.end() - std::min(first_of_other_kind, challengers_.end() - other_kind),
        is_slower);
  }
  if (challengers_.size() > longest_shortlist)
    challengers_.erase(challengers_.begin(), challengers_.end() - longest_shortlist);
  are_finals_ = challengers_.size() <= finalists();
  is_over_ = challengers_.empty();
}

// Whole calls of a large copy are too dear to spend on every plan, so each moves a small part.
void Contest::hold_heats(const void* source, void* destination) {
  CopyPart part{0, longest_shortlist};
  for (const CopyPlan& plan : challengers_) {
    waiting_.push_back({plan, seconds_to_run(view_, plan, source, destination, part)});
    ++part.number;
  }
  call_finalists();
}

void Contest::call_finalists() {
  std::ranges::stable_sort(waiting_, {}, &Scored::slowness);
  challengers_.clear();
  for (std::size_t place = std::min(finalists(), waiting_.size()); place-- > 0;)
    challengers_.push_back(waiting_[place].plan);
  waiting_ = {};
  are_finals_ = true;
}

const CopyPlan& Contest::next_plan() const {
  return duel_.calls / calls_in_a_turn() % 2 == 0 ? leader_ : challengers_.back();
}

void Contest::record(double seconds) {
  const int turn = calls_in_a_turn();
  double& best = &next_plan() == &leader_ ? duel_.leader : duel_.challenger;
  if (turn == 1 || duel_.calls % turn != 0) best = std::min(best, std::max(seconds, 1e-9));
  if (++duel_.calls % (2 * turn) != 0) return;
  const double slowness = duel_.challenger / duel_.leader;
  if (are_finals_ && slowness < clear_loss && duel_.calls < 2 * turn * bouts_in_a_final) return;
  end_duel(slowness);
}

void Contest::end_duel(double slowness) {
  Scored loser{challengers_.back(), slowness};
  challengers_.pop_back();
  duel_ = {};
  if (slowness < clear_win) {
    std::swap(leader_, loser.plan);
    for (Scored& earlier : waiting_) earlier.slowness /= slowness;
    // One short bout may have met noise, so whoever loses the lead keeps a good place.
    loser.slowness = 1;
  }
  if (!are_finals_) {
    waiting_.push_back(loser);
    if (challengers_.empty()) call_finalists();
  }
  is_over_ = challengers_.empty();
}

}  // namespace opgauge::kernels
