// What a run finds out. docs/results.md describes each member under its key.
// An empty string stands for the document's null.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/json.hpp"
#include "core/kernel_resources.hpp"
#include "core/parameters.hpp"
#include "results/status.hpp"

namespace opgauge {

// Empty if it was not measured. One of an outcome or a case needs its row in figures.cpp.
using Figure = std::optional<double>;

struct Interval {
  double low = 0;
  double high = 0;
};

// A JSON object, in the order of its keys.
template <class Value>
using NamedValues = std::vector<std::pair<std::string, Value>>;

// Of one engine on one case.
struct Outcome {
  std::string engine;  // of a baseline; the run names the engine under test
  Status status = Status::passed;
  std::string reason;
  std::vector<double> samples_ms;  // one per round; none unless it passed
  Figure latency_ms;
  std::optional<Interval> latency_interval_ms;
  // Of the engine under test, over this baseline or, for the engine itself, over the fastest.
  Figure speedup;
  std::optional<Interval> speedup_interval;
  Figure prepare_ms;
  std::string device;  // its kind
  Figure launch_ms;
  std::string launch_included;  // why a device's time holds the launch too
  // Not in the document: false for a baseline on other hardware than the engine's.
  bool is_comparable = true;
  std::optional<FailureRecord> failure;  // the document has a case's, and no baseline's

  bool passed() const { return status == Status::passed; }
  bool failed() const { return fails_run(status); }
  bool unsupported() const { return !passed() && !failed(); }

  void end_with(const std::exception& cause);
};

struct CaseInput {
  std::string name;
  std::string dtype;
  std::vector<std::int64_t> shape;
  bool constant = false;
};

// One of a case's own formulas.
struct MetricResult {
  std::string name;
  std::string type;
  Figure value;
  std::string unit;
  double amount = 0;  // per call, from which `value` follows; not in the document
};

struct ReferenceAttempt {
  std::string reference;
  std::string status;  // verified, mismatch, declined or error; the first two have times
  Figure prepare_ms;
  Figure execute_ms;
  Figure materialize_ms;
};

// One way to run an engine.
struct Configuration {
  Parameters parameters;
  std::string variant;  // empty for the first that accepts

  bool operator==(const Configuration&) const = default;
};

struct TriedConfiguration : Configuration {
  Status status = Status::passed;
  std::string reason;
  Figure relative_time;  // over the winner's
  std::uint64_t rounds = 0;
  bool is_tied = false;  // with the winner, which is not so itself
};

struct CaseTuning {
  double space = 0;                       // how many configurations there are to try
  std::vector<TriedConfiguration> tried;  // the winner first, and those that did not pass last
};

struct ProfileEntry {
  std::string place;  // a function, or a file and line
  std::string file;   // the function's library or program
  double share = 0;
};

// Where the timed calls spend their time, the most first.
struct CaseProfile {
  std::vector<ProfileEntry> functions;
  std::vector<ProfileEntry> lines;
  std::vector<std::string> missing;  // what could not be measured, and why
};

struct CaseResult : Outcome {
  std::string name;  // the case's; with --all-variants, ends in @variant
  std::string op;
  std::string full_name;
  std::string file;
  std::string preset;
  std::vector<std::string> tags;
  std::vector<CaseInput> inputs;
  NamedValues<std::int64_t> dims;
  NamedValues<std::string> sweep;
  std::string precision;
  std::string variant;
  std::string path;  // which of its code the kernel says that it ran
  Parameters parameters;
  std::optional<CaseTuning> tuning;
  Figure model_calls;
  Figure recorded_ms;
  Figure model_ms;

  bool verified = false;
  bool outputs_guarded = false;
  std::string reference;
  Figure budget_used;
  Figure calls_checked;
  std::optional<std::vector<ReferenceAttempt>> reference_attempts;  // with --benchmark-reference
  std::string replay;
  std::vector<std::string> warnings;

  Figure predicted_ms;
  Figure bytes;
  Figure flops;
  Figure gb_per_s;
  Figure gflops;
  Figure roof_gb_per_s;
  Figure roof_gflops;
  Figure roof_share;
  std::string roof_level;
  std::string roof_instructions;
  Figure least_call_ms;
  std::string bound;
  Figure threads;  // only in a run on several counts of them
  Figure scaling;
  Figure clock_mhz;
  Figure memory_clock_mhz;
  std::vector<std::string> throttling;
  std::vector<KernelResources> kernels;
  std::optional<CaseProfile> profile;
  Figure cycles;
  Figure instructions;
  Figure cache_misses;
  std::vector<MetricResult> metrics;

  std::vector<Outcome> baselines;
  std::string fastest_baseline;
  Figure native_latency_ms;
  Figure native_gb_per_s;
  std::string verdict;
  std::string native_skip_reason;

  // Not in the document: the runner leaves it, and `tags` follow from it.
  std::string vendor;

  // The JSON that this was read from, so that writing it again loses no unknown key.
  std::shared_ptr<const Json> source;

  bool skips_native() const { return !native_skip_reason.empty(); }
};

struct RunSettings {
  bool benchmark = false;
  bool benchmark_reference = false;
  std::optional<std::uint64_t> seed;
  std::optional<std::uint64_t> draw_seed;
  std::optional<std::uint64_t> threads;
  std::string mode;
  std::string cache;
  std::string allocation;
  Figure timeout_s;
  bool guards = false;
};

struct RunMachine {
  std::string vendor;
  std::string cpu;
  std::string architecture;
  std::optional<std::uint64_t> threads;
  std::string hostname;
  NamedValues<std::int64_t> cache_bytes;  // by level
  std::vector<std::string> cpu_features;
  NamedValues<std::string> cpu_feature_sources;
  std::string device_kind;
  std::string device_name;
  std::string device_architecture;
  std::string device_driver;
  std::string device_toolkit;
};

struct RunEngine {
  std::string name;
  std::string version;
  Figure floor_ms;
  std::string unavailable;  // why a baseline could not start
  std::string label;        // what tells it from a namesake in the run
  Parameters parameters;
  std::string compiler;
  std::string flags;
  std::string commit;
  bool modified = false;  // its files are not as in that commit
};

// The one configuration that does best over all tuned cases.
struct RunTuning : Configuration {
  // How much longer it takes than each case's winner: in the geometric mean, and at worst.
  double loss = 0;
  double worst_loss = 0;
  std::string worst_case;
};

// What a reference costs once in a run, and is charged to no case.
struct ReferenceStartup {
  std::string reference;
  double startup_ms = 0;  // its worker and its device
  double compile_ms = 0;
};

struct RunShard {
  std::uint64_t index = 1;
  std::uint64_t count = 1;
};

// All of a run but its cases.
struct RunHeading {
  std::string version;
  std::string command;
  std::string started;
  Figure elapsed_s;
  bool interrupted = false;
  RunSettings settings;
  RunMachine machine;
  RunEngine engine;
  std::vector<RunEngine> baselines;
  std::vector<std::string> warnings;
  std::optional<std::vector<ReferenceStartup>> reference_startups;  // with --benchmark-reference
  std::optional<RunShard> shard;
  std::string selection;  // a digest of the cases of all the shards; written with the shard alone

  std::optional<RunTuning> tuning;

  std::string label;                   // from --label; for a report, its file's name stands in
  std::shared_ptr<const Json> source;  // as for a case
};

struct RunResult : RunHeading {
  std::vector<CaseResult> cases;
};

// None without --benchmark-reference.
std::span<const ReferenceAttempt> attempts_of(const CaseResult& result);

// Further than a busy machine, a better algorithm or a matrix unit can explain.
bool is_far_above_roof(const CaseResult& result);

// "MR=6,KC=128", "avx2" or "avx2:MR=6"; "the defaults" if it has neither.
std::string name_of(const Configuration& configuration);

// Something passed, nothing failed, and nothing was cut short.
bool run_succeeded(const RunResult& run);

}  // namespace opgauge
