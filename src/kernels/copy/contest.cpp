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
constexpr int bouts = 3;
constexpr std::ptrdiff_t first_of_other_kind = 3;
constexpr std::size_t finalists = 2;

bool is_slower(const CopyPlan& a, const CopyPlan& b) {
  return a.seconds > b.seconds;
}

double seconds_to_run(const model::CopyView& view, const CopyPlan& plan, const void* source,
                      void* destination, CopyPart part = {}) {
  const auto start = std::chrono::steady_clock::now();
  run_copy_plan(view, plan, source, destination, part);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// A plan's first call finds the caches as the other plan left them, and so does not count.
int calls_in_a_turn(bool is_uncached) {
  return is_uncached ? 1 : 4;
}

}  // namespace

Contest::Contest(model::CopyView view, int threads, const model::HostProfile& profile)
    : view_(std::move(view)),
      threads_(threads),
      profile_(profile),
      is_uncached_(view_.elements() * view_.width >
                   std::clamp<std::int64_t>(host().last_level_bytes, 16 << 20, 96 << 20)),
      leader_(model::choose_plan(view_, threads, profile)) {}

void Contest::run(const void* source, void* destination) {
  if (!is_over_ && opening_calls_ >= untimed_opening_calls && challengers_.empty()) {
    draw_up_shortlist();
    if (is_uncached_ && challengers_.size() > finalists) hold_heats(source, destination);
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
  is_over_ = challengers_.empty();
}

// Whole calls of a large copy are too dear to spend on every plan, so each moves a small part.
void Contest::hold_heats(const void* source, void* destination) {
  constexpr int parts = longest_shortlist;
  std::vector<std::pair<double, CopyPlan>> heats;
  heats.reserve(challengers_.size());
  for (const CopyPlan& plan : challengers_) {
    const CopyPart part{static_cast<int>(heats.size()), parts};
    heats.emplace_back(seconds_to_run(view_, plan, source, destination, part), plan);
  }
  std::sort(heats.begin(), heats.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  challengers_.clear();
  for (std::size_t place = finalists; place-- > 0;) challengers_.push_back(heats[place].second);
}

const CopyPlan& Contest::next_plan() const {
  return duel_.calls / calls_in_a_turn(is_uncached_) % 2 == 0 ? leader_ : challengers_.back();
}

void Contest::record(double seconds) {
  const int turn = calls_in_a_turn(is_uncached_);
  double& best = &next_plan() == &leader_ ? duel_.leader : duel_.challenger;
  if (turn == 1 || duel_.calls % turn != 0) best = std::min(best, seconds);
  if (++duel_.calls % (2 * turn) != 0) return;
  if (duel_.challenger < clear_loss * duel_.leader && duel_.calls < 2 * turn * bouts) return;
  if (duel_.challenger < clear_win * duel_.leader) leader_ = challengers_.back();
  challengers_.pop_back();
  duel_ = {};
  is_over_ = challengers_.empty();
}

}  // namespace opgauge::kernels
