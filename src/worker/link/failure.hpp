// The ways in which a worker ends a case early.
#pragma once

#include "results/status.hpp"

namespace opgauge {

inline constexpr std::string_view unknown_shape_advice =
    "give the output its \"shape\" in the case, or get its memory from call->allocate_output";

// An error that the engine itself reports about a problem, and that is not plainly a bug in it.
class Refusal : public Failure {
 public:
  explicit Refusal(const std::string& reason, FailureRecord record = {})
      : Failure(Status::error, reason, std::move(record)) {}
};

inline bool is_refusal(const std::exception& exception) {
  return dynamic_cast<const Refusal*>(&exception) != nullptr;
}

template <class... Args>
[[noreturn]] void fail_as(Status status, fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(status, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace opgauge
