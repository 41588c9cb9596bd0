// A result document as the reports see it; docs/results.md describes the keys.
// Every string is printable UTF-8, and only reasons and warnings may hold a line break.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/json.hpp"

namespace opgauge::report {

using Figure = std::optional<double>;

struct Range {
  double low = 0;
  double high = 0;
};

// One engine's showing in one case. `speedup` is that of the engine under test, over this
// baseline or, for the engine itself, over the fastest.
struct Showing {
  std::string engine;
  std::string status;
  std::string reason;
  Figure latency_ms;
  std::vector<double> samples_ms;
  Figure speedup;
  std::optional<Range> speedup_interval;

  bool passed() const { return status == "passed"; }
  bool unsupported() const { return status == "declined" || status == "skipped"; }
  bool failed() const { return !passed() && !unsupported(); }
};

struct OwnMetric {
  std::string name;
  Figure value;
  std::string unit;
};

struct ReferenceAttempt {
  std::string reference;
  std::string status;
  std::vector<std::pair<std::string, double>> times_ms;  // by key, as "prepare_ms"
};

struct RecordedCase : Showing {
  std::string name, op, full_name, file, variant;
  std::string inputs;  // "float32[64,3], int64[1]"
  std::string reference, replay, fastest_baseline, verdict;
  std::optional<std::string> native_skip_reason;
  std::optional<bool> verified;
  std::vector<std::string> warnings;
  std::optional<Range> latency_interval_ms;
  Figure budget_used, predicted_ms, native_latency_ms, native_gb_per_s;
  Figure bytes, flops, gb_per_s, gflops, roof_gb_per_s, roof_gflops, roof_share;
  std::vector<OwnMetric> metrics;
  std::vector<Showing> baselines;
  std::vector<ReferenceAttempt> reference_attempts;
};

struct RecordedEngine {
  std::string name, version, unavailable;
  Figure floor_ms;
};

struct RecordedRun {
  std::string label;  // tells it from the other runs of a report
  std::string version, command, started;
  Figure elapsed_s;
  bool interrupted = false;
  bool timed = false;
  bool benchmark_reference = false;
  std::vector<ReferenceAttempt> reference_startups;  // these have no status
  std::string seed, threads, mode, cache;
  std::string cpu, hostname, device_kind, device_name;
  RecordedEngine engine;
  std::vector<RecordedEngine> baselines;
  std::vector<std::string> warnings;
  std::vector<RecordedCase> cases;
};

// These throw Error with the place of a key that is missing or of the wrong type.
RecordedRun read_run(const Json& results);
RecordedRun read_run_without_cases(const Json& results);
RecordedCase read_case(const Json& the_case);

// Each run is labelled after its file, and no two alike.
std::vector<RecordedRun> read_result_files(const std::vector<std::filesystem::path>& paths);

}  // namespace opgauge::report
