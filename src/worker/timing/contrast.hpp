// Whether one kind of call is slower than another, decided so that a busy machine cannot fake it.
#pragma once

#include <functional>
#include <optional>

namespace opgauge {

struct Contrast {
  double suspect_ms = 0;
  double control_ms = 0;

  // By this factor, and by more than the clock can blur.
  bool exceeds(double ratio) const;
};

struct ContrastTest {
  std::function<std::optional<double>()> time_suspect;  // empty ends the test
  std::function<double()> time_control;
  std::function<bool(const Contrast&)> is_clear;
};

// Times the two in turn. Noise only adds time, so each control is held against the quickest
// suspect. Gives that and the median of twelve controls that lie clear of it, or nothing as soon as
// fewer than a quarter do. Where the two are alike, that is mostly after one suspect.
std::optional<Contrast> find_contrast(const ContrastTest& test);

}  // namespace opgauge
