// What a run is asked to do.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cases/selection.hpp"
#include "cases/suite.hpp"
#include "worker/parent/worker.hpp"

namespace opgauge {

enum class Purpose {
  verify,
  accept_only,   // --skip-graph-validation
  write_claims,  // --write-support-claims
  capture,       // --capture-bundles
  strength,      // --strength
};

enum class VerificationMode { automatic, golden, gpu, cpu };
enum class Validator { automatic, cpu, gpu };

// Which cases there are.
struct SuiteChoice {
  std::vector<std::filesystem::path> paths;  // none: the built-in smoke suite
  SuiteOptions reading;
  Selection selection;
  std::filesystem::path config;
  std::string vendor;  // overrides the device's
};

struct TuningOptions {
  ParameterSpace space;  // over the engine's and the cases' own
  std::vector<std::string> conditions;
  double search_time_s = 60;  // for each case
};

// The probes follow from the upper part of a draw seed, if it has one. A session keeps that part,
// so that their expected outputs last, and the fresh draws still differ from run to run.
inline std::uint64_t with_probe_seed(std::uint64_t draw_seed, std::uint64_t probe_seed) {
  return probe_seed << 32 | (draw_seed & UINT32_MAX);
}
inline std::uint64_t probe_seed_in(std::uint64_t draw_seed) {
  return draw_seed > UINT32_MAX ? draw_seed >> 32 : draw_seed;
}

struct RunOptions {
  SuiteChoice suite;
  Purpose purpose = Purpose::verify;
  bool benchmark = false;
  bool all_variants = false;
  bool profile = false;
  std::vector<int> fewer_threads;  // other counts than the worker's to run each case on, ascending
  std::size_t fuzz_count = 0;      // random cases, to run in place of the suite's own
  std::optional<TuningOptions> tuning;
  std::optional<double> regression_percent;  // --fail-on-regression

  EngineSource engine{"tuned"};
  std::vector<std::string> baselines = {"auto"};
  std::string reference;  // an engine; empty for the built-in choice
  Parameters reference_parameters;
  VerificationMode verification = VerificationMode::automatic;
  Validator validator = Validator::automatic;
  bool benchmark_reference = false;
  WorkerOptions worker;
  std::string sanitizer;     // for the engine under test alone
  double max_time_s = 1;     // of timing, per case, once the least number of rounds is done
  std::uint64_t repeat = 0;  // further single calls to check on each case

  std::uint64_t seed = 0;         // of generators that have none of their own
  std::uint64_t draw_seed = 0;    // of the inputs that the engine cannot foresee
  bool has_random_draws = false;  // no flag has fixed them

  std::vector<std::string> result_files;  // written by the caller; none may be an input
  std::filesystem::path dump_folder;
  std::filesystem::path capture_folder;
  std::filesystem::path journal;  // finished cases, for `resume`; empty for none
  bool resume = false;

  bool needs_engine() const { return purpose != Purpose::capture && purpose != Purpose::strength; }

  std::string command;
  std::string label;
  std::string replay_flags;  // those of the command that a failure's replay line needs
};

}  // namespace opgauge
