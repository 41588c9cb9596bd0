#include "run/drift.hpp"

#include <algorithm>
#include <cmath>

#include "run/statistics.hpp"

namespace opgauge {
namespace {

constexpr double least_deviations = 3;
constexpr double first_shift_ratio = 1.05;
// Once a time has been seen to fall, less is needed to believe that it goes on falling.
constexpr double further_shift_ratio = 1.02;

// The split at which the ranks before and after differ most, by Mann and Whitney's test.
std::optional<std::size_t> clearest_split(std::span<const double> times) {
  std::optional<std::size_t> best;
  double best_deviations = least_deviations;
  double excess = 0;  // of pairs across the split that fall, over those that rise
  const auto count = static_cast<double>(times.size());
  for (std::size_t split = 1; split < times.size(); ++split) {
    const double moved = times[split - 1];
    for (const double other : times) excess += moved > other ? 1 : moved < other ? -1 : 0;
    const auto before = static_cast<double>(split);
    const double deviations =
        std::abs(excess) / std::sqrt(before * (count - before) * (count + 1) / 3);
    if (deviations < best_deviations) continue;
    best_deviations = deviations;
    best = split;
  }
  return best;
}

double quantile_of(std::span<const double> values, double share) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return sorted[std::lround(share * static_cast<double>(sorted.size() - 1))];
}

// Whether most of `high` lies above most of `low`, and its median by this factor.
bool lies_above(std::span<const double> high, std::span<const double> low, double ratio) {
  return quantile_of(high, 0.25) > quantile_of(low, 0.75) &&
         quantile_of(high, 0.5) > ratio * quantile_of(low, 0.5);
}

bool shifts_at(std::span<const double> values, std::size_t split, bool falls, double ratio) {
  const auto before = values.first(split);
  const auto after = values.subspan(split);
  return falls ? lies_above(before, after, ratio) : lies_above(after, before, ratio);
}

}  // namespace

Steadiness find_steady_rounds(std::span<const double> times, std::span<const double> rival) {
  std::vector<double> paired(times.begin(), times.end());
  if (rival.size() == times.size()) {
    for (std::size_t i = 0; i < paired.size(); ++i) paired[i] /= rival[i];
  }
  Steadiness steady;
  Drift last_shift;
  while (const auto split = clearest_split(times.subspan(steady.first_round))) {
    const auto rest = times.subspan(steady.first_round);
    const Drift shift{quantile_of(rest.first(*split), 0.5), quantile_of(rest.subspan(*split), 0.5)};
    const bool falls = shift.to_ms < shift.from_ms;
    const double ratio = falls && steady.first_round > 0 ? further_shift_ratio : first_shift_ratio;
    if (!shifts_at(rest, *split, falls, ratio) ||
        !shifts_at(std::span(paired).subspan(steady.first_round), *split, falls, ratio)) {
      break;
    }
    last_shift = shift;
    if (!falls) {
      steady.drift = shift;
      break;
    }
    steady.first_round += *split;
  }
  if (steady.first_round > 0 && times.size() - steady.first_round < least_steady_rounds) {
    steady.drift = last_shift;
    steady.first_round = std::min(steady.first_round, times.size() - least_samples_for_interval);
  }
  return steady;
}

}  // namespace opgauge
