#include "cases/native/sweep.hpp"

#include <nlohmann/json.hpp>

#include "cases/limits.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

struct SweepChoice {
  std::string label;
  Json patch;
};

struct SweepEntry {
  std::vector<SweepChoice> choices;
  // Its patches apply to each input, and only where that lacks the key.
  bool per_input = false;
};

std::string label_of(const Field& value) {
  if (value.is_null()) return "none";
  if (value.is_string()) return value.string();
  if (!value.is_list()) return value.excerpt();
  std::string label;
  for (const Field& item : value.items()) label += (label.empty() ? "" : "x") + label_of(item);
  return label.empty() ? "scalar" : label;
}

SweepEntry read_sweep_list(const Field& list, const std::string& key) {
  std::vector<std::string> path = split(key == "dtypes"   ? "dtype"
                                        : key == "shapes" ? "shape"
                                                          : key,
                                        '.');
  if (path.empty() || path.size() > 8) list.fail("name a key of the case, such as \"attrs.axis\"");
  const bool is_layout = path.back() == "dtype" || path.back() == "shape";
  SweepEntry entry{{}, is_layout && path.size() == 1};
  for (const Field& value : list.items()) {
    if (value.is_object()) value.fail(R"(give objects a label each: {{"LABEL": {{...}}, ...}})");
    Json patch = value.json();
    for (auto part = path.rbegin(); part != path.rend(); ++part) {
      Json outer = Json::object();
      outer[*part] = std::move(patch);
      patch = std::move(outer);
    }
    entry.choices.push_back({(is_layout ? "" : path.back() + "=") + label_of(value), patch});
  }
  return entry;
}

void read_sweep_entry(std::vector<SweepEntry>& entries, const Field& field,
                      const std::string& key) {
  if (!field.is_object()) {
    entries.push_back(read_sweep_list(field, key));
  } else if (const auto members = field.members(); !members.empty() && members.front().is_list()) {
    // {"attrs": {"axis": [0, 1]}} is another way to write "attrs.axis".
    for (const Field& member : members) read_sweep_entry(entries, member, key + "." + member.key());
  } else {
    entries.emplace_back();
    for (const Field& variant : members) {
      if (!variant.is_object()) variant.fail("a variant is an object of the case's keys");
      entries.back().choices.push_back({variant.key(), variant.json()});
    }
  }
  if (entries.back().choices.empty()) field.fail("this is empty, so the sweep would give no case");
}

// False if every input has the key already.
bool give_to_inputs(Json& the_case, const Json& patch) {
  bool given = false;
  const auto inputs = the_case.find("inputs");
  if (inputs == the_case.end()) return false;
  for (Json& input : *inputs) {
    if (!input.is_object() || input.contains(patch.begin().key())) continue;
    input.update(patch);
    given = true;
  }
  return given;
}

}  // namespace

void expand_sweep(const Field& the_case,
                  const std::function<void(const Field&, const std::string&)>& visit) {
  const auto sweep = the_case.find("sweep");
  if (!sweep) return visit(the_case, "");
  std::vector<SweepEntry> entries;
  for (const Field& member : sweep->members()) read_sweep_entry(entries, member, member.key());
  std::size_t total = 1;
  for (const SweepEntry& entry : entries) {
    total *= entry.choices.size();
    if (total > max_sweep_cases) sweep->fail("it gives over {} cases; split it", max_sweep_cases);
  }

  Json base = the_case.json();
  base.erase("sweep");
  for (std::size_t combination = 0; combination < total; ++combination) {
    Json variant = base;
    std::string ending;
    std::vector<const Json*> input_patches;
    std::size_t period = total;
    for (const SweepEntry& entry : entries) {
      period /= entry.choices.size();
      const SweepChoice& choice = entry.choices[combination / period % entry.choices.size()];
      if (!choice.label.empty()) ending += "-" + choice.label;
      entry.per_input ? input_patches.push_back(&choice.patch) : variant.merge_patch(choice.patch);
    }
    for (const Json* patch : input_patches) {
      if (give_to_inputs(variant, *patch)) continue;
      sweep->warn(fmt::format("every input has its own '{}', so sweeping it changes nothing",
                              patch->begin().key()));
    }
    visit(the_case.replaced_by(variant), ending);
  }
}

}  // namespace opgauge
