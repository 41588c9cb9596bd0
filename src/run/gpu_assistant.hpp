// What the GPU's judge does beside its answers: it compares on its device, and multiplies for
// budgets.
#pragma once

#include "run/judges.hpp"
#include "run/trial.hpp"

namespace opgauge {

class GpuAssistant {
 public:
  explicit GpuAssistant(Judges& judges) : judges_(judges) {}

  // Which expected outputs the device has in its memory. Any other work there ends that.
  void note_held(Tensors expected) { held_ = std::move(expected); }
  bool holds(const Tensors& expected) const;

  // Of the trial's criteria. Gives the time spent moving its expected outputs to the device.
  double become_validator(Trial& trial);
  // A ProductHelper.
  std::optional<Tensor> product(Node node, const Tensor& a, const Tensor& b);

 private:
  double hold(const Tensors& expected);

  Judges& judges_;
  Tensors held_;
};

}  // namespace opgauge
