// The one type that every reader produces.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "cases/fill/fill.hpp"
#include "core/problem.hpp"
#include "expr/expression.hpp"

namespace opgauge {

// Replaces the op's error budget. With rms set, the relative RMS error is judged instead.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  std::optional<double> rms;
};

struct SkipNative {
  std::vector<std::string> vendors;  // trimmed, lower case
  std::string reason;
};

// What a case says of one output slot, beyond its layout.
struct Expectation {
  std::optional<DType> declared_dtype;
  std::optional<Shape> declared_shape;
  std::optional<Tolerance> tolerance;  // the tensor's, else the case's
  std::optional<Fill> golden;
  // Set once an engine's config has been applied to `tolerance`: what the case itself says.
  std::optional<std::optional<Tolerance>> tolerance_before_config;
};

struct Metric {
  std::string name;
  std::string type;  // "bandwidth" or "gflops"
  Expression formula;
  std::string place;
};

struct Case {
  std::string op;    // problem.op_name(); set, if it can be known, on an invalid case too
  std::string name;  // unique within the suite for its op
  std::filesystem::path file;
  std::string place;  // "bench.json:12: cases[3]", to begin messages with

  // True if `file` alone would give it another name, or not reach its tensors' files. To replay it,
  // name the suite's paths again.
  bool needs_its_suite = false;

  // The sidecar with its support claims, and its id there: empty if the file is about it alone.
  std::filesystem::path claims_file;
  std::string claims_id;
  std::shared_ptr<const std::vector<std::string>> claims_ids_of_file;

  // If one is set, nothing below need be. Both name the place and the cause.
  std::string invalid_reason;
  std::string skip_reason;
  std::vector<std::string> warnings;

  // Outputs hold the inferred layouts (so int64 for indices, and unknown_extent where the data
  // decides). For an unknown op they hold what is declared, and {unknown_extent} if nothing is.
  Problem problem;
  std::vector<Fill> fills;                // one per input slot
  std::vector<Expectation> expectations;  // one per output slot

  std::vector<Metric> metrics;
  Expression::Environment scalars;  // "args.NAME" and "attrs.NAME", for the metrics

  std::string preset;
  std::string tier;  // quick, standard, comprehensive or full; may be empty
  std::vector<std::string> tags;
  bool primary = false;
  bool expect_error = false;
  // The case's marker, its file's, the engine config's. Ask native_skip_reason.
  std::vector<SkipNative> skip_native;
  std::vector<std::string> required_cpu_features;
  std::string required_device;

  std::string full_name() const { return op + "." + name; }
};

// Generators with no seed of their own draw from `seed`. Where strides make elements share an
// address, their values agree. Throws Error, for instance on an unreadable file.
Tensors make_inputs(const Case& the_case, std::uint64_t seed);

// True if stored values can judge every requested output. Reads no file.
bool has_golden(const Case& the_case);
// In the dtypes of problem.outputs; an output with no usable stored values is left empty.
Tensors load_golden(const Case& the_case);

struct MetricAmount {
  std::string name;
  std::string type;   // "bandwidth" or "gflops"
  double amount = 0;  // bytes or operations per call
};

// Throws Error if a formula cannot be evaluated.
std::vector<MetricAmount> evaluate_metrics(const Case& the_case, const Tensors& outputs);
// Throws now what evaluate_metrics would throw, as far as that can be known before the run.
void check_metrics(const Case& the_case);

}  // namespace opgauge
