// Which of a suite's cases a run takes.
#pragma once

#include "cases/case.hpp"

namespace opgauge {

// Part `index` of `count`, from 1. Which part a case is in depends on its full name alone.
struct Shard {
  std::uint64_t index = 1;
  std::uint64_t count = 1;

  bool holds(const Case& the_case) const;
};

// Of "I/N". Throws Error.
Shard parse_shard(const std::string& text);
// Of the name alone, and the same on every machine.
std::uint64_t shard_hash(const Case& the_case);

// As the user typed it. An empty member selects everything; a case must pass all the others.
struct Selection {
  std::vector<std::string> filters;  // globs, of which one must match
  std::string gtest_filter;          // "A:B-C"
  std::vector<std::string> presets;  // any of these; each may be a list with commas
  std::string level;                 // core or comprehensive
  std::string tier;                  // includes the lower tiers, and cases that have none
  std::vector<std::string> dtypes;   // of the first input; each may be a list with commas
  std::vector<std::string> tags;     // expressions with and, or, not and brackets; all must hold
  std::string vendor;                // decides whether skip_native is a tag
  Shard shard;
};

// Throws Error, naming the flag, for a bad value. A case with no op always stays, in one shard.
std::vector<Case> select_cases(std::vector<Case> cases, const Selection& selection);

// The case's tags, and "skip_native" while a marker names this vendor.
std::vector<std::string> active_tags(const Case& the_case, std::string_view vendor);

// True if a glob matches the full name or the short one.
bool matches_any(const std::vector<std::string>& globs, const Case& the_case);

// From the lowest.
const std::vector<std::string>& tier_names();

// Splits lists with commas. Throws Error for an unknown name.
std::vector<DType> parse_dtypes(const std::vector<std::string>& lists);

}  // namespace opgauge
