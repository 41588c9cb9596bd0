// The NDDMA cost model: the cycles that a core of an Ascend accelerator spends on one strided copy
// from global memory to its local buffer. docs/cost-model.md has the rules. Link opgauge_model.
//
// Lists have an entry per axis, outermost first, and strides count elements. A copy that the model
// does not cover is no error but a fall-back. Errors are thrown as std::runtime_error.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace opgauge::model {

// A number, or a formula over symbols such as "n" or "64 * n".
using Quantity = std::variant<std::int64_t, std::string>;

struct Copy {
  std::string dtype;
  std::vector<Quantity> dims;
  std::vector<Quantity> src_strides;
  std::vector<Quantity> dst_strides;
  Quantity cores = 1;
  std::vector<Quantity> full;  // the extents of a whole tile, where `dims` are those of a tail
  std::vector<bool> tile;      // the axis is the inner part of a split into tiles
  std::optional<std::vector<std::int64_t>> ids;  // labels; by default 0, 1, 2...
  std::optional<std::int64_t> declared_width;    // in bytes; must agree with the dtype
  bool cv_fusion = false;                        // part of a fused matrix and vector kernel
};

struct Coefficients {
  double t1, h1, t2, h2, a1, a2, b1, b2, b3, b4, c1, c2, c3, c4;
};

struct Profile {
  std::string name;
  std::array<Coefficients, 4> by_width;  // for elements of 1, 2, 4 and 8 bytes
};

// Takes "ascend-v35", which is built in, or the path of a profile file.
Profile load_profile(const std::string& name_or_path);

enum class Fallback : int {
  none,
  no_descriptor,
  rank_unsupported,
  schema_mismatch,
  dtype_unsupported,
  stride_invalid,
  codegen_mismatch,
  no_registered_model,
};

// "unknown" for a number outside the list.
std::string_view name_of(Fallback reason);

struct View {
  std::vector<Quantity> dims;
  std::vector<Quantity> src_strides;
  std::vector<Quantity> dst_strides;
  std::vector<std::int64_t> ids;
};

// What one axis of the effective view adds.
struct Level {
  double bytes = 0;              // B: of this axis and those outside it
  double source_step = 0;        // s: in bytes, at most 128
  bool destination_gap = false;  // g
  double cycles = 0;
};

struct Prediction {
  Fallback fallback_reason = Fallback::none;
  // On a fall-back these are the legacy model's, or empty if that has no figure either.
  std::string model;
  std::optional<double> cycles;  // empty while symbols remain
  std::string formula;           // only while symbols remain

  std::size_t raw_rank = 0;
  std::optional<View> effective;  // empty if a check failed before it was built

  // The parts of `cycles`, where it is a number and there was no fall-back.
  double transfer_cycles = 0;
  double startup_cycles = 0;
  std::vector<Level> levels;  // innermost first
};

// Drops idle axes and merges contiguous ones, then prices the result.
Prediction predict(const Copy& copy, const Profile& profile);

// Prices the axes as they stand. Ignores full, tile, declared_width and cv_fusion.
Prediction evaluate(const Copy& view, const Profile& profile);

// A C99 file with one function, whose parameters are the symbols in alphabetical order.
std::string emit_c(const Prediction& prediction, const std::string& function = "nddma_cycles");

// Tiles of one shape: the whole ones, or one kind of tail.
struct TileCall {
  Copy copy;  // as it is priced; axes that are only looped over are left out
  std::int64_t calls = 0;
  std::int64_t calls_per_core = 0;
  double cycles = 0;  // of one call
  Fallback fallback_reason = Fallback::none;
};

struct Tiling {
  std::vector<std::int64_t> tile;  // extents of a whole tile
  std::int64_t tile_bytes = 0;     // in the local buffer, gaps included
  std::int64_t cores = 0;
  double cycles = 0;  // of the busiest core
  std::vector<TileCall> calls;
};

// The cheapest tiling that fits the local buffer, on at most copy.cores cores. Takes no symbols.
Tiling plan(const Copy& copy, std::int64_t buffer_bytes, const Profile& profile);

}  // namespace opgauge::model
