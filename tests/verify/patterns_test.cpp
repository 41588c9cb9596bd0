#include "verify/patterns.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "verify/symptoms.hpp"

namespace opgauge {
namespace {

using Index = std::int64_t;
using testing::ElementsAre;

template <class IsWrong>
std::string place_where(const Shape& shape, IsWrong is_wrong) {
  WrongMask mask(element_count(shape));
  for (Index i = 0; i < std::ssize(mask); ++i) {
    mask[i] = is_wrong(i / shape.back(), i % shape.back()) ? 1 : 0;
  }
  return place_pattern(mask, shape).text;
}

Tensor wavy(const Shape& shape, DType dtype = DType::float32) {
  Tensor tensor(dtype, shape);
  for (Index i = 0; i < tensor.size(); ++i) tensor.set(i, std::sin(static_cast<double>(i * i + 1)));
  return tensor;
}

template <class Change>
WrongOutput changed(const Tensor& want, Change change) {
  Tensor got = want.clone();
  for (Index i = 0; i < got.size(); ++i) got.set(i, change(want.get(i), i));
  return {got, want, {.tolerance = Tolerance{1e-6}}};
}

TEST(Patterns, NameTheRegionOfTheWrongElements) {
  EXPECT_EQ(place_where({96, 128}, [](Index r, Index c) { return r % 6 == 5 && c % 64 >= 48; }),
            "wrong where row % 6 == 5 and column % 64 is 48 to 63");
  EXPECT_EQ(place_where({9, 35}, [](Index, Index c) { return c >= 32; }),
            "only the last 3 columns");
  EXPECT_EQ(place_where({19}, [](Index, Index c) { return c >= 16; }), "only the last 3 elements");
  EXPECT_EQ(place_where({40, 9}, [](Index r, Index) { return r == 0; }), "only the first row");
  EXPECT_EQ(place_where({90, 9}, [](Index r, Index) { return r == 7 || r == 30; }),
            "wrong where row is 7 or 30");
  EXPECT_EQ(place_where({4, 5, 6}, [](Index r, Index) { return r >= 15; }),
            "wrong where index[0] == 3");
  EXPECT_EQ(place_where({31, 33}, [](Index r, Index c) { return (33 * r + c) % 8 == 7; }),
            "wrong where flat index % 8 == 7");
  EXPECT_EQ(place_where({20, 20}, [](Index r, Index c) { return c > r; }),
            "only above the diagonal");
  EXPECT_EQ(place_where({9, 9}, [](Index r, Index c) { return r % 8 == 0 || c % 8 == 0; }),
            "only the border, 1 wide");
  EXPECT_EQ(place_where({35, 50}, [](Index r, Index c) { return r >= 32 || c >= 48; }),
            "wrong where row >= 32 or column >= 48");
}

TEST(Patterns, SurviveElementsThatAreRightByLuck) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  EXPECT_EQ(place_where({4096}, [&](Index, Index c) { return c % 16 == 3 && random() % 10 > 0; }),
            "wrong where index % 16 == 3");
  EXPECT_EQ(place_where({99, 67}, [&](Index, Index c) { return c >= 64 && random() % 3 == 0; }),
            "only the last 3 columns");
}

TEST(Patterns, OnlyASparsePeriodicOneMayBeRounding) {
  const auto corners = [](unsigned percent) {
    std::mt19937 random(3);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
    WrongMask mask(4096);
    for (Index i = 0; i < 4096; ++i) {
      mask[i] = i / 64 % 4 == 3 && i % 4 == 3 && random() % 100 < percent ? 1 : 0;
    }
    return place_pattern(mask, {64, 64});
  };
  EXPECT_EQ(corners(25).text, "wrong where row % 4 == 3 and column % 4 == 3");
  EXPECT_TRUE(corners(25).may_be_rounding);
  EXPECT_FALSE(corners(100).may_be_rounding);
}

TEST(Patterns, ScatteredErrorsHardlyEverHaveOne) {
  std::mt19937 random(2);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  int named = 0;
  for (const Shape& shape : {Shape{50}, Shape{1000}, Shape{24, 32}, Shape{2, 3, 9, 11}}) {
    for (const unsigned percent : {1, 5, 30, 80, 99}) {
      for (int trial = 0; trial < 20; ++trial) {
        if (!place_where(shape, [&](Index, Index) { return random() % 100 < percent; }).empty())
          ++named;
      }
    }
  }
  EXPECT_LE(named, 2) << "of 400";
}

TEST(Patterns, NameTheRuleOfTheWrongValues) {
  const Tensor want = wavy({16, 16});
  const auto rule = [&](auto change) { return value_pattern(changed(want, change)).text; };
  EXPECT_EQ(rule([](double y, Index) { return y * 65 / 64; }), "always 1.0156 times the answer");
  EXPECT_EQ(rule([](double y, Index) { return y - 0.5; }), "always the answer minus 0.5");
  EXPECT_EQ(rule([](double, Index) { return NAN; }), "all NaN");
  EXPECT_EQ(rule([](double y, Index) { return y > 0 ? INFINITY : y; }),
            "each wrong element is inf");
  EXPECT_EQ(rule([](double y, Index) { return std::abs(y); }),
            "each wrong element is -1 times the answer");
  EXPECT_EQ(rule([&](double, Index i) { return want.get(i % 16 * 16 + i / 16); }),
            "the answer with rows and columns swapped");
  EXPECT_EQ(rule([&](double, Index i) { return want.get((i + 1) % 256); }),
            "each element holds the answer of the next one");
  EXPECT_EQ(rule([](double y, Index i) { return y + std::cos(i * i) / 100; }), "");
  EXPECT_EQ(rule([](double y, Index i) { return y * (2 + std::cos(i * i) / 4); }), "");
}

TEST(Patterns, AFactorShowsThroughRoundingTo16Bits) {
  const WrongOutput output =
      changed(wavy({4096}, DType::bfloat16), [](double y, Index) { return 1.02 * y; });
  EXPECT_THAT(value_pattern(output).text, testing::MatchesRegex("always 1.0(19|2).* the answer"));
}

TEST(Patterns, NameAnInputThatTellsWrongFromRight) {
  Tensor x(DType::float32, {64});
  for (Index i = 0; i < 64; ++i) x.set(i, static_cast<double>(i * 27 % 64 - 32));
  const auto clamped = [](double y, Index) { return std::clamp(y, -20.0, 20.0); };
  EXPECT_EQ(input_pattern(changed(x, clamped), "x", x).text, "wrong exactly where |x| >= 21");
  EXPECT_EQ(input_pattern(changed(x, clamped), "z", wavy({64})).text, "");
}

TEST(WrongOutput, HasTheLargestErrorsAndAMap) {
  const Tensor want = Tensor::from_doubles(DType::float32, {2, 3}, {{1, 1, 8, 1, 0.5, 1}});
  const Tensor got = Tensor::from_doubles(DType::float32, {2, 3}, {{1, NAN, 10, 1, 1.5, 1}});
  const FailureRecord record = record_of({got, want, {}}, {{4}});
  EXPECT_EQ(record.count, 3);
  EXPECT_EQ(record.max_absolute_error, 2);
  EXPECT_EQ(record.max_relative_error, 2);
  EXPECT_EQ(record.max_ulp_error, 0x1p24);
  EXPECT_THAT(record.worst.at(0).index, ElementsAre(1, 1));
  EXPECT_THAT(record.map.value().cells, ElementsAre("099", "090"));
}

TEST(WrongOutput, OneElementShowsInTheMapOfALongVector) {
  const auto spoil = [](double y, Index i) { return i == 99'999 ? 7 : y; };
  const ErrorMap map = record_of(changed(wavy({100'000}), spoil), {}).map.value();
  EXPECT_LE(map.cells.size() * map.cells[0].size(), 16384);
  EXPECT_EQ(map.cells.back().find_first_not_of('0'), map.cells.back().size() - 1);
}

TEST(Symptoms, LowerPrecisionNeedsValuesNearTheAnswer) {
  const Tensor want = wavy({256});
  const Tensor narrow = want.converted(DType::bfloat16).converted(DType::float32);
  EXPECT_THAT(symptom_of(narrow, want), testing::HasSubstr("fit bfloat16"));
  EXPECT_EQ(symptom_of(changed(want, [](double, Index) { return NAN; }).got, want), "");
  EXPECT_EQ(symptom_of(changed(want, [](double, Index) { return 1; }).got, want), "");
  EXPECT_EQ(symptom_of(changed(want, [](double, Index i) { return i % 99; }).got, want), "");
}

}  // namespace
}  // namespace opgauge
