// The flags of a run as they are typed, and how they become its options.
#pragma once

#include "cli/test_options.hpp"

namespace opgauge {

inline constexpr std::array flags_that_tune_refuses = {"--fuzz",
                                                       "--strength",
                                                       "--skip-graph-validation",
                                                       "--write-support-claims",
                                                       "--capture-bundles",
                                                       "--in-process",
                                                       "--sanitize",
                                                       "--scheduler",
                                                       "--scheduler-timeout"};

// What is typed in another form than the run takes.
struct TypedOptions : TestOptions {
  std::string engine = "tuned";
  std::string reference;
  std::vector<std::string> defines;
  TuningOptions tuning;
  std::string mode = "kernel";
  std::string cache = "warm";
  std::string verification = "auto";
  std::string validator = "auto";
  std::vector<std::string> disabled_features;
  std::vector<int> threads;
  double memory_limit_mib = 0;
  bool accept_only = false;
  bool write_claims = false;
  bool no_guards = false;
  bool strength = false;
};

inline constexpr const char* engine_group = "Engines";
inline constexpr const char* tuning_group = "Tuning";
inline constexpr const char* timing_group = "Timing";
inline constexpr const char* verifying_group = "Verification";
inline constexpr const char* fleet_group = "Many machines";
inline constexpr const char* output_group = "Output";

// Throws Error if the flags disagree.
void settle_options(const CLI::App& command, TypedOptions& options);

}  // namespace opgauge
