#include "opgauge/buffer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <thread>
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

// Each thread keeps small blocks, and gives them up when it ends, before its last destructors run.
TEST(Buffer, OutlivesTheThreadThatMadeIt) {
  std::vector<Buffer> buffers;
  for (int i = 0; i < 40; ++i) {
    std::thread([&] {
      thread_local Buffer freed_last;
      freed_last = Buffer(100 * i);
      if (i % 2 == 1) buffers.pop_back();
      for (int made = 0; made < 5; ++made) {
        const Buffer scratch(100 * i);
        std::ranges::fill(buffers.emplace_back(100 * i).as<char>(), i);
        std::ranges::fill(scratch.as<char>(), -1);
      }
    }).join();
  }
  for (const Buffer& buffer : buffers)
    EXPECT_EQ(std::ranges::count(buffer.as<char>(), buffer.bytes() / 100), buffer.bytes());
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
