// An engine's tunable parameters. Values are held as the text that a user would type.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opgauge {

// In the order in which they were first named.
using Parameters = std::vector<std::pair<std::string, std::string>>;
// The values to try for each name. Of a declared space, the first is the default.
using ParameterSpace = std::vector<std::pair<std::string, std::vector<std::string>>>;

// Null if the name is not among them.
template <class Value>
const Value* find_named(const std::vector<std::pair<std::string, Value>>& values,
                        std::string_view name) {
  for (const auto& [known, value] : values) {
    if (known == name) return &value;
  }
  return nullptr;
}

// `values`, with those of `others` in their place or after them.
template <class Value>
auto overridden(std::vector<std::pair<std::string, Value>> values,
                const std::vector<std::pair<std::string, Value>>& others) {
  for (const auto& other : others) {
    auto place = values.begin();
    while (place != values.end() && place->first != other.first) ++place;
    (place == values.end() ? values.emplace_back() : *place) = other;
  }
  return values;
}

// Whether the text begins as NAME=VALUE does.
bool is_assignment(std::string_view text);

// These throw Error. "MR=6", "MR=6,KC=128", and "MR=4,6,8" or "MR=1..8".
Parameters::value_type parse_assignment(std::string_view text);
Parameters parse_parameters(std::string_view text);
ParameterSpace::value_type parse_choices(std::string_view text);

// "MR=6,KC=128".
std::string format_parameters(const Parameters& parameters);

// C's preprocessor would take `true` for 0.
inline std::string as_macro_value(const std::string& value) {
  return value == "true" ? "1" : value == "false" ? "0" : value;
}

// Of a number, or of true or false.
std::optional<double> parameter_number(const std::string& value);

}  // namespace opgauge
