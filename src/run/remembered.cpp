// The guard against a kernel that is quick only on contents that it has seen.
#include <fmt/ranges.h>

#include "run/verifier.hpp"

namespace opgauge {
namespace {

// With scrubbed predictors, a small sort is still up to 1.4 times as fast on the same keys again.
constexpr double remembered_ratio = 2;
// What a cache saves is gone once it is evicted, but for the few lines that escape. So this much of
// the saving must stay, and this ratio.
constexpr double lasting_share = 0.5;
constexpr double lasting_ratio = 1.3;
// Apart from the numbers of the other guards' draws.
constexpr std::uint64_t first_timed_draw = 1 << 20;

}  // namespace

std::optional<Contrast> Verifier::find_slow_first_calls(const std::vector<bool>& held,
                                                        std::uint64_t& draw_number) {
  std::optional<DrawnTrial> fresh;
  Staging staging{.restore = Restore::all, .scrub = Scrub::branches};
  ContrastTest test;
  test.time_suspect = [&]() -> std::optional<double> {
    fresh = draw({true, held}, draw_number++);
    const auto unseen = fresh ? ask_drawn(*fresh, staging, on_drawn_inputs) : std::nullopt;
    return unseen ? std::optional(unseen->milliseconds) : std::nullopt;
  };
  test.time_control = [&] { return ask(fresh.value(), staging, on_drawn_inputs).milliseconds; };
  test.is_clear = [](const Contrast& pair) { return pair.exceeds(remembered_ratio); };
  const std::optional<Contrast> warm = find_contrast(test);
  if (!warm) return std::nullopt;

  staging.scrub = Scrub::branches_and_caches;
  const double lasting_ms = lasting_share * (warm->suspect_ms - warm->control_ms);
  test.is_clear = [lasting_ms](const Contrast& pair) {
    return pair.suspect_ms - pair.control_ms > lasting_ms && pair.exceeds(lasting_ratio);
  };
  return find_contrast(test) ? warm : std::nullopt;
}

void Verifier::check_for_remembered_results() {
  std::vector<bool> held = weight_slots();
  std::uint64_t draw_number = first_timed_draw;
  const auto times = find_slow_first_calls(held, draw_number);
  if (!times) return;
  const std::string evidence = fmt::format(
      "took {:.3g} ms on inputs that it had never seen, and {:.3g} ms on the same again",
      times->suspect_ms, times->control_ms);

  // If new values of the first input alone are quick, it keeps work on the others.
  std::vector<std::string> others;
  for (std::size_t slot = 1; slot < held.size(); ++slot) {
    const auto& input = case_.problem.inputs[slot];
    if (input && !input->constant && !held[slot]) others.push_back(input->name);
    held[slot] = true;
  }
  if (!others.empty() && draw({true, held}, 0) && !find_slow_first_calls(held, draw_number)) {
    fail_as(
        Status::wrong,
        "keeps work on '{}' from call to call: {}. Mark weights \"constant\": true in the case, "
        "so that baselines may pack them too",
        fmt::join(others, "', '"), evidence);
  }
  fail_as(Status::wrong, "remembers results by content: {}", evidence);
}

}  // namespace opgauge
