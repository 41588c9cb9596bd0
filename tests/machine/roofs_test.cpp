#include "machine/roofs.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <thread>

#include "machine/host.hpp"
#include "machine/product_loops.hpp"
#include "machine/roof_loops.hpp"
#include "machine/team.hpp"

namespace opgauge {
namespace {

TEST(Host, HasPlausibleSizes) {
  EXPECT_GE(host().l1_bytes, 4096U);
  EXPECT_GE(host().l2_bytes, host().l1_bytes);
  EXPECT_GE(host().last_level_bytes, host().l2_bytes);
  EXPECT_GT(available_memory_bytes(), 1U << 20);
  EXPECT_LE(available_memory_bytes() / ::sysconf(_SC_PAGESIZE),
            static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)));
}

TEST(Roofs, TheLoopsWriteEveryByteThatIsCountedAndNoOther) {
  constexpr std::size_t block = traffic_block_bytes;
  alignas(block) static std::array<std::byte, 8 * block> from;
  alignas(block) static std::array<std::byte, 8 * block> to;
  constexpr std::byte untouched{0xaa};
  for (const Stores stores : {Stores::cached, Stores::streaming, Stores::library}) {
    for (std::size_t written = 0; written < 8; ++written) {
      to.fill(untouched);
      move_traffic({from.data(), (8 - written) * block, to.data(), written * block}, stores, 1);
      EXPECT_EQ(std::find(to.begin(), to.end(), untouched), to.begin() + written * block);
      EXPECT_EQ(std::count(to.begin(), to.end(), untouched), (8 - written) * block);
    }
  }
}

TEST(Roofs, AnyRequestGetsAFiniteRate) {
  for (const std::size_t bytes : {0, 1, 100'001, 3'000'000}) {
    for (const double written : {0.0, 0.4, 1.0, std::nan("")}) {
      const double rate = measure_bandwidth_roof(bytes, written, bytes % 2 == 0 ? 1000 : 0).rate;
      EXPECT_TRUE(rate > 0 && std::isfinite(rate)) << bytes << " " << written;
    }
  }
  const double rate = measure_flops_roof(ProductKind::float64, 2).rate;
  EXPECT_TRUE(rate > 0 && std::isfinite(rate));
}

TEST(Roofs, ABandwidthIsNamedByTheLevelThatHoldsTheSet) {
  EXPECT_EQ(measure_bandwidth_roof(host().l1_bytes / 2, 0.5, 1).name, "l1");
  EXPECT_EQ(measure_bandwidth_roof(host().l2_bytes, 0.5, 1).name, "l2");
}

TEST(Roofs, EachOfThisCpusProductLoopsRuns) {
  for (int kind = 0; kind <= static_cast<int>(ProductKind::int8); ++kind) {
    for (const ProductLoop& loop : product_loops_for(static_cast<ProductKind>(kind))) {
      EXPECT_GT(loop.burst(), 0) << loop.feature;
      EXPECT_LE(static_cast<int>(loop.arithmetic), kind) << loop.feature;
    }
  }
}

TEST(Roofs, TheNarrowestInputOrThePrecisionChoosesTheInstructions) {
  const auto kind_of = [](const std::vector<DType>& dtypes,
                          std::optional<Precision> precision = {}) {
    Problem problem{.precision = precision};
    for (const DType dtype : dtypes) problem.inputs.emplace_back(Operand{"x", {dtype, {4}}});
    return name_of(product_kind_of(problem));
  };
  EXPECT_EQ(kind_of({DType::float64, DType::int64, DType::boolean}), "float64");
  EXPECT_EQ(kind_of({DType::float32, DType::bfloat16}), "bfloat16");
  EXPECT_EQ(kind_of({DType::float32, DType::uint8}), "int8");
  EXPECT_EQ(kind_of({DType::float32}, Precision::tf32), "tf32");
}

TEST(Team, AThreadThatStallsDoesNotLowerTheRate) {
  using std::chrono::milliseconds;
  const auto burst = [](int thread, std::size_t number) {
    std::this_thread::sleep_for(milliseconds(thread == 1 && number == 0 ? 200 : 2));
  };
  const TeamRate rate = measure_team({2, 40, 4, burst});
  EXPECT_LE(rate.alone, 500);
  EXPECT_GT(rate.together, 1.5 * rate.alone);
}

}  // namespace
}  // namespace opgauge
