// One engine's calls on a verified case: its timed rounds, and single calls that are checked.
#pragma once

#include "run/trial.hpp"

namespace opgauge {

struct Contender {
  Worker* worker = nullptr;  // has prepared the case
  Outcome* outcome = nullptr;
  Trial trial;            // the same for all, but for a precision of the contender's own
  Tensors wrong_outputs;  // set if a mismatch ended it
  std::uint64_t calls_checked = 0;
  std::vector<std::string> warnings;  // about its time; each is a sentence without its subject
  std::vector<KernelResources> kernels;
  std::vector<DeviceCondition> conditions;  // after each round, where the device tells
};

// A step that fails leaves that in the contender's outcome, and later steps do nothing.
class Lane {
 public:
  Lane(Contender& contender, const Problem& problem) : contender_(&contender), problem_(&problem) {}

  // Before the others: loads the case's own inputs. `is_verified` if it has answered them already.
  void start(bool is_verified);
  void warm_up();
  // Checks single calls until it has made `calls` of them or the time is spent.
  void check_calls(std::uint64_t calls, double milliseconds);
  // A disturbed round is repeated, until repeats have taken `repeating_ms` in all.
  void run_round(double repeating_ms);
  // Leaves the first rounds out of the samples, but never all.
  void drop_rounds(std::size_t count);
  void retire() { retired_ = true; }

  bool is_running() const { return contender_->outcome->passed() && !retired_; }
  bool is_comparable() const { return contender_->outcome->is_comparable; }
  const std::vector<double>& samples() const { return contender_->outcome->samples_ms; }
  double spent_ms() const { return spent_ms_; }
  std::uint64_t timed_calls() const { return timed_calls_; }
  std::uint64_t calls_checked() const { return contender_->calls_checked; }

  void warn(std::string warning) { contender_->warnings.push_back(std::move(warning)); }
  void warn_if_disturbed();

 private:
  template <class Step>
  void attempt(Step step);
  RoundResult time_round();
  void note_launching(const RoundResult& round);
  void check_clock(const RoundResult& round, double asked_ms, double wall_ms);
  void accept(CheckedCalls checked, std::string_view where);
  void judge(Tensors outputs, std::string_view circumstance);

  Contender* contender_;
  const Problem* problem_;
  std::vector<std::uint64_t> verified_;
  struct ClockReadings {
    double ours = 0;
    double theirs = 0;
  };
  std::optional<ClockReadings> first_answer_;
  bool retired_ = false;
  double spent_ms_ = 0;
  std::uint64_t timed_calls_ = 0;

  std::vector<double> launches_ms_;
  std::vector<bool> disturbed_;  // for each sample
  std::size_t repeats_ = 0;
  double repeated_ms_ = 0;
  double timed_ms_ = 0;
  double waited_ms_ = 0;
};

}  // namespace opgauge
