#include "cases/native/generator_keys.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace opgauge {
namespace {

const std::map<std::string_view, std::vector<std::string_view>>& generator_settings() {
  static const std::map<std::string_view, std::vector<std::string_view>> table = {
      {"values", {"values"}},
      {"constant", {"value"}},
      {"negativeInfinity", {}},
      {"cycle", {"values"}},
      {"linspace", {"start", "end"}},
      {"linearMod", {"mod", "step", "offset"}},
      {"fillFloat32", {"sinStep", "cosStep", "scale", "offset"}},
      {"uniform", {"scale", "offset", "signed", "min", "max"}},
      {"randint", {"min", "max"}},
      {"normal", {"scale", "offset"}},
      {"uniformBits", {}},
      {"q4pair", {}},
      {"distinct", {"count", "repeats", "order", "axis", "sharedPrefix", "min", "max"}},
      {"zipf", {"count", "repeats", "exponent", "axis", "sharedPrefix", "min", "max"}},
      {"file", {"path"}},
      {"empty", {}},
  };
  return table;
}

bool is_generator_setting(std::string_view key) {
  return std::ranges::any_of(generator_settings(), [key](const auto& entry) {
    return std::ranges::count(settings_of_generator(entry.first), key) > 0;
  });
}

// Text is a note unless it spells a number, as "NaN" does.
bool is_note(const Field& member) {
  if (member.is_null() || member.key() == "provenance") return true;
  if (!member.is_string()) return false;
  try {
    member.number();
    return false;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

std::string_view read_generator_kind(const Field& field) {
  const std::string wanted = lower_case(trim(field.string()));
  std::vector<std::string> kinds;
  for (const auto& [kind, settings] : generator_settings()) {
    if (lower_case(kind) == wanted) return kind;
    kinds.emplace_back(kind);
  }
  field.fail("unknown generator '{}'{}", field.string(), suggestion(field.string(), kinds));
}

std::vector<std::string_view> settings_of_generator(std::string_view kind) {
  if (kind.empty() || kind == "empty") return {};
  std::vector<std::string_view> settings = generator_settings().at(kind);
  settings.insert(settings.end(), {"nanStart", "nanCount"});
  return settings;
}

void check_tensor_keys(const Field& owner, const std::vector<std::string_view>& known,
                       bool holds_settings) {
  for (const Field& member : owner.members()) {
    if (member.is_null() || std::ranges::count(known, member.key()) > 0) continue;
    if (!is_generator_setting(member.key()) && (!holds_settings || is_note(member))) continue;
    member.fail("the key '{}' may be meant to change the values, but has no meaning here{}",
                member.key(), suggestion(member.key(), {known.begin(), known.end()}));
  }
  owner.warn_of_other_keys(known);
}

}  // namespace opgauge
