// What `provenance` and `vars` say of the model that a case was taken from.
#pragma once

#include "cases/case.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

// Both keys also hold free notes, so whatever is no positive number is passed over.
inline ModelUse read_model_use(const Field& the_case) {
  const auto number_at = [&](std::string_view group, std::string_view key) {
    const auto owner = the_case.find(group);
    const auto field = owner && owner->is_object() ? owner->find(key) : std::nullopt;
    const bool is_positive = field && field->is_number() && field->number() > 0;
    return is_positive ? std::optional(field->number()) : std::nullopt;
  };
  const auto calls = number_at("provenance", "calls");
  return {calls ? calls : number_at("vars", "occurrences"), number_at("provenance", "recorded_ms"),
          number_at("provenance", "model_ms")};
}

}  // namespace opgauge
