#include "opgauge/buffer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace opgauge {
namespace {

TEST(Buffer, LiveBuffersAreAlignedAndApart) {
  // More of them than are kept for reuse, and twice, so that the second round gets reused ones.
  for (int round = 0; round < 2; ++round) {
    std::vector<Buffer> buffers;
    for (int i = 0; i < 50; ++i) {
      const Buffer& buffer = buffers.emplace_back(i * i * 1000 + round * i);
      ASSERT_NE(buffer.data(), nullptr);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % 64, 0);
      std::ranges::fill(buffer.as<char>(), i);
    }
    for (int i = 0; i < 50; ++i)
      EXPECT_EQ(std::ranges::count(buffers[i].as<char>(), i), buffers[i].bytes());
  }
}

TEST(Buffer, ShrinkingKeepsTheStart) {
  Buffer buffer(100000);
  std::ranges::fill(buffer.as<char>(), 7);
  buffer.shrink(10);
  EXPECT_EQ(buffer.bytes(), 10);
  EXPECT_EQ(std::ranges::count(buffer.as<char>(), 7), 10);
}

}  // namespace
}  // namespace opgauge
