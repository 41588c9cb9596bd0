// Which candidates a case has, in the order in which to try them.
#pragma once

#include "run/case_runner.hpp"
#include "run/tuning/space.hpp"

namespace opgauge {

class Candidates {
 public:
  // Throws Error if --where cannot be evaluated.
  Candidates(const Case& the_case, const RunOptions& options, RunWorkers& workers);

  // Of those that --where admits; for a vast space, of all.
  double count() const { return count_; }
  // Empty after the last. It may give one that is not admitted, or that it gave before.
  std::optional<Candidate> next();
  std::vector<Candidate> neighbours_of(const Candidate& candidate) const;
  bool admits(const Candidate& candidate) const;

 private:
  struct Branch {
    int variant;
    SearchSpace space;
  };

  std::vector<Branch> branches_;
  std::vector<Expression> conditions_;
  Expression::Environment environment_;
  std::uint64_t position_ = 0;
  double count_ = 0;
};

}  // namespace opgauge
