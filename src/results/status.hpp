// How a case ends, and the exception that ends it early.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>

#include "core/error.hpp"
#include "results/failure_record.hpp"

namespace opgauge {

enum class Status { passed, wrong, declined, skipped, invalid, error, crashed, timeout };

inline constexpr std::array<std::string_view, 8> status_names = {
    "passed", "wrong", "declined", "skipped", "invalid", "error", "crashed", "timeout"};

constexpr std::string_view name_of(Status status) {
  return status_names[static_cast<std::size_t>(status)];
}

constexpr std::optional<Status> find_status(std::string_view name) {
  for (std::size_t i = 0; i < status_names.size(); ++i) {
    if (status_names[i] == name) return static_cast<Status>(i);
  }
  return std::nullopt;
}

// Other programs get this rule's answer as a case's `failed` key.
constexpr bool fails_run(Status status) {
  return status != Status::passed && status != Status::declined && status != Status::skipped;
}

class Failure : public Error {
 public:
  Failure(Status status, const std::string& reason, FailureRecord record = {})
      : Error(reason),
        status_(status),
        record_(std::make_shared<const FailureRecord>(std::move(record))) {}
  Status status() const { return status_; }
  // Whoever rewords the reason passes this on.
  const FailureRecord& record() const { return *record_; }

 private:
  Status status_;
  std::shared_ptr<const FailureRecord> record_;
};

inline FailureRecord record_of(const std::exception& exception) {
  const auto* failure = dynamic_cast<const Failure*>(&exception);
  return failure != nullptr ? failure->record() : FailureRecord{};
}

inline Status status_of(const std::exception& exception) {
  if (const auto* failure = dynamic_cast<const Failure*>(&exception)) return failure->status();
  return dynamic_cast<const Declined*>(&exception) != nullptr ? Status::declined : Status::error;
}

}  // namespace opgauge
