#include "cases/native/tunables_reader.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace opgauge {
namespace {

std::optional<std::string> tunable_value(const Field& field) {
  if (field.is_string()) return field.string();
  if (field.is_number() || field.is_boolean()) return field.json().dump();
  // As webgpu-kernels' manifests write it.
  const auto fallback = field.is_object() ? field.find("default") : std::nullopt;
  if (fallback) return tunable_value(*fallback);
  field.warn("a tunable's value is a number, a string, true or false; this one is ignored");
  return std::nullopt;
}

std::vector<Field> tunable_entries(const Field& owner, std::string_view key) {
  const auto group = owner.find(key);
  if (group && group->is_object()) return group->members();
  if (group) group->warn("it is no object of names and values, and is ignored");
  return {};
}

}  // namespace

void read_tunables(Case& the_case, const Field& owner) {
  Parameters& parameters = the_case.problem.parameters;
  for (const Field& entry : tunable_entries(owner, "tunables")) {
    if (const auto value = tunable_value(entry)) {
      parameters = overridden(std::move(parameters), {{entry.key(), *value}});
    }
  }
  for (const Field& entry : tunable_entries(owner, "tunableSpace")) {
    std::vector<std::string> values;
    for (const Field& item : entry.is_list() ? entry.items() : std::vector{entry}) {
      const auto value = tunable_value(item);
      if (value && std::ranges::count(values, *value) == 0) values.push_back(*value);
    }
    if (values.empty()) continue;
    the_case.tunable_space = overridden(std::move(the_case.tunable_space), {{entry.key(), values}});
  }
}

}  // namespace opgauge
