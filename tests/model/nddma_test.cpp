#include <gmock/gmock.h>

#include "core/error.hpp"
#include "core/random.hpp"
#include "expr/expression.hpp"
#include "opgauge/model.hpp"

namespace opgauge::model {
namespace {

const Profile& ascend() {
  static const Profile profile = load_profile("ascend-v35");
  return profile;
}

std::optional<double> legacy_cycles(Copy copy) {
  copy.cv_fusion = true;
  return predict(copy, ascend()).cycles;
}

TEST(Nddma, FallsBackToTheLegacyModel) {
  EXPECT_NEAR(legacy_cycles({"int64", {4, 64}, {64, 1}, {64, 1}, 8}).value_or(0), 662.534728800,
              1e-6);
  EXPECT_NEAR(legacy_cycles({"int32", {256}, {4}, {1}, 2}).value_or(0), 4445.909763257, 1e-6);
  EXPECT_NEAR(legacy_cycles({"int32", {32, 64}, {1, 32}, {64, 1}, 8}).value_or(0), 1413.682177683,
              1e-6);
  // The first axis is removed, so q is 1, and K is 1 * 2 from the raw extents.
  EXPECT_NEAR(legacy_cycles({"int8", {1, 2, 3, 4}, {0, 100, 10, 1}, {24, 12, 4, 1}}).value_or(0),
              24 / 14.0 + 418.9789 + 0.005 * 2 * 6 + 4 * 6, 1e-4);
  EXPECT_FALSE(legacy_cycles({"float64", {4}, {1}, {1}}));
  EXPECT_FALSE(legacy_cycles({"int8", {4}, {-1}, {1}}));
  EXPECT_FALSE(legacy_cycles({"int8", {2, 2, 2, 2, 2, 2}, {1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1}}));
}

TEST(Nddma, KeepsTheInnermostLabelOfARun) {
  const Copy copy{"float32", {4, 64}, {128, 2}, {64, 1},
                  2,         {},      {},       std::vector<std::int64_t>{3, 1}};
  EXPECT_THAT(predict(copy, ascend()).effective.value_or(View{}).ids, testing::ElementsAre(1));
  EXPECT_EQ(name_of(Fallback::no_registered_model), "no_registered_model");
  EXPECT_EQ(name_of(static_cast<Fallback>(8)), "unknown");
}

TEST(Nddma, IsExactWhereDoublesWouldRound) {
  const std::int64_t big = (std::int64_t{1} << 60) + 1;
  const auto rank = [](const Copy& copy) {
    return predict(copy, ascend()).effective.value_or(View{}).dims.size();
  };
  EXPECT_EQ(rank({"int8", {2, big}, {big, 1}, {big, 1}}), 1);
  EXPECT_EQ(rank({"int8", {2, big}, {big - 1, 1}, {big, 1}}), 2);
  const Copy huge{"int8", {big, big, big}, {0, 0, 0}, {1, 1, 1}};
  EXPECT_EQ(predict(huge, ascend()).fallback_reason, Fallback::schema_mismatch);
}

TEST(Nddma, MergesSymbolsOnlyWhereThatIsProvable) {
  const auto dims = [](const Copy& copy) {
    return predict(copy, ascend()).effective.value_or(View{}).dims;
  };
  EXPECT_EQ(dims({"int8", {"m", "n", 64}, {"n*64", 64, 1}, {"64*n", 64, 1}}),
            std::vector<Quantity>{"64 * m * n"});
  EXPECT_EQ(dims({"int8", {4, "n"}, {"pitch", 1}, {"n", 1}}).size(), 2);
  EXPECT_EQ(predict({"int8", {"n - n"}, {1}, {1}}, ascend()).fallback_reason,
            Fallback::stride_invalid);
  EXPECT_THAT(
      [] {
        predict({"int8", {"1.5"}, {1}, {1}}, ascend());
      },
      testing::ThrowsMessage<Error>("dims: in '1.5': 1.5 is not a whole number"));
}

TEST(Nddma, BoundSymbolsGiveWhatConstantsGive) {
  int compared = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::uint64_t draws = 0;
    const auto below = [&](std::uint64_t count) {
      return static_cast<std::int64_t>(random_bits(seed, draws++) % count);
    };
    const char* dtypes[] = {"int8", "float16", "float32", "int64"};
    Copy numbers{dtypes[below(4)]};
    Copy symbols = numbers;
    Expression::Environment values;
    const auto maybe_symbol = [&](std::int64_t value) -> Quantity {
      if (below(2) == 0) return value;
      const std::string name = "s" + std::to_string(values.size());
      values[name] = static_cast<double>(value);
      return name;
    };
    for (std::int64_t rank = 1 + below(5); rank > 0; --rank) {
      for (const auto list : {&Copy::dims, &Copy::src_strides, &Copy::dst_strides}) {
        const std::int64_t value = below(below(2) == 0 ? 3 : 40) + (list != &Copy::src_strides);
        (numbers.*list).emplace_back(value);
        (symbols.*list).push_back(maybe_symbol(value));
      }
    }
    const std::int64_t cores = 1 + below(4);
    numbers.cores = cores;
    symbols.cores = maybe_symbol(cores);
    const Prediction expected = evaluate(numbers, ascend());
    if (values.empty() || expected.fallback_reason != Fallback::none) continue;
    const double cycles = expected.cycles.value_or(0);
    EXPECT_NEAR(Expression::parse(evaluate(symbols, ascend()).formula).evaluate(values), cycles,
                1e-9 * cycles);
    ++compared;
  }
  EXPECT_GT(compared, 200);
}

TEST(NddmaPlan, MatchesASearchWrittenOut) {
  constexpr std::int64_t rows = 37;
  constexpr std::int64_t columns = 50;
  constexpr std::int64_t buffer = 1000;
  // Tiles of at least 2 by 2, packed densely; the planner may also drop an axis.
  double best = 1e300;
  for (std::int64_t r = 2; r <= rows; ++r) {
    for (std::int64_t c = 2; c <= columns && r * c * 4 <= buffer; ++c) {
      for (const std::int64_t cores : {1, 2, 3, 6}) {
        double cycles = 0;
        for (const auto& [height, down] : {std::pair(r, rows / r), {rows % r, 1}}) {
          for (const auto& [width, across] : {std::pair(c, columns / c), {columns % c, 1}}) {
            if (height * width == 0) continue;
            const Copy call{"int32", {height, width},        {64, 1}, {c, 1}, cores,
                            {r, c},  {r < rows, c < columns}};
            const std::int64_t calls_per_core = (down * across + cores - 1) / cores;
            cycles +=
                predict(call, ascend()).cycles.value_or(0) * static_cast<double>(calls_per_core);
          }
        }
        best = std::min(best, cycles);
      }
    }
  }
  const Tiling tiling =
      plan({"int32", {rows, columns}, {64, 1}, {columns, 1}, 6}, buffer, ascend());
  EXPECT_NEAR(tiling.cycles, best, 1e-6);
  EXPECT_LE(tiling.tile_bytes, buffer);
  std::int64_t covered = 0;
  for (const TileCall& call : tiling.calls) {
    covered += call.calls * std::get<std::int64_t>(call.copy.dims[0]) *
               std::get<std::int64_t>(call.copy.dims[1]);
  }
  EXPECT_EQ(covered, rows * columns);
}

TEST(NddmaPlan, UsesNoMoreCoresThanItNeedsAndKeepsPadding) {
  EXPECT_EQ(plan({"int8", {1}, {1}, {1}, 48}, 64, ascend()).cores, 1);
  const Tiling padded = plan({"int64", {4, 6}, {6, 1}, {8, 1}}, 1 << 20, ascend());
  EXPECT_EQ(padded.tile_bytes, (3 * 8 + 6) * 8);
  EXPECT_THROW(plan({"int64", {4}, {1}, {1}}, 7, ascend()), Error);
  EXPECT_THROW(plan({"int64", {"n"}, {1}, {1}}, 64, ascend()), Error);
  EXPECT_THROW(plan({"int64", {4, 4}, {4, 1}, {1, 1}}, 64, ascend()), Error);
}

}  // namespace
}  // namespace opgauge::model
