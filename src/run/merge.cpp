#include "run/merge.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"

namespace opgauge {
namespace {

// Null if it is absent.
Json member(const Json& object, const char* key) {
  return object.contains(key) ? object[key] : Json();
}

void add_once(Json& list, const Json& item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(item);
}

void check_same_run(const ResultPart& first, const ResultPart& other) {
  const auto check = [&](const char* group, const char* key) {
    const Json ours = member(member(first.results, group), key);
    const Json theirs = member(member(other.results, group), key);
    if (ours == theirs) return;
    fail("{} and {} are not parts of one run: {}.{} is {} and {}", first.label, other.label, group,
         key, ours.dump(), theirs.dump());
  };
  check("engine", "name");
  check("shard", "count");
  for (const char* key : {"benchmark", "seed", "mode", "cache", "guards"}) check("settings", key);
}

void check_shards(const std::vector<ResultPart>& parts) {
  const Json count = member(member(parts[0].results, "shard"), "count");
  if (count.is_null()) return;
  if (!count.is_number_unsigned()) fail("{}: shard.count is not a count", parts[0].label);
  std::set<Json> present;
  for (const ResultPart& part : parts) present.insert(member(part.results["shard"], "index"));
  std::map<Json, std::string> selections;
  for (const ResultPart& part : parts) {
    const Json selection = member(part.results["shard"], "selection");
    if (!selection.is_null()) selections.try_emplace(selection, part.label);
  }
  if (selections.size() > 1) {
    fail("{} and {} are shards of different selections; give each the same case files and filters",
         selections.begin()->second, selections.rbegin()->second);
  }
  for (std::uint64_t index = 1; index <= count.get<std::uint64_t>(); ++index) {
    if (!present.contains(index))
      fail("shard {}/{} is missing; name its file too", index, count.dump());
  }
}

// Says where the heading, which is the first part's, does not hold for all.
void warn_of_differences(const std::vector<ResultPart>& parts, Json& merged) {
  const auto warn = [&](const char* what, const auto& value_of) {
    Json values = Json::array();
    for (const ResultPart& part : parts) add_once(values, value_of(part.results));
    if (values.size() == 1) return;
    add_once(merged["warnings"], fmt::format("the parts differ in {}: {}", what, values.dump()));
  };
  warn("the engine's version",
       [](const Json& run) { return member(member(run, "engine"), "version"); });
  if (member(member(merged, "settings"), "benchmark") != true) return;
  warn("CPU", [](const Json& run) { return place_of_run(run)["cpu"]; });
  warn("device", [](const Json& run) { return place_of_run(run)["device"]; });
  warn("threads", [](const Json& run) { return member(member(run, "settings"), "threads"); });
}

void merge_heading(const Json& part, Json& merged) {
  merged["elapsed_s"] = std::max(member(merged, "elapsed_s"), member(part, "elapsed_s"));
  merged["started"] = std::min(member(merged, "started"), member(part, "started"));
  merged["interrupted"] = merged["interrupted"] == true || member(part, "interrupted") == true;
  for (const Json& machine : part.value("machines", Json::array({member(part, "machine")}))) {
    add_once(merged["machines"], machine);
  }
  for (const Json& baseline : member(part, "baselines")) {
    Json& listed = merged["baselines"];
    const auto is_same = [&](const Json& other) {
      return member(other, "engine") == member(baseline, "engine") &&
             member(other, "version") == member(baseline, "version");
    };
    if (std::none_of(listed.begin(), listed.end(), is_same)) listed.push_back(baseline);
  }
  for (const Json& warning : member(part, "warnings")) add_once(merged["warnings"], warning);
}

}  // namespace

Json place_of_run(const Json& results) {
  const Json machine = member(results, "machine");
  Json place;
  place["hostname"] = member(machine, "hostname");
  place["cpu"] = member(machine, "cpu");
  place["device"] = member(member(machine, "device"), "name");
  return place;
}

std::vector<std::string> parts_that_verified_nothing(const std::vector<ResultPart>& parts) {
  const auto has_verified = [](const ResultPart& part) {
    const Json& cases = part.results.at("cases");
    return std::any_of(cases.begin(), cases.end(),
                       [](const Json& one) { return member(one, "verified") == true; });
  };
  std::set<Json> usual_skips;
  for (const ResultPart& part : parts) {
    if (!has_verified(part)) continue;
    for (const Json& one : part.results.at("cases")) {
      if (member(one, "status") == "skipped") usual_skips.insert(member(one, "reason"));
    }
  }
  const auto is_unusual = [&](const Json& one) {
    const Json status = member(one, "status");
    return status == "passed" ||
           (status == "skipped" && !usual_skips.contains(member(one, "reason")));
  };
  std::vector<std::string> labels;
  for (const ResultPart& part : parts) {
    const Json& cases = part.results.at("cases");
    if (!has_verified(part) && std::any_of(cases.begin(), cases.end(), is_unusual))
      labels.push_back(part.label);
  }
  return std::any_of(parts.begin(), parts.end(), has_verified) ? labels
                                                               : std::vector<std::string>{};
}

Json merge_results(std::vector<ResultPart> parts) {
  for (const ResultPart& part : parts) check_same_run(parts.at(0), part);
  check_shards(parts);

  Json cases = Json::array();
  std::map<Json, std::string> owners;
  for (ResultPart& part : parts) {
    const Json place = place_of_run(part.results);
    for (Json& the_case : part.results["cases"]) {
      const Json name = Json::array({member(the_case, "op"), member(the_case, "name")});
      if (const auto [owner, is_new] = owners.try_emplace(name, part.label); !is_new) {
        fail("the case {} is in both {} and {}", name[1].dump(), owner->second, part.label);
      }
      if (!the_case.contains("ran_on")) the_case["ran_on"] = place;
      cases.push_back(std::move(the_case));
    }
    part.results.erase("cases");
  }

  Json merged = parts.at(0).results;
  merged.erase("shard");
  for (const char* key : {"machines", "baselines", "warnings"}) merged[key] = Json::array();
  for (const ResultPart& part : parts) merge_heading(part.results, merged);
  if (!cases.empty()) {
    // An empty shard's complaint is not true of the whole.
    std::erase_if(merged["warnings"].get_ref<Json::array_t&>(), [](const Json& warning) {
      return warning.dump().starts_with("\"the selection matches none");
    });
  }
  warn_of_differences(parts, merged);
  merged["cases"] = std::move(cases);
  return merged;
}

}  // namespace opgauge
