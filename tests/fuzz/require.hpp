// How a property is stated. A breach throws something other than Error.
#pragma once

#include "core/error.hpp"

namespace opgauge::properties {

inline void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

// Returns false if the action was refused with a message.
template <class Action>
bool is_accepted(Action action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    require(*error.what() != '\0', "a refusal says why");
    return false;
  }
}

}  // namespace opgauge::properties
