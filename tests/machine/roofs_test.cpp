#include "machine/roofs.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "machine/host.hpp"
#include "machine/roof_loops.hpp"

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
      const double rate = measure_bandwidth_roof(bytes, written, bytes % 2 == 0 ? 1000 : 0);
      EXPECT_TRUE(rate > 0 && std::isfinite(rate)) << bytes << " " << written;
    }
  }
  const double rate = measure_flops_roof(8, 2);
  EXPECT_TRUE(rate > 0 && std::isfinite(rate));
}

}  // namespace
}  // namespace opgauge
