// The names of the generators, and which keys each takes.
#pragma once

#include "cases/json/document.hpp"

namespace opgauge {

// In the spelling of the docs. Throws Error for an unknown name.
std::string_view read_generator_kind(const Field& field);

// None for an empty `kind`.
std::vector<std::string_view> settings_of_generator(std::string_view kind);

// Warns of keys that are not `known`, but throws Error for one that may be meant to change the
// values: any generator's setting and, where a generator's settings stand, all but notes.
void check_tensor_keys(const Field& owner, const std::vector<std::string_view>& known,
                       bool holds_settings);

}  // namespace opgauge
