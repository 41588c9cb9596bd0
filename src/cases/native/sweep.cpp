#include "cases/native/sweep.hpp"

#include <nlohmann/json.hpp>

#include "cases/limits.hpp"
#include "cases/native/dims_reader.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

struct SweepChoice {
  std::string label;
  Json patch;
  std::string prefix;  // of the label, in a case's name
};

struct SweepEntry {
  std::string key;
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
  SweepEntry entry{key, {}, is_layout && path.size() == 1};
  for (const Field& value : list.items()) {
    if (value.is_object()) value.fail(R"(give objects a label each: {{"LABEL": {{...}}, ...}})");
    Json patch = value.json();
    for (auto part = path.rbegin(); part != path.rend(); ++part) {
      Json outer = Json::object();
      outer[*part] = std::move(patch);
      patch = std::move(outer);
    }
    entry.choices.push_back({label_of(value), patch, is_layout ? "" : path.back() + "="});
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
    entries.push_back({key});
    for (const Field& variant : members) {
      if (!variant.is_object()) variant.fail("a variant is an object of the case's keys");
      entries.back().choices.push_back({variant.key(), variant.json()});
    }
  }
  if (entries.back().choices.empty()) field.fail("this is empty, so the sweep would give no case");
}

// As JSON Merge Patch, but a dim that gets a new value keeps its rules.
void apply_patch(Json& the_case, Json patch) {
  const auto dims = patch.find("dims");
  if (dims != patch.end() && dims->is_object() && the_case.value("dims", Json()).is_object()) {
    for (const auto& [name, value] : dims->items()) {
      if (value.is_object() || value.is_null()) continue;
      set_dim(the_case, name, value);
      value = the_case["dims"][name];
    }
  }
  the_case.merge_patch(patch);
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

std::pair<std::vector<SweepEntry>, std::size_t> read_sweep(const Field& the_case,
                                                           const Field& sweep) {
  std::vector<SweepEntry> entries;
  const auto dims = the_case.find("dims");
  for (const Field& member : sweep.members()) {
    const bool is_dim = dims && member.is_list() && dims->has_key(member.key());
    read_sweep_entry(entries, member, (is_dim ? "dims." : "") + member.key());
  }
  std::size_t total = 1;
  for (const SweepEntry& entry : entries) {
    total *= entry.choices.size();
    if (total > max_sweep_cases) sweep.fail("it gives over {} cases; split it", max_sweep_cases);
  }
  return {std::move(entries), total};
}

}  // namespace

SweptAmount amount_swept_in(const Field& root) {
  SweptAmount amount;
  for (const Field& entry : root.at("cases").items()) {
    if (!entry.has_key("sweep")) continue;
    try {
      const Field sweep = entry.at("sweep");
      const auto [entries, total] = read_sweep(entry, sweep);
      const auto bytes_of = [](const Json& json) {
        return json.dump(-1, ' ', false, Json::error_handler_t::replace).size();
      };
      amount.cases += total;
      amount.bytes += total * (bytes_of(entry.json()) - bytes_of(sweep.json()));
      for (const SweepEntry& swept : entries) {
        for (const SweepChoice& choice : swept.choices)
          amount.bytes += total / swept.choices.size() * bytes_of(choice.patch);
      }
    } catch (const Error&) {
      continue;  // expand_sweep will say so, of this case alone
    }
  }
  return amount;
}

void expand_sweep(const Field& the_case,
                  const std::function<void(const Field&, const SweepPoint&)>& visit) {
  const auto sweep = the_case.find("sweep");
  if (!sweep) return visit(the_case, {});
  const auto [entries, total] = read_sweep(the_case, *sweep);
  Json base = the_case.json();
  base.erase("sweep");
  for (std::size_t combination = 0; combination < total; ++combination) {
    Json variant = base;
    SweepPoint point;
    std::vector<const Json*> input_patches;
    std::size_t period = total;
    for (const SweepEntry& entry : entries) {
      period /= entry.choices.size();
      const SweepChoice& choice = entry.choices[combination / period % entry.choices.size()];
      const std::string label = choice.prefix + choice.label;
      if (!label.empty()) point.ending += "-" + label;
      point.coordinates.emplace_back(entry.key, choice.label);
      entry.per_input ? input_patches.push_back(&choice.patch) : apply_patch(variant, choice.patch);
    }
    for (const Json* patch : input_patches) {
      if (give_to_inputs(variant, *patch)) continue;
      sweep->warn(fmt::format("every input has its own '{}', so sweeping it changes nothing",
                              patch->begin().key()));
    }
    visit(the_case.replaced_by(variant), point);
  }
}

}  // namespace opgauge
