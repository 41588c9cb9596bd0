// How readers keep one case's fault from the others.
#pragma once

#include "cases/case.hpp"
#include "core/error.hpp"

namespace opgauge {

// Runs `read`, and makes the case skipped or invalid if that throws.
template <class Read>
void record_failure(Case& the_case, Read read) {
  try {
    read();
  } catch (const Declined& declined) {
    the_case.skip_reason = declined.what();
  } catch (const Error& error) {
    the_case.invalid_reason = error.what();
  }
}

}  // namespace opgauge
