// The one type that every reader produces.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "cases/dims.hpp"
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

// Inputs that reference nodes compute from other values. Those are numbered: the problem's inputs
// from 0, then the sources, and then the ones that only join two nodes.
struct Derivation {
  // A tensor that the nodes read, and the engine never sees.
  struct Source {
    Operand operand;
    Fill fill;
  };

  std::vector<Source> sources;
  std::vector<Node> nodes;
  std::size_t value_count = 0;
  std::string place;

  bool computes(std::size_t value) const;
};

// Of a case that was captured or imported from a model.
struct ModelUse {
  std::optional<double> calls;
  std::optional<double> recorded_ms;  // of those calls together
  std::optional<double> model_ms;     // of all the model's kernels
};

struct CaseSource;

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
  // decides). Without Facet::shapes they hold what is declared, and {unknown_extent} if nothing is.
  Problem problem;
  std::vector<Fill> fills;                // one per input slot
  std::vector<Expectation> expectations;  // one per output slot

  // Set once an engine's config has been applied to the problem: what the case itself says.
  std::optional<std::optional<Precision>> precision_before_config;

  Derivation derivation;
  std::vector<std::size_t> variable_inputs;  // the slots that say "constant": false

  std::vector<Dim> dims;
  std::shared_ptr<const CaseSource> source;                // set if there are dims
  std::vector<std::pair<std::string, std::string>> sweep;  // each entry's key, and its label here

  std::optional<Metric> stated_bytes;  // in place of the compulsory bytes that opgauge counts
  std::vector<Metric> metrics;
  ParameterSpace tunable_space;

  ModelUse model_use;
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

// What the generators give: a tensor for each input slot, and then one for each of the derivation's
// sources. Those with no seed of their own draw from `seed`. Where strides make elements share an
// address, their values agree. Throws Error, for instance on an unreadable file.
Tensors make_inputs(const Case& the_case, std::uint64_t seed);

// By a number of make_inputs; the operand is null for an absent input.
std::pair<const Operand*, const Fill*> input_at(const Case& the_case, std::size_t number);

// Those of its inputs, of its derivation's sources and of its stored outputs.
std::vector<Fill> fills_of(const Case& the_case);

// Those that its fills read.
std::vector<std::string> tensor_files_of(const Case& the_case);

// The inputs that frameworks would repack ahead, and of which the case does not say if it may.
std::vector<std::string> unmarked_weights(const Case& the_case);

// True if stored values can judge every requested output. Reads no file.
bool has_golden(const Case& the_case);
// In the dtypes of problem.outputs; an output with no usable stored values is left empty.
Tensors load_golden(const Case& the_case);

struct MetricAmount {
  std::string name;
  std::string type;   // "bandwidth" or "gflops"
  double amount = 0;  // bytes or operations per call
};

// What a formula may read of the case. `outputs` may be empty.
Expression::Environment metric_environment(const Case& the_case, const Tensors& outputs);
// Throws Error if a formula cannot be evaluated.
std::vector<MetricAmount> evaluate_metrics(const Case& the_case, const Tensors& outputs);
std::optional<double> evaluate_stated_bytes(const Case& the_case, const Tensors& outputs);
// Throws now what evaluate_metrics would throw, as far as that can be known before the run.
void check_metrics(const Case& the_case);

}  // namespace opgauge
