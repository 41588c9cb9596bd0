// For writing built-in engines in C++. They enter through the plugin ABI like any other.
#pragma once

#include <vector>

#include "core/error.hpp"
#include "core/problem.hpp"
#include "opgauge/unique.hpp"

namespace opgauge {

Problem problem_from_abi(const opgauge_problem& problem);
// For a problem of one Unique. Throws Declined if an output is to have strides.
UniqueOptions unique_options(const opgauge_problem& problem);
Layout layout_of(const opgauge_tensor& tensor);
TensorView view_of(const opgauge_tensor& tensor);
MutableTensorView mutable_view_of(const opgauge_tensor& tensor);

// Turns what `body` throws into a status and a message.
template <class Body>
opgauge_status with_status(const opgauge_message* message, Body body) {
  try {
    body();
    return OPGAUGE_OK;
  } catch (const Declined& refusal) {
    return opgauge_decline(message, refusal.what());
  } catch (const std::exception& error) {
    return opgauge_fail(message, error.what());
  }
}

// State has a constructor (const opgauge_problem&, opgauge_plan&) and execute(const opgauge_call&).
// Either may throw, Declined to decline.
template <class State>
opgauge_variant make_variant(const char* op, const char* name, const char* device = nullptr) {
  opgauge_variant variant{sizeof variant, op, name, device};
  variant.prepare = [](const opgauge_problem* problem, opgauge_plan* plan) {
    return with_status(problem->message, [&] { plan->state = new State(*problem, *plan); });
  };
  variant.execute = [](void* state, const opgauge_call* call) {
    return with_status(call->message, [&] { static_cast<State*>(state)->execute(*call); });
  };
  variant.destroy = [](void* state) { delete static_cast<State*>(state); };
  return variant;
}

}  // namespace opgauge
