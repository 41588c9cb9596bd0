#include "report/tuning.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "report/wording.hpp"
#include "results/document.hpp"

namespace opgauge::report {
namespace {

constexpr std::size_t most_named_configurations = 8;
constexpr std::size_t most_reasons_for_dropping = 8;

std::string some_of(const std::vector<std::string>& names) {
  const auto shown = std::span(names).first(std::min(names.size(), most_named_configurations));
  const std::size_t others = names.size() - shown.size();
  return fmt::format("{}{}", fmt::join(shown, " "),
                     others > 0 ? fmt::format(" and {} more", others) : "");
}

// Null unless the case was raced, and passed.
const TriedConfiguration* winner_of(const CaseResult& one) {
  return one.passed() && one.tuning && !one.tuning->tried.empty() ? one.tuning->tried.data()
                                                                  : nullptr;
}

std::string loss_text(double loss) {
  return fmt::format("{:.1f}%", 100 * loss);
}

// Those whose reasons differ only in their numbers share a line.
void add_dropped_lines(const CaseTuning& tuning, std::vector<std::string>& lines) {
  struct Group {
    std::string key;
    const TriedConfiguration* first;
    std::vector<std::string> names;
  };
  std::vector<Group> groups;
  for (const TriedConfiguration& tried : tuning.tried) {
    if (tried.status == Status::passed) continue;
    std::string key = std::string(name_of(tried.status)) + tried.reason;
    std::erase_if(key, [](unsigned char c) { return std::isalpha(c) == 0; });
    key.resize(30);
    auto group = std::ranges::find(groups, key, &Group::key);
    if (group == groups.end()) group = groups.insert(group, {key, &tried, {}});
    group->names.push_back(name_of(tried));
  }
  for (const Group& group :
       std::span(groups).first(std::min(groups.size(), most_reasons_for_dropping))) {
    const std::string& reason = group.first->reason;
    lines.push_back(fmt::format("dropped as {}: {} ({}{})", name_of(group.first->status),
                                some_of(group.names), group.names.size() > 1 ? "the first: " : "",
                                clipped(reason.substr(0, reason.find('\n')), 200)));
  }
  if (groups.size() > most_reasons_for_dropping)
    lines.emplace_back("the result file names the others");
}

Json choice_to_json(const Configuration& configuration) {
  return {{"parameters", parameters_to_json(configuration.parameters)},
          {"variant", configuration.variant.empty() ? Json() : Json(configuration.variant)}};
}

}  // namespace

std::vector<std::string> tuning_lines(const CaseResult& one) {
  if (!one.tuning) return {};
  const std::vector<TriedConfiguration>& tried = one.tuning->tried;
  const bool is_sample = static_cast<double>(tried.size()) < one.tuning->space;
  const std::string field =
      is_sample ? fmt::format("a sample of {} among {:.0f}", tried.size(), one.tuning->space)
                : fmt::to_string(tried.size());
  const TriedConfiguration* winner = winner_of(one);
  std::vector<std::string> lines = {"none passed, of " + field};
  if (winner != nullptr) lines[0] = fmt::format("best of {}: {}", field, name_of(*winner));
  std::vector<std::string> ties;
  Figure slowest;
  for (const TriedConfiguration& other : tried) {
    if (other.is_tied) ties.push_back(name_of(other));
    slowest = std::max(slowest, other.relative_time);
  }
  if (slowest > 1) lines[0] += fmt::format("; the slowest takes {} as long", speedup_text(slowest));
  if (!ties.empty()) lines.push_back("tied with it: " + some_of(ties));
  add_dropped_lines(*one.tuning, lines);
  return lines;
}

bool is_variant_row(const CaseResult& one) {
  const TriedConfiguration* winner = winner_of(one);
  return winner != nullptr && !winner->variant.empty() && one.name.ends_with("@" + winner->variant);
}

std::vector<std::string> tuning_summary(const RunResult& run) {
  std::vector<std::string> lines;
  std::size_t tuned = 0;
  for (const CaseResult& one : run.cases) {
    if (!is_variant_row(one)) {
      tuned += winner_of(one) != nullptr ? 1 : 0;
      continue;
    }
    lines.push_back(fmt::format("Variants of {}: {}",
                                one.full_name.substr(0, one.full_name.rfind('@')),
                                fmt::join(tuning_lines(one), "; ")));
  }
  if (!run.tuning) {
    if (tuned > 0 && !run.interrupted)
      lines.emplace_back("No configuration was found to pass on every case");
    return lines;
  }
  const RunTuning& best = *run.tuning;
  lines.push_back((tuned > 1 ? "Best for all cases: " : "Best: ") + name_of(best));
  if (!best.worst_case.empty()) {
    lines.back() += fmt::format("; it loses {} to each case's own best, and at worst {} on {}",
                                loss_text(best.loss), loss_text(best.worst_loss), best.worst_case);
  }
  return lines;
}

std::string tuning_header(const RunResult& run) {
  if (!run.tuning) fail("--emit: no configuration was found to pass on every case");
  // A comment that ended in a backslash would swallow the next line.
  const auto comment = [](const std::string& text) { return "// " + printable(text) + ".\n"; };
  std::string header =
      comment(fmt::format("By opgauge tune, for {} on {}", run.engine.name, machine_name(run)));
  for (const CaseResult& one : run.cases) {
    if (const auto* winner = winner_of(one))
      header += comment("Best for " + one.full_name + ": " + name_of(*winner));
  }
  header += comment(tuning_summary(run).back());
  for (const auto& [name, value] : run.tuning->parameters) {
    header += fmt::format("#ifndef {0}\n#define {0} {1}\n#endif\n", name, as_macro_value(value));
  }
  return header;
}

std::string tuning_json(const RunResult& run) {
  Json document = {
      {"schema", 1}, {"engine", run.engine.name}, {"best", nullptr}, {"cases", Json::object()}};
  if (run.tuning) (document["best"] = choice_to_json(*run.tuning))["loss"] = run.tuning->loss;
  for (const CaseResult& one : run.cases) {
    if (const auto* winner = winner_of(one))
      document["cases"][one.full_name] = choice_to_json(*winner);
  }
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace opgauge::report
