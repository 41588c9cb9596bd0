#include <cmath>
#include <map>
#include <numbers>
#include <set>

#include "cases/fill/portable_math.hpp"
#include "cases/loading.hpp"
#include "core/random.hpp"
#include "ops/graph.hpp"

namespace opgauge {
namespace {

Tensor generated(const std::string& keys) {
  return first_input(case_with_input(keys));
}

TEST(Fill, ExactGeneratorsFollowTheirFormulas) {
  const auto integers = [](const std::string& keys) {
    return generated(R"("dtype": "int64", "shape": [5], )" + keys).to_integers();
  };
  EXPECT_THAT(integers(R"("dist": "constant", "value": -7)"), ElementsAre(-7, -7, -7, -7, -7));
  EXPECT_THAT(integers(R"("data": {"kind": "cycle", "values": [4, 9]})"),
              ElementsAre(4, 9, 4, 9, 4));
  EXPECT_THAT(integers(R"("dist": "linspace", "start": -3, "end": 3)"),
              ElementsAre(-3, -1, 0, 1, 3));
  EXPECT_THAT(integers(R"("dist": "linearMod", "mod": 3)"), ElementsAre(0, 1, 2, 0, 1));
  EXPECT_THAT(integers(R"("dist": "linearMod", "mod": 7, "step": -2)"), ElementsAre(0, 5, 3, 1, 6));
  EXPECT_EQ(
      generated(R"("dtype": "f32", "shape": [1], "dist": "linspace", "start": 2, "end": 9)").get(0),
      2);

  const Tensor wave = generated(R"("dtype": "f64", "shape": [900], "data": {"kind": "fillFloat32",
                                   "sinStep": 0.3, "cosStep": 0.07, "scale": 4, "offset": 1})");
  for (int i = 0; i < 900; ++i) {
    ASSERT_NEAR(wave.get(i), 1 + 2 * (std::sin(i * 0.3) + std::cos(i * 0.07)), 1e-12);
  }
}

TEST(Fill, LinearModDoesNotOverflow) {
  const Tensor x = generated(R"("dtype": "uint64", "shape": [300000], "dist": "linearMod",
                                "step": "18446744073709551000", "mod": "18446744073709551557")");
  for (std::uint64_t i = 1; i < 300000; i += 997) {
    ASSERT_EQ(x.data<std::uint64_t>()[i], 18446744073709551557ULL - i * 557);
  }
}

TEST(Fill, ListedValuesKeepEveryBit) {
  const Tensor x = generated(R"("dtype": "float32", "dist": "values",
                                "values": [-0, 1e-40, "NaN", "-Infinity", Infinity])");
  EXPECT_EQ(x.data<std::uint32_t>()[0], 0x80000000U);
  EXPECT_EQ(x.data<float>()[1], 1e-40F);
  EXPECT_TRUE(std::isnan(x.get(2)));
  EXPECT_EQ(x.get(3), -INFINITY);
  EXPECT_EQ(x.get(4), INFINITY);
  EXPECT_THAT(generated(R"("dtype": "int64", "dist": "values", "values":
                  ["9007199254740993", -9007199254740993, 9223372036854776000])")
                  .to_integers(),
              ElementsAre(9007199254740993, -9007199254740993, INT64_MAX));
}

TEST(Fill, UniformCoversItsRange) {
  const auto distinct = [](const std::string& keys) {
    const auto values = generated(R"("shape": [2000], )" + keys).to_doubles();
    return std::set<double>(values.begin(), values.end());
  };
  EXPECT_THAT(distinct(R"("dtype": "int8", "min": -2, "max": 1)"), ElementsAre(-2, -1, 0, 1));
  EXPECT_THAT(distinct(R"("dtype": "int8", "dist": "uniform", "offset": -2, "scale": 3)"),
              ElementsAre(-2, -1, 0));
  const auto reals = distinct(R"("dtype": "float64", "min": 0.5, "max": 2)");
  EXPECT_NEAR(*reals.begin(), 0.505, 0.005);
  EXPECT_NEAR(*reals.rbegin(), 1.995, 0.005);
}

std::set<double> values_among_2000(const std::string& keys) {
  const auto values = generated(R"("shape": [2000], )" + keys).to_doubles();
  return {values.begin(), values.end()};
}

TEST(Fill, WebgpuKernelsGeneratorsCoverTheirRanges) {
  for (const std::string dtype : {"int8", "float32"}) {
    EXPECT_THAT(
        values_among_2000(R"("dist": "randint", "min": -2, "max": 1, "dtype": ")" + dtype + '"'),
        ElementsAre(-2, -1, 0));
  }
  EXPECT_THAT(values_among_2000(R"("dtype": "bool", "dist": "randint", "max": 1)"),
              ElementsAre(0, 1));
  EXPECT_THAT(values_among_2000(R"("dtype": "int8", "min": 126, "max": 128)"),
              ElementsAre(126, 127));
  EXPECT_THAT(
      values_among_2000(R"("dtype": "int8", "dist": "uniform", "scale": 2, "signed": true)"),
      ElementsAre(-2, -1, 0, 1));
  EXPECT_THAT(values_among_2000(R"("dtype": "int8", "scale": 1, "offset": 5)"), ElementsAre(4, 5));
  EXPECT_THAT(values_among_2000(R"("dtype": "float16", "dist": "negativeInfinity")"),
              ElementsAre(-INFINITY));
  const auto bytes = values_among_2000(R"("dtype": "uint32", "dist": "q4pair")");
  EXPECT_GT(bytes.size(), 250);
  EXPECT_LE(*bytes.rbegin(), 255);
  EXPECT_THAT(
      generated(R"("dtype": "int8", "shape": [4], "dist": "linearMod", "mod": 3, "offset": -1)")
          .to_integers(),
      ElementsAre(2, 0, 1, 2));
}

TEST(Fill, ARunOfNanEndsWithTheTensor) {
  const std::string ones = R"("dtype": "float32", "shape": [4], "dist": "constant", "value": 1, )";
  const auto nan = testing::IsNan();
  EXPECT_THAT(generated(ones + R"("nanStart": 1, "nanCount": 2)").to_doubles(),
              ElementsAre(1, nan, nan, 1));
  EXPECT_THAT(generated(ones + R"("nanStart": 3, "nanCount": 9)").to_doubles(),
              ElementsAre(1, 1, 1, nan));
}

TEST(Fill, AKeyThatMayChangeTheValuesIsNeverIgnored) {
  for (const auto& [keys, message] : std::vector<std::pair<std::string, std::string>>{
           {R"("dtype": "float32", "dist": "normal", "infStart": 1)", "x.infStart: the key"},
           {R"("dtype": "float32", "data": {"kind": "normal", "fill": "NaN"})",
            "x.data.fill: the key"},
           {R"("dtype": "float32", "data": {"kind": "normal"}, "scale": 2)", "x.scale: the key"},
           {R"("dtype": "float32", "nanStart": 1)", "x.nanStart: the key"},
           {R"("dtype": "float32", "dist": "normal", "nanStart": 4)", "has no element 4"},
           {R"("dtype": "int32", "dist": "normal", "nanCount": 1)", "int32 has no NaN"},
           {R"("dtype": "int32", "dist": "negativeInfinity")", "int32 has no infinity"},
           {R"("dtype": "uint8", "dist": "randint", "max": 257)", "0 to 256 does not fit uint8"},
           {R"("dtype": "uint8", "dist": "randint", "min": 3, "max": 3)", "must lie above"},
           {R"("dtype": "float32", "dist": "q4pair")", "makes bytes"}}) {
    EXPECT_THAT(case_with_input(R"("shape": [4], )" + keys).invalid_reason, HasSubstr(message));
  }
  EXPECT_EQ(case_with_input(R"("dtype": "float32", "shape": [4], "dist": "normal", "note": "wide")")
                .invalid_reason,
            "");
}

TEST(Fill, ASeedOfItsOwnBeatsTheRuns) {
  const Case free = case_with_input(R"("dtype": "float32", "shape": [9])");
  const Case seeded = case_with_input(R"("dtype": "float32", "shape": [9], "seed": 5)");
  EXPECT_NE(first_input(free, 1).to_doubles(), first_input(free, 2).to_doubles());
  EXPECT_EQ(first_input(seeded, 1).to_doubles(), first_input(seeded, 2).to_doubles());
}

TEST(Fill, PortableFunctionsAgreeWithTheLibrary) {
  for (int i = 0; i < 5000; ++i) {
    const double u = random_unit(3, i);
    const double x = 60 * u - 30;
    ASSERT_NEAR(portable::sin(x), std::sin(x), 1e-13);
    ASSERT_NEAR(portable::cos(x), std::cos(x), 1e-13);
    ASSERT_NEAR(portable::exp(x) / std::exp(x), 1, 1e-13);
    ASSERT_NEAR(portable::log(std::exp(x)), x, 1e-13);
    const double z = 10 * u - 5;
    ASSERT_NEAR(portable::normal_quantile(std::erfc(-z / std::numbers::sqrt2) / 2), z, 1e-8);
  }
}

// These digests change only if a stream does, which would change users' cases under them.
TEST(Fill, RandomStreamsAreFrozen) {
  const auto digest = [](const std::string& keys) {
    const Tensor x = generated(R"("dtype": "float64", "shape": [150000], "seed": 1, )" + keys);
    std::uint64_t sum = 0;
    for (std::int64_t i = 0; i < x.size(); ++i) sum = mix_bits(sum ^ x.data<std::uint64_t>()[i]);
    return sum % 1'000'000'000;
  };
  EXPECT_EQ(digest(R"("dist": "uniform")"), 347763521);
  EXPECT_EQ(digest(R"("dist": "normal")"), 396286611);
  EXPECT_EQ(digest(R"("dist": "uniformBits")"), 5574630);
  EXPECT_EQ(digest(R"("dist": "fillFloat32", "sinStep": 0.1, "cosStep": 0.2)"), 972978189);
  EXPECT_EQ(digest(R"("dist": "distinct", "count": 999)"), 129268564);
  EXPECT_EQ(digest(R"("dist": "zipf")"), 750763310);
}

TEST(Fill, DistinctGivesExactlyThatMany) {
  for (const DType dtype : basic_dtypes) {
    for (const std::string order : {"random", "sorted", "runs"}) {
      for (const std::string axis : {"null", "0", "1", "-1"}) {
        const int count = axis == "null" && dtype == DType::boolean ? 2 : 7;
        const Suite suite = load_cases(fmt::format(
            R"({{"attrs": {{"axis": {}, "sorted": 0}}, "inputs": {{"x": {{"dtype": "{}",
                "shape": [9, 7, 8], "dist": "distinct", "count": {}, "order": "{}"}}}},
                "outputs": {{"y": {{}}, "inverse_indices": {{}}, "counts": {{}}}}}})",
            axis, name_of(dtype), count, order));
        SCOPED_TRACE(fmt::format("{} {} {}", name_of(dtype), order, axis));
        Problem problem = suite.cases.at(0).problem;
        if (order == "sorted") problem.nodes[0].attributes.erase("sorted");
        const Tensors outputs = evaluate_reference(problem, {first_input(suite.cases[0])});
        EXPECT_EQ(outputs[3].value().size(), count);
        const auto inverse = outputs[2].value().to_integers();
        EXPECT_TRUE(order == "random" || std::is_sorted(inverse.begin(), inverse.end()));
      }
    }
  }
}

TEST(Fill, DistinctCanUseUpItsRange) {
  const auto halves =
      generated(R"("dtype": "float16", "shape": [63487], "dist": "distinct")").to_doubles();
  const std::set<double> all(halves.begin(), halves.end());
  EXPECT_EQ(all.size(), 63487);
  EXPECT_EQ(*all.begin(), -65504);
  EXPECT_EQ(*all.rbegin(), 65504);
  EXPECT_THAT(generated(R"("dtype": "bfloat16", "shape": [3], "dist": "distinct", "order": "sorted",
                           "min": 255.5, "max": 261)")
                  .to_doubles(),
              ElementsAre(256, 258, 260));
  EXPECT_THAT(
      case_with_input(R"("dtype": "int8", "shape": [257], "dist": "distinct")").invalid_reason,
      HasSubstr("the dtype and range allow 256"));
}

TEST(Fill, SlicesCanShareAPrefix) {
  const auto x = generated(R"("dtype": "int32", "shape": [2, 4], "dist": "distinct", "axis": 0,
                              "sharedPrefix": 3)")
                     .to_integers();
  EXPECT_THAT(std::vector(x.begin() + 4, x.end()),
              ElementsAre(x[0], x[1], x[2], testing::Ne(x[3])));
}

TEST(Fill, ZipfFollowsItsLaw) {
  for (const double exponent : {0.0, 0.7, 1.0, 2.0}) {
    const Tensor x = generated(fmt::format(
        R"("dtype": "int64", "shape": [40000], "dist": "zipf", "count": 6, "exponent": {})",
        exponent));
    std::map<std::int64_t, double> shares;
    for (const std::int64_t key : x.to_integers()) shares[key] += 1.0 / 40000;
    std::multiset<double, std::greater<>> ranked;
    for (const auto& entry : shares) ranked.insert(entry.second);
    ASSERT_EQ(ranked.size(), 6);
    double total = 0;
    for (int rank = 1; rank <= 6; ++rank) total += std::pow(rank, -exponent);
    int rank = 0;
    for (const double share : ranked) EXPECT_NEAR(share, std::pow(++rank, -exponent) / total, 0.01);
  }
}

TEST(Fill, ElementsThatShareAnAddressAgree) {
  const auto x =
      generated(R"("dtype": "float32", "shape": [2, 2], "strides": [0, -1])").to_doubles();
  EXPECT_THAT(x, ElementsAre(x[2], x[3], testing::Ne(x[3]), testing::_));
}

}  // namespace
}  // namespace opgauge
