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
// A result that stays in the caches is worth something, and they take several calls to fill again.
constexpr double streaming_handicap = 1.1;
constexpr int bouts_in_a_final = 3;
constexpr std::ptrdiff_t first_of_other_kind = 3;
constexpr double seconds_to_time_a_call = 60e-9;
constexpr int shortest_rest = 64;
constexpr int longest_rest = 1 << 14;
// So that rematches cost half a percent.
constexpr double rest_for_a_wasted_call = 200;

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
      leader_(model::choose_plan(view_, threads, profile)),
      calls_to_rest_(untimed_opening_calls) {}

void Contest::run(const void* source, void* destination) {
  if (stage_ == Stage::opening && calls_to_rest_ == 0) {
    draw_up_shortlist();
    if (is_uncached_ && stage_ == Stage::trials) hold_heats(source, destination);
  }
  if (calls_to_rest_ == 0) return record(seconds_to_run(view_, next_plan(), source, destination));
  run_copy_plan(view_, leader_, source, destination);
  --calls_to_rest_;
}

void Contest::draw_up_shortlist() {
  std::vector<CopyPlan> plans = model::candidate_plans(view_, threads_, profile_);
  std::erase_if(plans, [&](const CopyPlan& plan) {
    return plan == leader_ || plan.seconds > farthest_prediction * leader_.seconds ||
           (is_uncached_ && 2 * plan.threads <= leader_.threads);
  });
  std::ranges::stable_sort(plans, {}, &CopyPlan::seconds);
  // Whether a copy stays in the caches is what the model knows least about, so that comes first.
  if (!is_uncached_) {
    const auto own_kind = std::stable_partition(
        plans.begin(), plans.end(),
        [&](const CopyPlan& plan) { return plan.streamed != leader_.streamed; });
    const auto rest = plans.begin() + std::min(first_of_other_kind, own_kind - plans.begin());
    std::ranges::inplace_merge(rest, own_kind, plans.end(), {}, &CopyPlan::seconds);
  }
  plans.resize(std::min(plans.size(), longest_shortlist));
  for (const CopyPlan& plan : plans) challengers_.push_back({plan});
  stage_ = plans.empty()                ? Stage::rematches
           : plans.size() > finalists() ? Stage::trials
                                        : Stage::finals;
  calls_to_rest_ = plans.empty() ? std::numeric_limits<std::int64_t>::max() : 0;
}

std::size_t Contest::finalists() const {
  return std::min<std::size_t>(is_uncached_ ? 2 : 3, challengers_.size());
}

// Whole calls of a large copy are too dear to spend on every plan, so each moves a small part.
void Contest::hold_heats(const void* source, void* destination) {
  CopyPart part{0, longest_shortlist};
  for (Challenger& challenger : challengers_) {
    challenger.slowness = seconds_to_run(view_, challenger.plan, source, destination, part);
    ++part.number;
  }
  begin_finals();
}

void Contest::begin_finals() {
  std::ranges::stable_sort(challengers_, {}, &Challenger::slowness);
  stage_ = Stage::finals;
  next_ = 0;
}

const CopyPlan& Contest::next_plan() const {
  return duel_.calls / calls_in_a_turn() % 2 == 0 ? leader_ : challengers_[next_].plan;
}

void Contest::record(double seconds) {
  if (calls_to_rest_ > 0) {
    --calls_to_rest_;
    return;
  }
  if (next_plan().streamed && !is_uncached_) seconds *= streaming_handicap;
  const int turn = calls_in_a_turn();
  double& best = &next_plan() == &leader_ ? duel_.leader : duel_.challenger;
  if (turn == 1 || duel_.calls % turn != 0) best = std::min(best, std::max(seconds, 1e-9));
  if (++duel_.calls % (2 * turn) != 0) return;
  const double slowness = duel_.challenger / duel_.leader;
  if (stage_ == Stage::trials || slowness >= clear_loss ||
      duel_.calls == 2 * turn * bouts_in_a_final) {
    end_duel(slowness);
  }
}

void Contest::end_duel(double slowness) {
  const double wasted_calls =
      (std::max(slowness - 1, 0.0) / 2 + seconds_to_time_a_call / duel_.leader) * duel_.calls;
  duel_ = {};
  Challenger& loser = challengers_[next_++];
  if (slowness < clear_win) {
    std::swap(leader_, loser.plan);
    for (Challenger& other : challengers_) other.slowness /= slowness;
    // One short bout may have met noise, so whoever loses the lead keeps a good place.
    slowness = 1;
  }
  loser.slowness = slowness;
  if (stage_ == Stage::trials && next_ == challengers_.size()) {
    begin_finals();
  } else if (stage_ == Stage::finals && next_ == finalists()) {
    stage_ = Stage::rematches;
    next_ = 0;
    calls_to_rest_ = shortest_rest;
  } else if (stage_ == Stage::rematches) {
    next_ %= challengers_.size();
    calls_to_rest_ = static_cast<std::int64_t>(
        std::min<double>(shortest_rest + rest_for_a_wasted_call * wasted_calls, longest_rest));
  }
}

}  // namespace opgauge::kernels
