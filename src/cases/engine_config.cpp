#include "cases/engine_config.hpp"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "cases/claims.hpp"
#include "cases/limits.hpp"
#include "cases/selection.hpp"
#include "cases/skip_native.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace opgauge {

class EngineConfig::Reader {
 public:
  Reader(EngineConfig& config, std::string file) : config_(config), file_(std::move(file)) {}

  void read(const std::string& text) {
    check_key_depth(text);
    toml::table root;
    try {
      root = toml::parse(text);
    } catch (const toml::parse_error& error) {
      fail("{}:{}: malformed TOML: {}", file_, error.source().begin.line, error.description());
    }
    if (root["meta"]["version"].value<double>() != 1) {
      fail("{}: this opgauge reads version 1; the file must have [meta] with version = 1", file_);
    }
    // In the order of Rule::Kind.
    const std::vector<std::string> sections = {"tolerance_overrides", "validator_overrides",
                                               "test_skips", "skip_native"};
    std::vector<std::string> known = sections;
    known.insert(known.end(), {"meta", "precision"});
    check_keys(root, known);
    check_keys(*root["meta"].as_table(), {"version", "precision"});
    // A line that follows [meta] belongs to it.
    config_.precision_ = precision(*root["meta"].as_table());
    if (!config_.precision_) config_.precision_ = precision(root);
    for (std::size_t kind = 0; kind < sections.size(); ++kind) {
      const toml::node* section = root.get(sections[kind]);
      if (section == nullptr) continue;
      const toml::array* entries = section->as_array();
      if (entries == nullptr || !(entries->empty() || entries->is_array_of_tables())) {
        fail("{}: write it with two brackets, as [[{}]]", place(*section), sections[kind]);
      }
      for (const toml::node& entry : *entries) {
        section_ = ": [[" + sections[kind] + "]]";
        config_.rules_.push_back(read_rule(*entry.as_table(), static_cast<Rule::Kind>(kind)));
      }
      section_.clear();
    }
  }

 private:
  // The parser limits how brackets nest, but not dotted keys, and would overflow the stack.
  void check_key_depth(std::string_view text) const {
    std::size_t dots = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char mark = text[at];
      if (mark == '#') {
        at = std::min(text.find('\n', at), text.size()) - 1;
      } else if (mark == '"' || mark == '\'') {
        const std::string quote(text.substr(at).starts_with(std::string(3, mark)) ? 3 : 1, mark);
        for (at += quote.size(); at < text.size() && !text.substr(at).starts_with(quote); ++at) {
          if (mark == '"' && text[at] == '\\') ++at;
        }
        while (quote.size() == 3 && at + 1 < text.size() && text[at + 1] == mark) ++at;
      } else if (mark == '\n' || mark == ',' || mark == '=') {
        dots = 0;
      } else if (mark == '.' && ++dots == max_toml_key_parts) {
        fail("{}:{}: a key has over {} dotted parts", file_,
             1 + std::ranges::count(text.substr(0, at), '\n'), max_toml_key_parts);
      }
    }
  }

  Rule read_rule(const toml::table& table, Rule::Kind kind) {
    Rule rule{kind, place(table), words(table, "filters")};
    if (rule.filters.empty()) fail(R"({}: it needs 'filters', such as ["*Conv*"])", rule.place);
    if (kind == Rule::Kind::tolerance) {
      check_keys(table, {"filters", "atol", "rtol", "precision"});
      rule.tolerance = allclose(table);
      rule.precision = precision(table);
      if (!rule.tolerance && !rule.precision) {
        fail("{}: it needs 'atol' or 'rtol', or a 'precision'", rule.place);
      }
    } else if (kind == Rule::Kind::validator) {
      read_validator(rule, table);
    } else if (kind == Rule::Kind::skip) {
      check_keys(table, {"filters", "reason", "archs", "platforms"});
      rule.reason = word(table, "reason");
      rule.architectures = words(table, "archs");
      for (const std::string& platform : words(table, "platforms")) {
        try {
          rule.platforms.push_back(parse_platform(platform));
        } catch (const Error& error) {
          fail("{}: {}", rule.place, error.what());
        }
      }
    } else {
      const std::size_t warnings = config_.warnings_.size();
      check_keys(table, {"filters", "vendors", "reason"});
      if (config_.warnings_.size() > warnings) throw Error(config_.warnings_.back());
      const std::vector<std::string> vendors = words(table, "vendors");
      if (vendors.empty()) fail("{}: it needs 'vendors', with at least one name", rule.place);
      rule.marker = make_skip_native(vendors, word(table, "reason"));
    }
    return rule;
  }

  void read_validator(Rule& rule, const toml::table& table) {
    check_keys(table, {"filters", "tensors", "validator", "rms_threshold", "atol", "rtol"});
    rule.tensors = words(table, "tensors");
    const std::string validator = lower_case(word(table, "validator"));
    const auto threshold = number(table, "rms_threshold");
    const std::vector<std::string> known = {"rms", "allclose", "allclose_matching_infinities"};
    if (std::find(known.begin(), known.end(), validator) == known.end()) {
      fail("{}: unknown validator '{}'{}", rule.place, validator, suggestion(validator, known));
    }
    if (threshold.has_value() != (validator == "rms")) {
      fail("{}: the validator 'rms' needs an 'rms_threshold', and no other takes one", rule.place);
    }
    rule.tolerance = threshold ? Tolerance{.rms = threshold} : allclose(table);
  }

  std::optional<Tolerance> allclose(const toml::table& table) const {
    const auto absolute = number(table, "atol");
    const auto relative = number(table, "rtol");
    if (!absolute && !relative) return std::nullopt;
    return Tolerance{absolute.value_or(0), relative.value_or(0)};
  }

  std::optional<Precision> precision(const toml::table& table) const {
    if (!table.contains("precision")) return std::nullopt;
    const std::string name = word(table, "precision");
    try {
      return parse_precision(name);
    } catch (const Error& error) {
      fail("{}: {}", place(*table.get("precision")), error.what());
    }
  }

  std::optional<double> number(const toml::table& table, std::string_view key) const {
    const toml::node* node = table.get(key);
    if (node == nullptr) return std::nullopt;
    const double value = node->value<double>().value_or(-1);
    if (!std::isfinite(value) || value < 0) {
      fail("{}: '{}' must be a number, without quotes, and not negative", place(*node), key);
    }
    return value;
  }

  // A list of strings, or one.
  std::vector<std::string> words(const toml::table& table, std::string_view key) const {
    std::vector<std::string> result;
    const auto add = [&](const toml::node& node) {
      if (node.is_string()) result.emplace_back(trim(node.as_string()->get()));
      if (!node.is_string() || result.back().empty()) {
        fail("{}: '{}' takes text in quotes that is not blank", place(node), key);
      }
    };
    if (const toml::array* list = table.get_as<toml::array>(key)) {
      for (const toml::node& item : *list) add(item);
    } else if (const toml::node* node = table.get(key)) {
      add(*node);
    }
    return result;
  }

  std::string word(const toml::table& table, std::string_view key) const {
    if (!table[key].is_string()) fail("{}: it needs a '{}', as text in quotes", place(table), key);
    return words(table, key).front();
  }

  void check_keys(const toml::table& table, const std::vector<std::string>& known) {
    for (const auto& [key, node] : table) {
      if (std::find(known.begin(), known.end(), key.str()) != known.end()) continue;
      config_.warnings_.push_back(fmt::format("{}: unknown key '{}'{}", place(node), key.str(),
                                              suggestion(key.str(), known)));
    }
  }

  std::string place(const toml::node& node) const {
    return fmt::format("{}:{}{}", file_, node.source().begin.line, section_);
  }

  EngineConfig& config_;
  std::string file_;
  std::string section_;
};

EngineConfig::EngineConfig(const std::filesystem::path& file) {
  Reader(*this, file.string()).read(read_text_file(file));
}

bool EngineConfig::Rule::apply(Case& the_case,
                               std::vector<std::optional<Tolerance>>& fallback) const {
  if (!matches_any(filters, the_case)) return false;
  if (kind == Kind::skip_native) the_case.skip_native.push_back(marker);
  if (kind == Kind::skip_native || kind == Kind::skip) return true;
  if (precision) the_case.problem.precision = precision;
  if (kind == Kind::tolerance && !tolerance) return true;

  // The outputs of a case that will not run may be missing, so its name is match enough.
  bool matched = !the_case.invalid_reason.empty() || !the_case.skip_reason.empty();
  for (std::size_t slot = 0; slot < the_case.expectations.size(); ++slot) {
    const auto& output = the_case.problem.outputs[slot];
    if (!output || !is_inexact(output->layout.dtype)) continue;
    const std::string& name = output->name;
    const auto names_it = [&](const std::string& glob) { return matches_glob(glob, name); };
    if (!tensors.empty() && std::none_of(tensors.begin(), tensors.end(), names_it)) continue;
    if (kind == Kind::tolerance) fallback[slot] = tolerance;
    the_case.expectations[slot].tolerance = tolerance ? tolerance : fallback[slot];
    matched = true;
  }
  return matched;
}

std::vector<std::string> EngineConfig::apply(std::vector<Case>& cases) const {
  std::vector<bool> matched(rules_.size());
  for (Case& the_case : cases) {
    if (!the_case.precision_before_config) {
      the_case.precision_before_config.emplace(the_case.problem.precision);
    }
    if (!the_case.problem.precision) the_case.problem.precision = precision_;
    std::vector<std::optional<Tolerance>> fallback;
    for (Expectation& own : the_case.expectations) {
      if (!own.tolerance_before_config) own.tolerance_before_config.emplace(own.tolerance);
      fallback.push_back(own.tolerance);
    }
    for (std::size_t i = 0; i < rules_.size(); ++i) {
      if (rules_[i].apply(the_case, fallback)) matched[i] = true;
    }
  }
  std::vector<std::string> warnings = warnings_;
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    if (matched[i]) continue;
    const Rule& rule = rules_[i];
    const bool on_outputs =
        rule.kind == Rule::Kind::tolerance || rule.kind == Rule::Kind::validator;
    warnings.push_back(fmt::format("{}: the rule for '{}' matches no {}", rule.place,
                                   fmt::join(rule.filters, "', '"),
                                   on_outputs ? "floating-point output of any case" : "case"));
  }
  return warnings;
}

std::optional<std::string> EngineConfig::skip_reason(const Case& the_case,
                                                     std::string_view architecture) const {
  const auto allows = [](const std::vector<std::string>& parts, std::string_view name) {
    return parts.empty() || std::any_of(parts.begin(), parts.end(), [&](const std::string& part) {
             return lower_case(name).find(lower_case(part)) != std::string::npos;
           });
  };
  for (const Rule& rule : rules_) {
    if (rule.kind == Rule::Kind::skip && matches_any(rule.filters, the_case) &&
        allows(rule.architectures, architecture) && allows(rule.platforms, this_platform)) {
      return rule.reason;
    }
  }
  return std::nullopt;
}

}  // namespace opgauge
