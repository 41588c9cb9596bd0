#include "calibration/random_copy.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/random.hpp"

namespace opgauge::calibration {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}

  double unit() { return random_unit(seed_, next_++); }
  bool chance(double share) { return unit() < share; }
  std::int64_t below(std::size_t count) {
    return static_cast<std::int64_t>(random_bits(seed_, next_++) % count);
  }

 private:
  std::uint64_t seed_;
  std::uint64_t next_ = 0;
};

// Real extents are often powers of two or multiples of 16, which caches treat very differently.
Shape random_shape(Dice& dice, std::size_t rank, double elements) {
  Shape shape(rank);
  const double style = dice.unit();
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const auto left = static_cast<double>(rank - axis);
    double extent = left == 1 ? elements : std::pow(elements, (0.4 + 1.2 * dice.unit()) / left);
    if (left > 1 && dice.chance(0.08)) {
      extent = static_cast<double>(2 + dice.below(3));
    } else if (style < 0.25) {
      extent = std::exp2(std::round(std::log2(extent)));
    } else if (style < 0.6 && extent > 24) {
      extent = 16 * std::round(extent / 16);
    }
    shape[axis] = std::max<std::int64_t>(2, std::llround(extent));
    elements = std::max(1.0, elements / static_cast<double>(shape[axis]));
  }
  for (std::size_t axis = rank; axis > 1; --axis)
    std::swap(shape[axis - 1], shape[dice.below(axis)]);
  return shape;
}

// Short rows that stay whole while two axes around them change places, as in attention.
RandomCopy draw_row_swap(Dice& dice, DType dtype, double bytes) {
  const std::int64_t row_bytes = dice.chance(0.7) ? 32 << dice.below(5) : 16 * (2 + dice.below(30));
  Shape shape = random_shape(dice, 3, bytes / static_cast<double>(row_bytes));
  const std::int64_t row = row_bytes / static_cast<std::int64_t>(size_of(dtype));
  const std::int64_t matrix = shape[1] * shape[2] * row;
  shape.push_back(row);
  return {{dtype, shape, {matrix, row, shape[1] * row, 1}},
          {dtype, shape, {matrix, shape[2] * row, row, 1}}};
}

RandomCopy draw_copy(Dice& dice, double bytes) {
  constexpr DType dtypes[] = {DType::uint8, DType::uint16, DType::uint32, DType::uint32,
                              DType::uint64};
  const DType dtype = dtypes[dice.below(std::size(dtypes))];
  const double kind = dice.unit();
  if (kind < 0.1) return draw_row_swap(dice, dtype, bytes);
  const bool permutes = kind < 0.65;
  const bool slices = kind > 0.55 && kind < 0.85;
  const bool broadcasts = kind > 0.9;
  const bool pads = dice.chance(0.12);
  const std::size_t rank = permutes ? 2 + dice.below(4) : 1 + dice.below(4);
  const Shape shape = random_shape(dice, rank, bytes / static_cast<double>(size_of(dtype)));

  std::vector<std::size_t> order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  while (permutes && std::is_sorted(order.rbegin(), order.rend())) {
    for (std::size_t axis = rank; axis > 1; --axis)
      std::swap(order[axis - 1], order[dice.below(axis)]);
  }
  RandomCopy copy{{dtype, shape, Shape(rank)}, {dtype, shape, Shape(rank)}};
  std::int64_t stride = 1;
  for (const std::size_t axis : order) {
    if (broadcasts && dice.chance(0.5)) continue;
    constexpr std::int64_t steps[] = {-1, -1, 2, 2, 3, 5};
    const std::int64_t step = slices && dice.chance(0.3) ? steps[dice.below(std::size(steps))] : 1;
    copy.source.strides[axis] = stride * step;
    const std::int64_t cut = slices && dice.chance(0.5) ? 1 + dice.below(shape[axis]) : 0;
    stride *= shape[axis] * std::abs(step) + cut;
  }
  stride = pads && dice.chance(0.15) ? 2 : 1;
  for (std::size_t axis = rank; axis-- > 0;) {
    copy.destination.strides[axis] = stride;
    stride *= shape[axis] + (pads && dice.chance(0.6) ? 1 + dice.below(8) : 0);
  }
  return copy;
}

}  // namespace

RandomCopy random_copy(std::uint64_t seed, std::int64_t least_bytes, std::int64_t most_bytes) {
  Dice dice(seed);
  const double ratio = static_cast<double>(most_bytes) / static_cast<double>(least_bytes);
  const double bytes = static_cast<double>(least_bytes) * std::pow(ratio, dice.unit());
  while (true) {
    RandomCopy copy = draw_copy(dice, bytes);
    const auto width = static_cast<std::int64_t>(size_of(copy.source.dtype));
    const std::int64_t moved = element_count(copy.source.shape) * width;
    const std::int64_t span =
        std::max(footprint_of(copy.source).elements, footprint_of(copy.destination).elements);
    if (moved >= least_bytes && moved <= most_bytes && span * width <= 2 * most_bytes) return copy;
  }
}

}  // namespace opgauge::calibration
