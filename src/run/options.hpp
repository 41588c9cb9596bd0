// What a run is asked to do.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cases/selection.hpp"
#include "cases/suite.hpp"
#include "worker/worker.hpp"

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

struct RunOptions {
  SuiteChoice suite;
  Purpose purpose = Purpose::verify;
  bool benchmark = false;
  bool all_variants = false;
  std::size_t fuzz_count = 0;  // random cases, to run in place of the suite's own

  EngineSource engine{"tuned"};
  std::vector<std::string> baselines = {"auto"};
  std::string reference;  // an engine; empty for the built-in choice
  VerificationMode verification = VerificationMode::automatic;
  Validator validator = Validator::automatic;
  bool benchmark_reference = false;
  WorkerOptions worker;
  double max_time_s = 1;     // of timing, per case, once the least number of rounds is done
  std::uint64_t repeat = 0;  // further single calls to check on each case

  std::uint64_t seed = 0;       // of generators that have none of their own
  std::uint64_t draw_seed = 0;  // of the inputs that the engine cannot foresee

  std::vector<std::string> result_files;  // written by the caller; none may be an input
  std::filesystem::path dump_folder;
  std::filesystem::path capture_folder;
  std::filesystem::path journal;  // finished cases, for `resume`; empty for none
  bool resume = false;

  bool needs_engine() const { return purpose != Purpose::capture && purpose != Purpose::strength; }

  std::string command;
  std::string replay_flags;  // those of the command that a failure's replay line needs
};

}  // namespace opgauge
