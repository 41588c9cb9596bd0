#include "worker/contrast.hpp"

#include <algorithm>
#include <cmath>

#include "worker/timing.hpp"

namespace opgauge {
namespace {

constexpr int clear_pairs_needed = 10;
constexpr int clear_pairs_per_miss = 4;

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
  std::vector<double> suspects;
  std::vector<double> controls;
  int clear = 0;
  int missed = 0;
  while (clear < clear_pairs_needed) {
    const std::optional<double> suspect_ms = test.time_suspect();
    if (!suspect_ms) return std::nullopt;
    Contrast pair{*suspect_ms, test.time_control()};
    // The first pair can end the test, so one stall in its control must not decide.
    if (suspects.empty() && !test.is_clear(pair)) pair.control_ms = test.time_control();
    suspects.push_back(pair.suspect_ms);
    controls.push_back(pair.control_ms);
    ++(test.is_clear(pair) ? clear : missed);
    if (missed > (clear + clear_pairs_per_miss - 1) / clear_pairs_per_miss) return std::nullopt;
  }
  return Contrast{lower_median(std::move(suspects)), lower_median(std::move(controls))};
}

}  // namespace opgauge
