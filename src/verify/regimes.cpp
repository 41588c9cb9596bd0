#include "verify/regimes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <set>

#include "core/blocks.hpp"
#include "core/random.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// A tensor's elements as rows of its last axis.
struct Spot {
  std::int64_t index;
  std::int64_t row;
  std::int64_t column;
  std::int64_t columns;
};

std::int64_t row_length(const Tensor& values) {
  for (auto extent = values.shape().rbegin(); extent != values.shape().rend(); ++extent) {
    if (*extent > 1) return *extent;
  }
  return 1;
}

// All but two positions of every other row, and a little over half of the rest.
bool is_masked(Regime regime, const Spot& spot) {
  const std::int64_t kept =
      spot.row % 2 == 0 ? std::min<std::int64_t>(2, spot.columns / 2) : spot.columns * 3 / 8;
  const std::int64_t from_kept_end =
      regime == Regime::masked_end ? spot.column : spot.columns - 1 - spot.column;
  return from_kept_end >= std::max<std::int64_t>(kept, 1);
}

class Reals {
 public:
  Reals(DType dtype, std::uint64_t seed)
      : epsilon_(epsilon_of(dtype)), is_short_(largest_of(dtype) < 1e6), seed_(seed) {}

  // Some elements of one row, from `start` on.
  void fill(Regime regime, const Spot& start, std::span<double> run) const {
    // `formula` takes a random number in [-1, 1), and the element's spot.
    const auto each = [&](auto formula) {
      Spot spot = start;
      for (double& value : run) {
        value = formula(2 * random_unit(seed_, spot.index) - 1, spot);
        ++spot.index;
        ++spot.column;
      }
    };
    // With enough room for a few different values of the dtype.
    const auto around = [&](double offset) {
      const double room = std::max(1.0, 8 * epsilon_ * std::abs(offset));
      each([=](double unit, const Spot&) { return offset + unit * room; });
    };
    switch (regime) {
      case Regime::usual:
        return around(0);
      case Regime::moderate:
        return each([](double unit, const Spot&) { return 10 * unit; });
      case Regime::large:
        return each([this](double unit, const Spot& spot) { return large(unit, spot.index); });
      case Regime::high:
        return around(1000);
      case Regime::low:
        return around(is_short_ ? -3e4 : -1e5);
      case Regime::lowest:
        return around(is_short_ ? -6e4 : -1e10);
      case Regime::highest:
        return around(is_short_ ? 6e4 : 1e10);
      case Regime::positive:
        return around(300);
      case Regime::negative:
        return around(-300);
      case Regime::tiny:
        return each([scale = tiny(start.row)](double unit, const Spot&) {
          return scale * std::copysign(0.25 + 0.75 * std::abs(unit), unit);
        });
      case Regime::zero_rows:
        return start.row % 2 == 0 ? std::fill(run.begin(), run.end(), 0.0) : around(0);
      case Regime::constant_rows:
        return std::fill(run.begin(), run.end(), constant(start.row));
      case Regime::ties:
        return each([this](double, const Spot& spot) { return tied(spot.index); });
      case Regime::halves:
        return each([](double, const Spot& spot) { return half(spot.index); });
      case Regime::masked_start:
      case Regime::masked_end:
        return each([=](double unit, const Spot& spot) {
          return is_masked(regime, spot) ? -HUGE_VAL : unit;
        });
      case Regime::mixed_rows:
      case Regime::mixed_masked_rows:
        return fill_mixed(regime, start, run);
    }
  }

 private:
  double large(double unit, std::int64_t index) const {
    const double most = is_short_ ? 1e3 : 1e4;
    // The first two have the ends, so that a short tensor reaches them too.
    if (index < 2) return index == 0 ? most : -most;
    return std::copysign(std::pow(most, std::abs(unit)), unit);
  }

  double constant(std::int64_t row) const {
    return (row % 2 == 0 ? 1 : -1) * std::pow(10, 2.3 - 3 * random_unit(~seed_, row));
  }

  double tied(std::int64_t index) const {
    static constexpr std::array values = {-1.0, -0.25, 0.5, 1.0};
    return values[random_bits(seed_, index) % 4];
  }

  // Their squares lie around and below the usual epsilons. None is subnormal.
  double tiny(std::int64_t row) const {
    const double scale = std::array{1e-3, 1e-4, 1e-6, 1e-8}[row % 4];
    return is_short_ ? std::max(scale, 2.5e-4) : scale;
  }

  // For ops that first scale by a power of two, too. Divided by their largest or by their range,
  // which would round, none of them lands on a half again.
  static double half(std::int64_t index) {
    const double value = std::array{0.5, 12.5, -6.5, 1.5, 3.5, -0.5, -1.5, -3.5}[index % 8];
    return std::abs(value) > 4 ? value : std::ldexp(value, -static_cast<int>(index / 8 % 8));
  }

  void fill_mixed(Regime regime, const Spot& spot, std::span<double> run) const {
    constexpr std::array regimes = {
        Regime::large, Regime::low,           Regime::zero_rows,    Regime::high,      Regime::tiny,
        Regime::ties,  Regime::constant_rows, Regime::masked_start, Regime::masked_end};
    const std::int64_t count = regime == Regime::mixed_rows ? 7 : 9;
    Spot within = spot;
    within.row = spot.row / count;
    fill(regimes[spot.row % count], within, run);
  }

  double epsilon_;
  bool is_short_;  // squares overflow early
  std::uint64_t seed_;
};

// Clamping alone would turn most regimes into one constant.
double moved_into(Domain domain, double value, double unit) {
  if (domain.holds(-value)) return -value;
  const double low = std::max(domain.low, std::min(domain.high, 0.0) - 1e4);
  const double high = std::min(domain.high, std::max(domain.low, 0.0) + 1e4);
  if (unit < 0.125) return std::clamp(value, low, high);
  return low + (high - low) * (unit - 0.125) / 0.875;
}

// Where a kernel's blocks and tails begin and end.
std::vector<std::int64_t> edges_of(std::int64_t length) {
  std::vector<std::int64_t> edges = {length - 1, 0};
  for (std::int64_t block = 4; block < length; block *= 2) {
    const std::int64_t tail = (length - 1) / block * block;
    edges.insert(edges.end(), {block - 1, block, tail - 1, tail});
  }
  return edges;
}

std::set<std::int64_t> places_in(const Tensor& values, Place place, std::uint64_t seed) {
  std::set<std::int64_t> places;
  if (place == Place::first || place == Place::everywhere) places.insert(0);
  if (place == Place::last || place == Place::everywhere) places.insert(values.size() - 1);
  if (place == Place::first || place == Place::last) return places;
  // One in a row shows in a maximum as in a sum. Where rows are few they must share.
  const std::int64_t length = row_length(values);
  const std::int64_t rows = values.size() / length;
  const std::vector<std::int64_t> edges = edges_of(length);
  const std::int64_t count = std::max(rows, std::min(2 * std::ssize(edges), values.size() / 16));
  for (std::int64_t i = 0; i < std::min<std::int64_t>(count, 4096); ++i) {
    const std::int64_t row = count > 4096 ? random_bits(~seed, i) % rows : i % rows;
    const std::int64_t column =
        i % 4 == 3 ? random_bits(seed, i) % length : edges[(i - i / 4) % edges.size()];
    places.insert(row * length + column);
  }
  return places;
}

// Where no value is left to be new, the keys at the places vanish from everywhere else.
void make_keys_rare(Tensor& values, const std::set<std::int64_t>& places) {
  std::set<double> rare;
  for (auto place = places.rbegin(); place != places.rend() && rare.size() < 8; ++place) {
    if (!std::isnan(values.get(*place))) rare.insert(values.get(*place));
  }
  const auto is_rare = [&](std::int64_t i) {
    return !std::isnan(values.get(i)) && rare.contains(values.get(i));
  };
  std::int64_t common = 0;
  while (common < values.size() && is_rare(common)) ++common;
  const std::size_t width = size_of(values.dtype());
  for (std::int64_t i = 0; i < values.size() && common < values.size(); ++i) {
    if (!is_rare(i) || places.contains(i)) continue;
    std::memcpy(values.data() + i * width, values.data() + common * width, width);
  }
}

// Values that do not occur, next to those that do.
void place_new_keys(Tensor& values, const std::set<std::int64_t>& places, Domain domain) {
  double low = INFINITY;
  double high = -INFINITY;
  for (std::int64_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values.get(i))) continue;
    low = std::min(low, values.get(i));
    high = std::max(high, values.get(i));
  }
  const double epsilon = is_floating(values.dtype()) ? epsilon_of(values.dtype()) : 0;
  const auto step = [&](double from) {
    return std::max(1.0, std::abs(from) * std::max(2 * epsilon, 0x1p-51));
  };
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    if (domain.holds(high + step(high))) {
      high += step(high);
      values.set(*place, high);
    } else if (domain.holds(low - step(low))) {
      low -= step(low);
      values.set(*place, low);
    } else {
      return make_keys_rare(values, {places.begin(), place.base()});
    }
  }
}

}  // namespace

Tensor reals_in(Regime regime, const ProbedInput& input, std::uint64_t seed) {
  Tensor result = Tensor::uninitialized(input.own.dtype(), input.own.shape());
  Tensor parts = result.parts();
  const Reals reals(parts.dtype(), seed);
  std::int64_t columns = row_length(input.own) * (parts.size() / result.size());
  const bool is_mixed = regime == Regime::mixed_rows || regime == Regime::mixed_masked_rows;
  if (is_mixed && parts.size() / columns < 4) columns = parts.size() / 9 + 1;
  fill_with_reals(parts, [&, domain = input.domain](std::int64_t first, std::span<double> block) {
    for (std::int64_t done = 0; done < std::ssize(block);) {
      const std::int64_t i = first + done;
      const std::int64_t length = std::min(std::ssize(block) - done, columns - i % columns);
      reals.fill(regime, {i, i / columns, i % columns, columns}, block.subspan(done, length));
      done += length;
    }
    for (double& value : block) {
      if (!domain.holds(value) && !std::isinf(value))
        value = moved_into(domain, value, random_unit(~seed, first));
      ++first;
    }
  });
  return result;
}

Tensor mask_in(Regime regime, const ProbedInput& input, std::uint64_t seed) {
  const Tensor& own = input.own;
  const std::int64_t columns = own.shape().empty() ? 1 : own.shape().back();
  return tabulate(own.dtype(), own.shape(), [&](std::int64_t i) -> double {
    const std::int64_t row = i / columns;
    const bool masked = is_masked(regime, {i, row, i % columns, columns});
    if (is_floating(own.dtype())) return masked ? -INFINITY : random_unit(seed, i) - 0.5;
    // Only a schema says whether true keeps a position or hides it.
    const bool hides = !input.is_of_known_op && row / 2 % 2 == 1;
    return masked == hides ? 1 : 0;
  });
}

Tensor integers_in(const ProbedInput& input, bool at_ends, bool may_divide, std::uint64_t seed) {
  const Tensor& own = input.own;
  const Domain domain = input.domain;
  const std::int64_t columns = row_length(own);
  const int bits = bit_size_of(own.dtype());
  return tabulate(own.dtype(), own.shape(), [&](std::int64_t i) {
    const double unit = random_unit(seed, i);
    double value = std::floor(domain.low + unit * (domain.high - domain.low + 1));
    if (at_ends) {
      // Two rows of one value each give the largest sums.
      const std::int64_t row = i / columns;
      const bool is_high = row < 2 && own.size() >= 4 * columns ? row == 0 : unit < 0.5;
      value = is_high ? domain.high : domain.low;
    } else if (bits > 16) {
      // Evenly spread, they would all be so large that every result overflows.
      const double scaled =
          std::trunc(std::ldexp(value, -static_cast<int>(random_bits(~seed, i) % bits)));
      if (domain.holds(scaled)) value = scaled;
    }
    const bool traps = may_divide && (value == 0 || value == -1) && domain.holds(1);
    return traps ? 1 : std::min(value, domain.high);
  });
}

Tensor rearranged(const ProbedInput& input) {
  const Tensor& own = input.own;
  Tensor result = own.clone();
  if (input.kind == ProbedInput::Kind::setting) {
    Tensor parts = result.parts();
    for (std::int64_t i = 0; i < parts.size(); ++i) {
      const double value = parts.get(i);
      if (value != std::floor(value) && input.domain.holds(value * 0.875))
        parts.set(i, value * 0.875);
    }
    return result;
  }
  const auto outer = std::ranges::find_if(own.shape(), [](auto extent) { return extent > 1; });
  if (outer == own.shape().end()) return result;
  std::rotate(result.data(), result.data() + own.bytes() / *outer, result.data() + own.bytes());
  return result;
}

Tensor with_sentinels(const ProbedInput& input) {
  Tensor result = input.own.clone();
  const std::array sentinels = {input.domain.high, input.domain.low, 0.0, -1.0};
  for (std::int64_t i = 0; i < std::ssize(sentinels) && !is_complex(result.dtype()); ++i) {
    if (input.domain.holds(sentinels[i])) result.set(result.size() * (2 * i + 1) / 8, sentinels[i]);
  }
  return result;
}

Tensor with_outliers(Tensor values, const ProbedInput& input, Place place, double size,
                     std::uint64_t seed) {
  const std::set<std::int64_t> places = places_in(values, place, seed);
  if (input.kind == ProbedInput::Kind::key) {
    if (!is_complex(values.dtype())) place_new_keys(values, places, input.domain);
    return values;
  }
  Tensor parts = values.parts();
  const std::int64_t per_element = parts.size() / values.size();
  const auto put = [&](std::int64_t index, double value) {
    parts.set(index * per_element, std::clamp(value, input.domain.low, input.domain.high));
  };
  for (const std::int64_t index : places) {
    const bool is_end = index == 0 || index == values.size() - 1;
    put(index, size * (is_end ? 1 : 0.5 + random_unit(seed, index) / 4));
    // The other end stands out for a minimum.
    if (places.size() == 1 && is_end && values.size() > 1)
      put(values.size() - 1 - index, -size / 2);
  }
  return values;
}

}  // namespace opgauge
