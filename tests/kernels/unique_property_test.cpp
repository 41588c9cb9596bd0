// Seeded inputs against the oracle, on each instruction set and several thread limits.
// OPGAUGE_TEST_ROUNDS multiplies the number of random inputs.
#include <hwy/targets.h>

#include <cstdlib>

#include "core/random.hpp"
#include "kernels/unique_oracle.hpp"

namespace opgauge::unique_oracle {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}
  std::uint64_t bits() { return random_bits(seed_, drawn_++); }
  std::uint64_t below(std::uint64_t limit) { return bits() % limit; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

int rounds(int usual) {
  const char* const factor = std::getenv("OPGAUGE_TEST_ROUNDS");
  return usual * (factor ? std::stoi(factor) : 1);
}

// Each subset of outputs, with the thread limits and instruction sets in turn.
testing::AssertionResult agrees_in_every_setting(const Sample& sample, const TensorView& input,
                                                 UniqueOptions options, Dice& dice) {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  const Expected expected = expect_unique(sample, options);
  std::size_t turn = dice.below(1000);
  for (int outputs = 0; outputs < 8; ++outputs, ++turn) {
    options.return_index = outputs & 1;
    options.return_inverse = outputs & 2;
    options.return_counts = outputs & 4;
    options.threads = dice.among({1, 2, 3, 8});
    const std::int64_t target = targets[turn % targets.size()];
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    testing::AssertionResult result = matches(input, options, expected);
    hwy::SetSupportedTargetsForTest(0);
    if (!result) return result << ", target " << hwy::TargetName(target);
  }
  return testing::AssertionSuccess();
}

enum class Spread { full, narrow, high_bits, every_scale, clusters, extremes, count };

// The bit pattern of distinct value `number`.
std::uint64_t pattern(Spread spread, DType dtype, std::uint64_t seed, std::uint64_t number) {
  const int width = 8 * size_of(dtype);
  const std::uint64_t bits = random_bits(seed, number), top = std::uint64_t{1} << (width - 1);
  switch (spread) {
    case Spread::narrow:  // across zero, at either end of the type, or anywhere
      return number * (1 + seed % 3) +
             std::array{-seed % 99 - 99, top - 50, top, seed}[seed / 3 % 4];
    case Spread::high_bits:
      return number << std::max<int>(width - 8 - seed % 16, 0);
    case Spread::every_scale:
      return bits >> (64 - width) >> number % width;
    case Spread::clusters:  // neighbours that differ only in their lowest bits
      return random_bits(seed, number % (2 + seed % 5 * 100)) + (bits >> (44 + seed % 20));
    case Spread::extremes:  // both zeros, NaNs of both signs, subnormals, limits
      return (bits & 1 ? top : 0) + bits / 2 % 7 - 3;
    default:
      return bits;
  }
}

enum class Order { random, cyclic, skewed, misleading, count };

std::uint64_t number_at(Order order, std::size_t i, std::size_t size, std::uint64_t distinct,
                        Dice& dice) {
  switch (order) {
    case Order::cyclic:
      return i % distinct;
    case Order::skewed:
      return dice.below(distinct) >> dice.below(20);
    case Order::misleading:  // what a sample sees is not what the end holds
      return i < size - size / 40 ? dice.below(5) : dice.below(distinct * 50);
    default:
      return dice.below(distinct);
  }
}

template <class Enum>
Enum any_of(Dice& dice) {
  return static_cast<Enum>(dice.below(static_cast<int>(Enum::count)));
}

DType any_dtype(Dice& dice) {
  if (dice.below(2)) return basic_dtypes[dice.below(basic_dtypes.size())];
  return dice.among({DType::int32, DType::int64, DType::float32, DType::float64});
}

UniqueOptions any_rules(Dice& dice) {
  return {.sorted = dice.below(4) > 0, .equal_nan = dice.below(4) > 0};
}

// Sorts the elements; then perhaps reverses them, or spoils one.
void put_in_order(Sample& sample, Dice& dice) {
  const Expected groups = expect_unique(sample, {});
  const std::size_t width = size_of(sample.dtype), size = sample.size();
  const bool reversed = dice.below(4) == 0;
  for (std::size_t group = 0, i = 0; group < groups.counts.size(); ++group) {
    for (std::int64_t copy = 0; copy < groups.counts[group]; ++copy, ++i) {
      std::memcpy(&sample.bytes[(reversed ? size - 1 - i : i) * width],
                  &groups.values[group * width], width);
    }
  }
  if (dice.below(3) == 0)
    sample.set_bits(dice.among({size - 1, size / 2, 1024 % size}), dice.bits());
}

void check_elements(std::uint64_t seed, std::int64_t size) {
  Dice dice(seed);
  Sample sample(any_dtype(dice), {size});
  const auto spread = any_of<Spread>(dice);
  const auto order = any_of<Order>(dice);
  const std::uint64_t distinct = 1 + dice.among<std::int64_t>({0, 7, 8, 100, size / 16, size / 6,
                                                               size, 3 * size, size * size});
  const std::uint64_t values = dice.bits();
  for (std::int64_t i = 0; i < size; ++i) {
    sample.set_bits(
        i, pattern(spread, sample.dtype, values, number_at(order, i, size, distinct, dice)));
  }
  if (dice.below(6) == 0) put_in_order(sample, dice);
  if (dice.below(6) == 0) sample.set_bits(dice.below(size), dice.bits());
  ASSERT_TRUE(agrees_in_every_setting(sample, sample.view(), any_rules(dice), dice))
      << "seed " << seed;
}

TEST(UniqueProperties, ShortSequences) {
  for (int seed = 0; seed < rounds(900) && !HasFailure(); ++seed)
    check_elements(seed, 1 + seed % 300);
}

// Blocks; the largest sort in cache; and the sizes at which each pass takes a second thread.
TEST(UniqueProperties, SizesAtWhichTheMethodChanges) {
  std::uint64_t seed = 0;
  for (const auto& [size, inputs] : {std::pair{512, 90},
                                     {1024, 90},
                                     {4096, 60},
                                     {8192, 60},
                                     {16384, 60},
                                     {32768, 24},
                                     {65536, 24},
                                     {131072, 9}}) {
    for (int i = 0; i < rounds(inputs) && !HasFailure(); ++i)
      check_elements(++seed, size - 1 + i % 3);
  }
}

// They come last, so that the piles are dealt before they show: a few fall off, or one wraps round.
TEST(UniqueProperties, EvenKeysWithOneCrowd) {
  Dice dice(1);
  for (const DType dtype : {DType::int32, DType::int64}) {
    for (const std::int64_t size : {64, 100, 1000, 5000, 16384}) {
      for (const std::int64_t crowd : {9L, 12L, 30L, size / 32 + 7, size / 4}) {
        Sample sample(dtype, {size});
        const std::uint64_t centre = dice.bits();
        for (std::int64_t i = 0; i < size; ++i) {
          sample.set_bits(i, i < size - crowd ? dice.bits() : centre + dice.below(2 * crowd));
        }
        ASSERT_TRUE(agrees_in_every_setting(sample, sample.view(), {}, dice))
            << size << " keys, " << crowd << " in the crowd";
      }
    }
  }
}

template <class BitsAt>
testing::AssertionResult agrees_on(DType dtype, std::int64_t size, const BitsAt& bits_at) {
  Dice dice(size);
  Sample sample(dtype, {size});
  for (std::int64_t i = 0; i < size; ++i) sample.set_bits(i, bits_at(i));
  return agrees_in_every_setting(sample, sample.view(), {}, dice);
}

constexpr DType key_dtypes[] = {DType::int32, DType::int64, DType::float32, DType::float64};

// No sample shows them, and each moves the ranks of the others. The ninth ends the method.
TEST(UniqueProperties, FewKeysAndLateStrangers) {
  constexpr std::int64_t size = 70001;
  for (const DType dtype : key_dtypes) {
    for (const std::int64_t strangers : {1, 3, 5, 6}) {
      for (const std::int64_t gap : {1, 1500, 11000}) {
        EXPECT_TRUE(agrees_on(
            dtype, size,
            [=](std::int64_t i) {
              const std::int64_t left = size - 1 - i;
              return mix_bits(left % gap == 0 && left / gap < strangers ? i : mix_bits(i) % 3);
            }))
            << strangers << " strangers, " << gap << " apart";
      }
    }
  }
}

// Eight words are then four values, and the first of each stands for it.
TEST(UniqueProperties, FewWordsOfWhichSomeAreEqual) {
  for (const DType dtype : {DType::float32, DType::float64}) {
    const std::uint64_t sign = std::uint64_t{1} << (8 * size_of(dtype) - 1);
    const std::uint64_t words[] = {sign, 0, sign - 1, ~std::uint64_t{0}, sign - 2, sign - 9, 1, 99};
    for (const std::int64_t size : {130, 5000, 70000})
      EXPECT_TRUE(agrees_on(dtype, size, [&](auto i) { return words[mix_bits(i + size) % 8]; }));
  }
}

// The low half cancels what the high half adds to the hash.
TEST(UniqueProperties, KeysThatAllHashAlike) {
  for (const std::uint32_t distinct : {2, 8, 500}) {
    EXPECT_TRUE(agrees_on(DType::int64, 40000, [=](std::int64_t i) {
      const std::uint32_t high = mix_bits(i + 1) % distinct;
      return std::uint64_t{high} << 32 | high * -0x85ebca6bU;
    }));
  }
}

// Each stretch brings keys of its own, so the sieves grow, drop keys, and differ among threads.
TEST(UniqueProperties, RepeatingKeysThatDrift) {
  for (const DType dtype : key_dtypes) {
    for (const std::uint64_t rare : {0, 3000, 1 << 30}) {
      EXPECT_TRUE(agrees_on(dtype, 150000,
                            [=](std::int64_t i) {
                              const std::uint64_t draw = mix_bits(i + 1);
                              const bool is_rare = rare > 0 && i > 60000 && draw % 12 == 0;
                              return mix_bits(is_rare ? (draw >> 8) % rare
                                                      : draw % 40 + i / 50000 * 30);
                            }))
          << rare << " rare keys";
    }
  }
}

// A short range with holes, of which one fills at the very end. Its ends may share their low bits.
TEST(UniqueProperties, ShortRangesWithHoles) {
  for (const DType dtype : {DType::int16, DType::int32, DType::int64}) {
    for (const std::int64_t low : {-300, -17, 0, 31}) {
      for (const std::int64_t last : {1, 129, 253, 256, 257}) {
        EXPECT_TRUE(agrees_on(
            dtype, 9000,
            [=](std::int64_t i) { return low + (i == 8999 ? last : mix_bits(i + 1) % 128 * 2); }))
            << "from " << low << ", last " << last;
      }
    }
  }
}

// Partitions take their bounds from a sample, which here misses keys far beyond both ends.
TEST(UniqueProperties, OutliersBeyondTheSample) {
  for (const DType dtype : key_dtypes) {
    const int width = 8 * size_of(dtype);
    for (const std::int64_t size : {20000, 60000, 140000}) {
      EXPECT_TRUE(agrees_on(dtype, size, [=](std::int64_t i) {
        const std::uint64_t bits = mix_bits(i + 1);
        return i % 4999 == 7 ? bits : (std::uint64_t{1} << (width - 3)) + (bits >> (73 - width));
      }));
    }
  }
}

// Every count of whole squares and a part of one, with keys that equal the padding.
TEST(UniqueProperties, EveryShapeOfTheNetwork) {
  for (const DType dtype : {DType::int32, DType::int64}) {
    const std::uint64_t greatest = ~std::uint64_t{0} >> (65 - 8 * size_of(dtype));
    for (std::int64_t size = 25; size < 4400; size += size < 600 ? 13 : 127) {
      EXPECT_TRUE(agrees_on(
          dtype, size, [=](std::int64_t i) { return i % 97 == 5 ? greatest : mix_bits(i + size); }))
          << size << " keys";
    }
  }
}

// Too uneven for piles, in odd numbers of squares.
TEST(UniqueProperties, KeysUnderABellCurve) {
  for (const DType dtype : {DType::int32, DType::int64}) {
    const int shift = 66 - 8 * size_of(dtype);
    for (std::int64_t size = 2500; size < 33000; size += 2777) {
      EXPECT_TRUE(agrees_on(dtype, size,
                            [=](std::int64_t i) {
                              std::uint64_t sum = 0;
                              for (int term = 0; term < 4; ++term)
                                sum += random_bits(term, i) >> shift >> 1;
                              return sum;
                            }))
          << size << " keys";
    }
  }
}

// Neighbours share a position, and some are equal. Exchanges part a few; many end the attempt.
TEST(UniqueProperties, KeysInTightClusters) {
  for (const DType dtype : key_dtypes) {
    for (const std::int64_t size : {200, 1500, 4000, 15000}) {
      for (const std::int64_t cluster : {2, 5, 12, 40}) {
        EXPECT_TRUE(agrees_on(dtype, size + cluster,
                              [=](std::int64_t i) {
                                const std::uint64_t draw = mix_bits(i + 1);
                                return mix_bits(draw % (size / cluster) + 1) +
                                       (draw >> 32) % (2 * cluster);
                              }))
            << size << " keys, " << cluster << " to a cluster";
      }
    }
  }
}

// The same elements with the axes in another order in memory, with gaps, some backwards.
struct Scattered {
  std::vector<unsigned char> bytes;
  Integers strides;
  TensorView view;

  Scattered(const Sample& sample, Dice& dice) : strides(sample.shape.size()) {
    const std::size_t rank = strides.size(), width = size_of(sample.dtype),
                      first = dice.below(rank);
    std::int64_t reach = 1 + dice.below(2), origin = 0;
    for (std::size_t i = rank; i-- > 0;) {
      const std::size_t axis = (first + i) % rank;
      const bool backwards = dice.below(4) == 0;
      strides[axis] = backwards ? -reach : reach;
      origin += backwards ? reach * (sample.shape[axis] - 1) : 0;
      reach *= sample.shape[axis] + dice.below(2);
    }
    const std::size_t misalignment = dice.below(2);
    bytes.resize(reach * width + misalignment);
    unsigned char* const data = &bytes[origin * width + misalignment];
    for (std::size_t i = 0; i < sample.size(); ++i) {
      std::int64_t offset = 0;
      for (std::size_t axis = rank, rest = i; axis-- > 0; rest /= sample.shape[axis]) {
        offset += static_cast<std::int64_t>(rest % sample.shape[axis]) * strides[axis];
      }
      std::memcpy(data + offset * static_cast<std::int64_t>(width), &sample.bytes[i * width],
                  width);
    }
    view = {data, sample.dtype, sample.shape, strides};
  }
};

// Slices that share a prefix, are mostly one value, or use few values: all make keys tie.
void check_slices(std::uint64_t seed, std::int64_t count, std::int64_t longest) {
  Dice dice(seed);
  const std::int64_t length = 1 + dice.below(dice.below(2) ? longest : 4);
  const std::int64_t split = dice.among<std::int64_t>({1, 1, 2, 3});
  const std::int64_t outer = dice.below(2) ? split : length, inner = split * length / outer;
  Sample sample(any_dtype(dice), {outer, count, inner});
  const auto spread = any_of<Spread>(dice);
  const auto order = any_of<Order>(dice);
  const std::uint64_t distinct = 1 + dice.among<std::int64_t>({2, count / 8, count, count * count});
  const std::uint64_t alphabet = dice.among({2, 5, 100, 1 << 30}),
                      rarity = dice.among({1, 1, 4, 30});
  const std::int64_t common = dice.below(2) ? 0 : dice.below(outer * inner);
  const std::uint64_t values = dice.bits();
  for (std::int64_t slice = 0; slice < count; ++slice) {
    const std::uint64_t number = number_at(order, slice, count, distinct, dice);
    for (std::int64_t position = 0; position < outer * inner; ++position) {
      const std::uint64_t bits = random_bits(position < common ? 0 : number + 1, position);
      std::uint64_t element =
          pattern(spread, sample.dtype, values, bits % rarity ? 0 : bits / 64 % alphabet);
      // Equal slices then differ in their bits, where these are zeros or NaNs.
      if (spread == Spread::extremes && is_floating(sample.dtype) && dice.below(length) == 0) {
        element ^= std::uint64_t{1} << (8 * size_of(sample.dtype) - 1);
      }
      sample.set_bits((position / inner * count + slice) * inner + position % inner, element);
    }
  }
  UniqueOptions options = any_rules(dice);
  if (const std::int64_t axis = dice.among({1, 1, 1, 1, 1, -2, 0, 2, 3}); axis < 3)
    options.axis = axis;
  const Scattered scattered(sample, dice);
  const TensorView input = dice.below(3) ? sample.view() : scattered.view;
  ASSERT_TRUE(agrees_in_every_setting(sample, input, options, dice)) << "seed " << seed;
}

TEST(UniqueProperties, FewSlices) {
  for (int seed = 0; seed < rounds(900) && !HasFailure(); ++seed)
    check_slices(seed, 1 + seed % 40, 80);
}

TEST(UniqueProperties, ManySlices) {
  std::uint64_t seed = 0;
  for (const auto& [count, longest, inputs] :
       {std::tuple{256, 150, 60}, {2048, 30, 45}, {8192, 10, 24}, {20000, 5, 12}, {9, 9000, 12}}) {
    for (int i = 0; i < rounds(inputs) && !HasFailure(); ++i)
      check_slices(++seed, count - 1 + i % 3, longest);
  }
}

}  // namespace
}  // namespace opgauge::unique_oracle
