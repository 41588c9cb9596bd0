// The search for the cheapest tiling on the accelerator.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/error.hpp"
#include "model/nddma/formula.hpp"
#include "model/nddma/term.hpp"

namespace opgauge::model {
namespace {

using Extents = std::vector<std::int64_t>;

// Up to so many tile shapes are all priced. Beyond, a grid of that many is, and the best is
// refined.
constexpr double search_budget = 20000;
constexpr std::size_t most_planned_axes = 10;

std::int64_t planned_number(const Quantity& quantity, std::string_view role, std::int64_t least) {
  const auto number = Term::from(quantity, role).known();
  if (!number) fail("{}: a plan needs numbers, not '{}'", role, std::get<std::string>(quantity));
  if (*number < least || *number > INT64_MAX) {
    fail("{}: a plan needs {} to 2^63 - 1, not {}", role, least, *number);
  }
  return static_cast<std::int64_t>(*number);
}

Extents planned_numbers(const std::vector<Quantity>& list, std::string_view role,
                        std::int64_t least) {
  Extents numbers;
  for (const Quantity& quantity : list) numbers.push_back(planned_number(quantity, role, least));
  return numbers;
}

std::int64_t divide_up(std::int64_t a, std::int64_t b) {
  return (a - 1) / b + 1;
}

// All extents up to `most`, or about `count` of them, spread evenly on a logarithmic scale and
// evened out so that the tail is nearly whole.
Extents tile_extents(std::int64_t extent, std::int64_t most, double count) {
  Extents choices;
  if (static_cast<double>(most) <= count) {
    choices.resize(most);
    std::iota(choices.begin(), choices.end(), 1);
    return choices;
  }
  for (int i = 0; i + 1 < count; ++i) {
    const auto size = static_cast<std::int64_t>(std::pow(most, i / count));
    choices.push_back(divide_up(extent, divide_up(extent, size)));
  }
  choices.push_back(most);
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
  return choices;
}

class TilingSearch {
 public:
  TilingSearch(const Copy& copy, std::int64_t buffer_bytes, const Profile& profile)
      : dtype_(copy.dtype),
        profile_(profile),
        dims_(planned_numbers(copy.dims, "dims", 1)),
        src_(planned_numbers(copy.src_strides, "src_strides", 0)),
        dst_(planned_numbers(copy.dst_strides, "dst_strides", 1)),
        cores_(planned_number(copy.cores, "cores", 1)),
        width_(nddma_width_of(copy.dtype)),
        buffer_bytes_(buffer_bytes),
        by_destination_(dims_.size()) {
    if (width_ == 0) fail("dtype: the accelerator has no type '{}'", dtype_);
    if (dims_.empty() || dims_.size() > most_planned_axes) {
      fail("dims: a plan needs 1 to {} axes, not {}", most_planned_axes, dims_.size());
    }
    if (src_.size() != dims_.size() || dst_.size() != dims_.size()) {
      fail("there are {} extents, but {} source and {} destination strides", dims_.size(),
           src_.size(), dst_.size());
    }
    if (buffer_bytes < width_) {
      fail("a buffer of {} bytes cannot hold one element of {}", buffer_bytes, dtype_);
    }
    std::iota(by_destination_.rbegin(), by_destination_.rend(), 0);
    std::stable_sort(by_destination_.begin(), by_destination_.end(),
                     [&](std::size_t a, std::size_t b) { return dst_[a] < dst_[b]; });
    Term reach = 1;
    for (const std::size_t axis : by_destination_) {
      if (dims_[axis] == 1) continue;
      if (!reach.is_below(dst_[axis] + Term::Integer{1})) {
        fail("dst_strides: a plan needs axis {} to lie outside those with smaller strides", axis);
      }
      reach = Term(dst_[axis]) * dims_[axis];
    }
    if (!reach.is_below(INT64_MAX)) fail("dims: a plan needs fewer than 2^63 elements");
    best_.cycles = std::numeric_limits<double>::infinity();
  }

  Tiling run() && {
    std::vector<Extents> choices(dims_.size());
    // Short axes first: what they leave of the budget goes to the long ones.
    std::vector<std::size_t> axes = by_destination_;
    std::sort(axes.begin(), axes.end(), [&](auto a, auto b) { return dims_[a] < dims_[b]; });
    double budget = search_budget;
    double left = static_cast<double>(axes.size());
    for (const std::size_t axis : axes) {
      choices[axis] = tile_extents(dims_[axis], longest(axis), std::pow(budget, 1 / left--));
      budget /= static_cast<double>(choices[axis].size());
    }
    Extents tile(dims_.size(), 1);
    try_all(choices, tile, 0);
    refine();
    use_fewest_cores();
    return std::move(best_);
  }

 private:
  std::int64_t longest(std::size_t axis) const {
    return std::min(dims_[axis], buffer_bytes_ / width_);
  }

  void try_all(const std::vector<Extents>& choices, Extents& tile, std::size_t axis) {
    if (axis == tile.size()) return try_tile(tile);
    for (const std::int64_t extent : choices[axis]) {
      tile[axis] = extent;
      try_all(choices, tile, axis + 1);
    }
  }

  void refine() {
    for (double before = 0; best_.cycles != before;) {
      before = best_.cycles;
      for (std::size_t axis = 0; axis < dims_.size(); ++axis) {
        Extents tile = best_.tile;
        for (const std::int64_t extent : tile_extents(dims_[axis], longest(axis), 4096)) {
          tile[axis] = extent;
          try_tile(tile);
        }
      }
    }
  }

  // Within a branch of the formula more cores never cost more, so only its last count is tried.
  void try_tile(const Extents& tile) {
    try_tile_on(tile, std::min(cores_, most_cores_in_first_branch));
    if (cores_ > most_cores_in_first_branch) try_tile_on(tile, cores_);
  }

  void try_tile_on(const Extents& tile, std::int64_t cores) {
    std::optional<Tiling> tiling = price(tile, cores);
    if (tiling && tiling->cycles < best_.cycles) best_ = std::move(*tiling);
  }

  void use_fewest_cores() {
    std::int64_t needed = 1;
    for (const TileCall& call : best_.calls) {
      needed = std::max(needed, divide_up(call.calls, call.calls_per_core));
    }
    for (const std::int64_t cores :
         {std::max(needed, most_cores_in_first_branch + 1), needed, std::int64_t{1}}) {
      std::optional<Tiling> tiling = price(best_.tile, cores);
      if (cores < best_.cores && tiling && tiling->cycles <= best_.cycles) best_ = *tiling;
    }
  }

  // The tile keeps the destination's order of axes, its step, and the padding after each axis that
  // the tile repeats. Returns the elements that it spans.
  Term::Integer pack(const Extents& tile, Extents& strides) const {
    Term::Integer whole_reach = 0;
    Term::Integer tile_reach = 0;
    Term::Integer span = 1;
    for (const std::size_t axis : by_destination_) {
      strides[axis] = 1;
      if (dims_[axis] == 1) continue;
      if (tile[axis] > 1) {
        strides[axis] = static_cast<std::int64_t>(
            std::max<Term::Integer>(tile_reach, whole_reach != 0) + dst_[axis] - whole_reach);
        tile_reach = Term::Integer{strides[axis]} * tile[axis];
        span += tile_reach - strides[axis];
      }
      whole_reach = Term::Integer{dst_[axis]} * dims_[axis];
    }
    return span;
  }

  // Empty if the tile does not fit, no model prices it, or it cannot beat the best.
  std::optional<Tiling> price(const Extents& tile, std::int64_t cores) const {
    Extents strides(tile.size());
    const Term::Integer bytes = pack(tile, strides) * width_;
    if (bytes > buffer_bytes_) return std::nullopt;
    Tiling tiling{tile, static_cast<std::int64_t>(bytes), cores};
    // A bit per axis on which the tile is a tail.
    for (unsigned tails = 0; tails < 1U << tile.size(); ++tails) {
      TileCall call{.calls = 1};
      for (std::size_t axis = 0; axis < tile.size(); ++axis) {
        const bool tail = (tails >> axis & 1) != 0;
        call.calls *= tail ? dims_[axis] % tile[axis] != 0 : dims_[axis] / tile[axis];
      }
      if (call.calls == 0) continue;
      call.copy = {.dtype = dtype_, .cores = cores};
      for (std::size_t axis = 0; axis < tile.size(); ++axis) {
        if (tile[axis] == 1 && (axis + 1 < tile.size() || !call.copy.dims.empty())) continue;
        const bool tail = (tails >> axis & 1) != 0;
        call.copy.dims.emplace_back(tail ? dims_[axis] % tile[axis] : tile[axis]);
        call.copy.full.emplace_back(tile[axis]);
        call.copy.src_strides.emplace_back(src_[axis]);
        call.copy.dst_strides.emplace_back(strides[axis]);
        call.copy.tile.push_back(tile[axis] < dims_[axis]);
      }
      const Prediction prediction = predict(call.copy, profile_);
      if (!prediction.cycles) return std::nullopt;
      call.cycles = *prediction.cycles;
      call.fallback_reason = prediction.fallback_reason;
      call.calls_per_core = divide_up(call.calls, cores);
      tiling.cycles += call.cycles * static_cast<double>(call.calls_per_core);
      if (tiling.cycles > best_.cycles) return std::nullopt;
      tiling.calls.push_back(std::move(call));
    }
    return tiling;
  }

  const std::string& dtype_;
  const Profile& profile_;
  const Extents dims_;
  const Extents src_;
  const Extents dst_;
  const std::int64_t cores_;
  const std::int64_t width_;
  const std::int64_t buffer_bytes_;
  std::vector<std::size_t> by_destination_;  // innermost first
  Tiling best_;
};

}  // namespace

Tiling plan(const Copy& copy, std::int64_t buffer_bytes, const Profile& profile) {
  if (!copy.full.empty() || !copy.tile.empty()) {
    fail("a plan chooses the tiles itself, so it takes neither 'full' nor 'tile'");
  }
  return TilingSearch(copy, buffer_bytes, profile).run();
}

}  // namespace opgauge::model
