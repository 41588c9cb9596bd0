// How the kernel is to run a copy.
//
// A plan sees the copy as a stack of matrices. Their rows count through the axes that are
// innermost in the destination, their columns through some that lie close in the source, and the
// other axes are outer loops. The kernel moves one tile of a matrix at a time.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/host/copy_view.hpp"

namespace opgauge::model {

enum class TileMethod : std::uint8_t {
  runs,          // rows are one axis, so each column is a run with fixed steps
  gather,        // element by element, through tables of offsets
  transpose,     // blocks turned in vector registers
  interleave,    // 2 to 4 rows into one dense run
  deinterleave,  // one dense run into 2 to 4 columns
};

inline constexpr std::int64_t max_table_entries = 4096;
inline constexpr std::int64_t max_staged_bytes = 128 << 10;  // of a tile, without padding
inline constexpr std::int64_t max_joined_bytes = 1024;
inline constexpr std::int64_t max_short_run_bytes = 512;

// Indices of a view's axes. No view has more, since each extent is at least 2.
using AxisOrder = std::array<std::uint8_t, 60>;

// By rising source stride. A broadcast axis leads nowhere in the source, so it comes last.
AxisOrder source_order_of(const CopyView& view);

struct CopyPlan {
  TileMethod method = TileMethod::runs;
  bool staged = false;      // through a buffer in the cache, which leaves in long runs
  bool streamed = false;    // with stores that bypass the cache
  bool prefetched = false;  // line by line, some columns ahead; for plans that move lines
  bool in_strips = false;   // a staged, streamed transpose that stages one line of columns at once
  bool source_order = false;  // tiles follow one another in the source, not in the destination
  int threads = 1;

  AxisOrder order{};  // rows, columns, outer loops; each group innermost first
  int row_axes = 0;
  int column_axes = 0;

  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t tile_rows = 1;
  std::int64_t tile_columns = 1;

  double seconds = 0;  // as predicted

  bool operator==(const CopyPlan&) const = default;
};

// Whether every column of every matrix starts at the same place in a cache line.
bool columns_share_alignment(const CopyView& view, const CopyPlan& plan);

// Whether the kernel finishes each line of the destination in registers.
bool moves_lines(const CopyView& view, const CopyPlan& plan);

// Whether a tile is dense runs of 32, 64... 512 bytes, at even steps in the source and end to end
// in the destination.
bool packs_runs(const CopyView& view, const CopyPlan& plan);

// The axis along which one column ends where the next begins, in the middle of a line if the
// destination is not aligned. The kernel then moves that line in one piece.
struct Seam {
  std::int64_t columns_apart = 0;  // zero if the plan has none
  CopyAxis axis;
};
Seam seam_of(const CopyView& view, const CopyPlan& plan);

// Whether a staged tile's columns follow one another in the destination, and leave as one run.
bool joins_columns(const CopyView& view, const CopyPlan& plan);

// Every plan worth pricing, on one thread. The view must not be empty.
std::vector<CopyPlan> single_thread_plans(const CopyView& view, bool allow_streaming);

// "transpose 16x2048 of 4096x4096, streamed, source order, 2 threads"
std::string describe(const CopyPlan& plan);

}  // namespace opgauge::model
