// The TOML file in which an engine's owners record its tolerances and known gaps.
#pragma once

#include "cases/case.hpp"

namespace opgauge {

class EngineConfig {
 public:
  // One with no rules.
  EngineConfig() = default;
  // Throws Error with the file, line and cause.
  explicit EngineConfig(const std::filesystem::path& file);

  // Puts tolerances, precisions and skip_native markers on the cases; call it before selecting
  // among them. Returns warnings: unknown keys, and rules that matched nothing.
  std::vector<std::string> apply(std::vector<Case>& cases) const;

  // From the first of the test_skips that matches the case on this device architecture.
  std::optional<std::string> skip_reason(const Case& the_case, std::string_view architecture) const;

 private:
  class Reader;

  struct Rule {
    enum class Kind { tolerance, validator, skip, skip_native };

    Kind kind = Kind::tolerance;
    std::string place;
    std::vector<std::string> filters;
    std::vector<std::string> tensors;  // globs; all outputs if empty
    std::optional<Tolerance> tolerance;
    std::optional<Precision> precision;
    std::vector<std::string> architectures;
    std::vector<std::string> platforms;
    std::string reason;
    SkipNative marker;

    // False if it does not match. A validator with no figures of its own takes the `fallback`
    // of that output, which tolerance rules update.
    bool apply(Case& the_case, std::vector<std::optional<Tolerance>>& fallback) const;
  };

  std::vector<Rule> rules_;  // by kind, then in the file's order
  std::vector<std::string> warnings_;
  std::optional<Precision> precision_;  // for the cases that state none
};

}  // namespace opgauge
