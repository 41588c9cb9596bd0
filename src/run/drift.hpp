// Finds the rounds in which a time was steady.
#pragma once

#include <optional>
#include <span>

namespace opgauge {

inline constexpr std::size_t least_steady_rounds = 15;

struct Drift {
  double from_ms = 0;
  double to_ms = 0;
};

struct Steadiness {
  std::size_t first_round = 0;  // those before it were a slow start
  std::optional<Drift> drift;   // set if the time has risen, or has only just stopped falling
};

// `rival` holds another lane's times in the same rounds, or none. A change that it shares is the
// machine's, and does not count.
Steadiness find_steady_rounds(std::span<const double> times, std::span<const double> rival);

}  // namespace opgauge
