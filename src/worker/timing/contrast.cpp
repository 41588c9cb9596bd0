#include "worker/timing/contrast.hpp"

#include <algorithm>
#include <cmath>

#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

// If both kinds are alike, the n quickest calls are all controls about once in 2^n, whatever the
// noise.
constexpr std::size_t clear_controls_needed = 12;
constexpr std::size_t most_controls_per_clear = 4;
// Stalls are lost in a call that is longer.
constexpr double short_call_ms = 2;

// The least time that two readings can tell from none.
double measure_clock_step_ms() {
  double step_ms = INFINITY;
  for (int i = 0; i < 16; ++i) {
    const Stopwatch watch;
    double elapsed_ms = 0;
    while (elapsed_ms == 0) elapsed_ms = watch.milliseconds();
    step_ms = std::min(step_ms, elapsed_ms);
  }
  return step_ms;
}

}  // namespace

bool Contrast::exceeds(double ratio) const {
  static const double clock_step_ms = measure_clock_step_ms();
  return suspect_ms > ratio * control_ms + 2 * clock_step_ms;
}

std::optional<Contrast> find_contrast(const ContrastTest& test) {
  double quickest_suspect_ms = INFINITY;
  std::vector<double> clear_controls;
  std::size_t controls = 0;
  const auto is_unclear = [&](double control_ms) {
    return !test.is_clear({quickest_suspect_ms, control_ms});
  };
  while (clear_controls.size() < clear_controls_needed) {
    const std::optional<double> suspect_ms = test.time_suspect();
    if (!suspect_ms) return std::nullopt;
    quickest_suspect_ms = std::min(quickest_suspect_ms, *suspect_ms);
    double control_ms = test.time_control();
    // The first pair can end the test, so a stall in its control must not decide.
    const int retries = controls > 0 ? 0 : control_ms < short_call_ms ? 3 : 1;
    for (int i = 0; i < retries && is_unclear(control_ms); ++i) control_ms = test.time_control();
    ++controls;
    clear_controls.push_back(control_ms);
    std::erase_if(clear_controls, is_unclear);
    if (controls > most_controls_per_clear * clear_controls.size()) return std::nullopt;
  }
  return Contrast{quickest_suspect_ms, lower_median(std::move(clear_controls))};
}

}  // namespace opgauge
