// What the parent asks of a worker, and what it gets back.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "core/packing.hpp"
#include "core/problem.hpp"
#include "core/roof.hpp"
#include "device/accelerator.hpp"
#include "worker/timing/contrast.hpp"

namespace opgauge {

enum class TimingMode {
  kernel,     // device events on a device; outputs are given
  operation,  // wall clock to completion; every call allocates its outputs
  wrapper,    // host cost alone, with no closing wait
};

struct TimingSettings {
  TimingMode mode = TimingMode::kernel;
  bool cold_cache = false;
  int threads = 1;
  bool guards = true;
  bool is_reference = false;  // its phases are timed apart, each with a wait for the device
};

// Where a tensor lies between its guard pages.
enum class Placement {
  aligned,      // on a cache line, as allocators give it; used for timing
  at_page_end,  // so that reading one element too far traps
  misaligned,   // aligned to its element size, or the variant's alignment, and no more
  at_start,     // with guard bytes after it only, for a bare handle
};

// Fill bytes for outputs and workspace: NaN or -1, and a large finite value.
inline constexpr std::uint8_t first_poison = 0xff;
inline constexpr std::uint8_t second_poison = 0x5a;

// What is put back, before each timed call, of a buffer that the kernel updates in place.
enum class Restore {
  never,    // no timed calls follow
  changes,  // the parts that this call changes
  all,      // for a kernel that may change other parts in each call
};

// What the hardware is made to forget before a call whose time is compared with another's. A call
// on the previous inputs comes first, so that code and threads are equally awake for each.
enum class Scrub { nothing, branches, branches_and_caches };

// How memory is set out for one call.
struct Staging {
  Placement placement = Placement::aligned;
  std::uint8_t poison = first_poison;
  std::uint8_t surroundings = poison;  // the bytes around the inputs' elements
  Restore restore = Restore::never;
  Scrub scrub = Scrub::nothing;
  bool guards_allocations = false;  // those that a PyTorch kernel makes itself
};

struct DeviceDescription {
  std::string kind;
  std::string vendor;
  std::string architecture;
  std::string name;
  bool is_host_cpu = true;
};

struct VariantDescription {
  std::string op;
  std::string name;
  std::string device;
  std::vector<std::string> cpu_features;
  std::size_t alignment = 0;
  std::string precision;
  Packing packing = Packing::packed;
  ParameterSpace parameters;

  bool takes(const std::string& problem_op) const { return names_op(op, problem_op); }
};

struct EngineDescription {
  std::string name;
  std::string version;
  bool is_framework = false;
  std::vector<VariantDescription> variants;
  DeviceDescription device;  // of the first variant that can run
  double floor_ms = 0;
  // The ops for which it has an @engine.reference, an @engine.check, and an @engine.inputs.
  std::vector<std::string> referenced_ops;
  std::vector<std::string> checked_ops;
  std::vector<std::string> drawn_ops;
  // Of a Python engine: the user's modules that it has loaded, and a digest of its references if
  // they do not depend on those.
  std::vector<std::string> modules;
  std::string reference_digest;

  bool takes(const std::string& op) const {
    return std::ranges::any_of(variants, [&](const auto& variant) { return variant.takes(op); });
  }
  // Its name, with its index if it has none or shares it with another variant for the op.
  std::string variant_label(std::size_t index, const std::string& op) const {
    const VariantDescription& own = variants.at(index);
    const auto is_namesake = [&](const VariantDescription& other) {
      return other.name == own.name && other.takes(op);
    };
    const bool is_named = !own.name.empty() && std::ranges::count_if(variants, is_namesake) == 1;
    return own.name + (is_named ? "" : std::to_string(index));
  }
};

struct VariantChoice {
  int index = -1;  // -1: the first that accepts
  std::string required_device;
  std::string preferred_device;
  std::vector<std::size_t> excluded;
};

struct Prepared {
  std::string variant;
  DeviceDescription device;
  double predicted_ms = 0;
  std::size_t index = 0;
  bool is_last = true;  // no other variant could take the problem
  double prepare_ms = 0;
  Parameters parameters;  // the values of those that the variant declares
  std::string detour;     // why it is not on the device that the engine is described with
  std::string path;       // which code the kernel says that it runs
};

struct CallResult {
  Tensors outputs;
  double milliseconds = 0;
  bool own_outputs = false;  // some output lay in the engine's own memory, out of the guards' reach
};

struct PhaseTimes {
  double prepare_ms = 0;
  double execute_ms = 0;
  double materialize_ms = 0;
};

struct Evaluation {
  Tensors outputs;
  PhaseTimes phases;
  double compile_ms = 0;  // in no phase
  bool stayed_on_device = false;
  Tensors allowed_errors;  // float64, where the reference states them; else empty
};

// Single calls, each on spoiled outputs.
struct CheckedCalls {
  std::uint64_t count = 0;
  Tensors unverified_outputs;  // of the last; empty if each repeated outputs already verified
};

// How the host's cost of launching stands to the time of a call on a device.
enum class Launching {
  untold,     // on the host, and in the modes that time the wall clock
  apart,      // the stream was held while the calls were queued
  deducted,   // the driver cannot hold one, so the time is what remained when a call returned
  waits,      // included from here on: the call waits for the device,
  unordered,  // it works outside the stream's order,
  unheld,     // or the device is a plugin's
};

// What a worker is asked about its device's limits.
struct RoofRequest {
  enum class Kind { bandwidth, flops, launch } kind = Kind::bandwidth;  // the last, in calls per ms
  std::size_t bytes = 0;
  double written = 0;
  ProductKind arithmetic = ProductKind::float32;
};

// Of some calls in a row. A count is 0 if the machine has no such counter.
struct EventCounts {
  std::uint64_t calls = 0;
  double cycles = 0;
  double instructions = 0;
  double cache_misses = 0;
};

struct RoundResult {
  double call_ms = 0;
  Launching launching = Launching::untold;
  double launch_ms = 0;  // the host's time in a call, where that is known
  DeviceCondition condition;
  double clock_ms = 0;  // what the worker's clock read as the round ended
  std::uint64_t timed_calls = 0;
  double elapsed_ms = 0;  // of those calls, with what lay between them
  double waited_ms = 0;   // for a CPU, within that time
  CheckedCalls checked;
  // Set in the round that finds calls on spoiled outputs slower than those on the right answer.
  std::optional<Contrast> skipping;
};

}  // namespace opgauge
