// Races candidates of one engine on one case, in paired rounds, and stops timing the clearly
// slower.
#pragma once

#include <span>

#include "run/case_runner.hpp"

namespace opgauge {

struct Entrant {
  Candidate candidate;
  Status status = Status::passed;
  std::string reason;
  std::uint64_t rounds = 0;        // in all heats
  double time_ms = 0;              // on the scale of the first heat; 0 until it is timed
  bool kept_up = false;            // to the end of its last heat
  std::shared_ptr<Worker> worker;  // null unless it is waiting for a heat

  bool passed() const { return status == Status::passed; }
  void drop(const std::exception& cause);
};

struct HeatRule {
  std::size_t most_rounds = 0;
  std::size_t least_rounds = 0;  // whatever the time
  double time_ms = 0;
  bool eliminates = true;
};

class Track {
 public:
  // Throws Failure if the case cannot be judged.
  Track(const Case& the_case, const RunOptions& options, CaseRunner& runner);

  // As many as the memory holds.
  std::size_t lanes() const;
  // Compiles them side by side, and drops those that do not compile.
  void build(std::span<Entrant* const> entrants);
  // Each round's outputs are checked. The first entrant that has a time gives the others' scale.
  void run_heat(std::span<Entrant* const> entrants, const HeatRule& rule);

 private:
  // Gives the variant that took the case.
  VariantDescription prepare(Entrant& entrant);

  const Case& case_;
  const RunOptions& options_;
  Trial trial_;
  double slowest_start_ms_ = 0;
};

}  // namespace opgauge
