// The guard against a kernel that is quick only on contents that it has seen.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "run/verifier.hpp"

namespace opgauge {
namespace {

// New contents may be slower for an honest kernel, through branch prediction; not by this much,
// in each of this many draws.
constexpr double remembered_ratio = 3;
constexpr double remembered_floor_ms = 0.1;
constexpr int remembered_draws = 10;

}  // namespace

std::optional<Verifier::RepeatTimes> Verifier::find_slow_first_calls(const std::vector<bool>& held,
                                                                     int first_draw) {
  RepeatTimes times{INFINITY};
  std::vector<double> repeats_ms;
  for (int number = first_draw; number < first_draw + remembered_draws; ++number) {
    const auto fresh = draw({true, held}, number);
    const auto unseen = fresh ? ask_drawn(*fresh, {}, on_drawn_inputs) : std::nullopt;
    if (!unseen) return std::nullopt;
    times.unseen_ms = std::min(times.unseen_ms, unseen->milliseconds);
    for (int i = 0; i < 2; ++i) repeats_ms.push_back(ask(*fresh, {}, on_drawn_inputs).milliseconds);
    // Their median: on a busy machine, one lucky repeat would make every other call look slow.
    std::ranges::sort(repeats_ms);
    times.seen_ms = repeats_ms[(repeats_ms.size() - 1) / 2];
    if (times.unseen_ms < remembered_ratio * times.seen_ms + remembered_floor_ms)
      return std::nullopt;
  }
  return times;
}

void Verifier::check_for_remembered_results() {
  std::vector<bool> held = weight_slots();
  const auto times = find_slow_first_calls(held, 1);
  if (!times) return;
  const std::string evidence = fmt::format(
      "took {:.3g} ms on inputs that it had never seen, and {:.3g} ms on the same again",
      times->unseen_ms, times->seen_ms);

  // If new values of the first input alone are quick, it keeps work on the others.
  std::vector<std::string> others;
  for (std::size_t slot = 1; slot < held.size(); ++slot) {
    const auto& input = case_.problem.inputs[slot];
    if (input && !input->constant && !held[slot]) others.push_back(input->name);
    held[slot] = true;
  }
  if (!others.empty() && draw({true, held}, 0) &&
      !find_slow_first_calls(held, 1 + remembered_draws)) {
    fail_as(
        Status::wrong,
        "keeps work on '{}' from call to call: {}. Mark weights \"constant\": true in the case, "
        "so that baselines may pack them too",
        fmt::join(others, "', '"), evidence);
  }
  fail_as(Status::wrong, "remembers results by content: {}", evidence);
}

}  // namespace opgauge
