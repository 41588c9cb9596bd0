// Finds the quickest plan of a repeated copy by timing the calls that are made anyway.
#pragma once

#include <limits>

#include "model/host/host_model.hpp"

namespace opgauge::kernels {

// The model's choice leads at first. The next best by the model then challenge it one by one, in
// turns with the leader: so both meet the same noise, and the leader makes half of the calls.
class Contest {
 public:
  // `profile` must outlive it.
  Contest(model::CopyView view, int threads, const model::HostProfile& profile);

  // The sides do not overlap.
  void run(const void* source, void* destination);

  bool is_for(const model::CopyView& view, int threads) const {
    return threads == threads_ && view == view_;
  }
  bool is_settled() const { return stage_ == Stage::rematches; }
  const model::CopyPlan& leader() const { return leader_; }

  // The steps that run takes: the first once, and the others for each later call.
  void draw_up_shortlist();
  const model::CopyPlan& next_plan() const;
  void record(double seconds);

 private:
  enum class Stage : std::uint8_t {
    opening,
    trials,     // one short bout each, which soon replaces a poor choice
    finals,     // longer ones, for those that came closest
    rematches,  // now and then, since the machine may have been busy or its caches cold
  };
  struct Challenger {
    model::CopyPlan plan;
    double slowness = 1;  // in its trial
  };
  static constexpr double never = std::numeric_limits<double>::infinity();

  // A plan's first call finds the caches as the other plan left them, and so does not count.
  int calls_in_a_turn() const { return is_uncached_ ? 1 : stage_ == Stage::trials ? 3 : 4; }
  std::size_t finalists() const;

  void hold_heats(const void* source, void* destination);
  void begin_finals();
  void end_duel(double slowness);

  model::CopyView view_;
  int threads_;
  const model::HostProfile& profile_;
  bool is_uncached_;
  model::CopyPlan leader_;
  std::vector<Challenger> challengers_;
  Stage stage_ = Stage::opening;
  std::size_t next_ = 0;        // of the challengers
  std::int64_t calls_to_rest_;  // which the leader makes, untimed
  struct {
    int calls = 0;
    double leader = never;
    double challenger = never;
  } duel_;
};

}  // namespace opgauge::kernels
