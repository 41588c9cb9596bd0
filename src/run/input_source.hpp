// A case's own inputs, and other values for the guards. They come from its generators, from a
// user's @engine.inputs, and from its derivation.
#pragma once

#include "run/judges.hpp"

namespace opgauge {

struct DrawRequest {
  bool same_work = false;  // as for redraw_same_work; else as for redraw_probing
  std::vector<bool> held;  // by input slot: those that keep the case's own values
  std::uint64_t seed = 0;
};

struct Draw {
  Tensors inputs;
  // An @engine.inputs drew all of them, and some were then held, so they may no longer agree.
  bool may_disagree = false;
};

// Its functions throw Failure: invalid where the case is at fault.
class InputSource {
 public:
  InputSource(const Case& the_case, Judges& judges, std::uint64_t seed)
      : case_(the_case), judges_(judges), seed_(seed) {}

  // Made when they are first asked for. The second has the derivation's sources too.
  Tensors own();
  const Tensors& own_values();

  // Empty if no input that is not held can take other values.
  std::optional<Draw> draw(const DrawRequest& request);
  // The inputs, with some of own_values replaced, and all that is derived from those made again.
  Tensors with(const Tensors& replacements);
  // Such values may have to agree in ways that only the user's function knows.
  bool may_come_from_hook(std::size_t number) const;

 private:
  bool stores_all_inputs() const;
  void draw_by_hook(Judge& judge, std::uint64_t seed, bool keeps_stored, Tensors& values);
  std::optional<Tensors> vary(const DrawRequest& request) const;
  void derive(Tensors& values, const std::vector<bool>& changed) const;
  void compute(const Node& node, Tensors& values) const;
  Tensor as_input(std::size_t slot, const Tensor& values) const;

  const Case& case_;
  Judges& judges_;
  std::uint64_t seed_;
  std::vector<bool> drawn_by_hook_;  // by slot, once it has run
  std::optional<Tensors> own_;       // numbered as in a Derivation
};

}  // namespace opgauge
