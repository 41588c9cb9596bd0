// Finds the quickest plan of a repeated copy by timing the calls that are made anyway.
#pragma once

#include <limits>

#include "model/host/host_model.hpp"

namespace opgauge::kernels {

// The model's choice leads at first. The next best by the model then challenge it one by one, in
// turns with the leader: so both meet the same noise, and the leader makes half of the calls. Each
// gets one short bout, which soon replaces a poor choice, and the closest a longer one in the finals.
class Contest {
 public:
  // `profile` must outlive it.
  Contest(model::CopyView view, int threads, const model::HostProfile& profile);

  // The sides do not overlap.
  void run(const void* source, void* destination);

  bool is_for(const model::CopyView& view, int threads) const {
    return threads == threads_ && view == view_;
  }
  bool is_over() const { return is_over_; }
  const model::CopyPlan& leader() const { return leader_; }

  // The steps that run takes: the first once, and the others for each call until it is over.
  void draw_up_shortlist();
  const model::CopyPlan& next_plan() const;
  void record(double seconds);

 private:
  static constexpr double never = std::numeric_limits<double>::infinity();

  struct Scored {
    model::CopyPlan plan;
    double slowness;
  };

  // A plan's first call finds the caches as the other plan left them, and so does not count.
  int calls_in_a_turn() const { return is_uncached_ ? 1 : are_finals_ ? 4 : 3; }
  std::size_t finalists() const { return is_uncached_ ? 2 : 3; }

  void hold_heats(const void* source, void* destination);
  void call_finalists();
  void end_duel(double slowness);

  model::CopyView view_;
  int threads_;
  const model::HostProfile& profile_;
  bool is_uncached_;
  model::CopyPlan leader_;
  std::vector<model::CopyPlan> challengers_;  // the next one last
  std::vector<Scored> waiting_;               // for the finals
  bool are_finals_ = false;
  bool is_over_ = false;
  int opening_calls_ = 0;
  struct {
    int calls = 0;
    double leader = never;
    double challenger = never;
  } duel_;
};

}  // namespace opgauge::kernels
