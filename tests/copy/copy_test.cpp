#include "opgauge/copy.hpp"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include <numeric>
#include <thread>

namespace opgauge {
namespace {

using Extents = std::vector<std::int64_t>;
using Cells = std::vector<std::int32_t>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

void copy_cells(const std::int32_t* from, const Extents& from_strides, std::int32_t* to,
                const Extents& to_strides, const Extents& shape) {
  copy({from, DType::int32, shape, from_strides}, {to, DType::int32, shape, to_strides});
}

Cells counting(std::size_t count) {
  Cells cells(count);
  std::iota(cells.begin(), cells.end(), 0);
  return cells;
}

TEST(Copy, TransposesIntoGaps) {
  const Cells source = {1, 2, 3, 4, 5, 6};
  Cells cells(12, -1);
  copy_cells(source.data(), {1, 3}, cells.data(), {4, 1}, {3, 2});
  EXPECT_THAT(cells, ElementsAre(1, 4, -1, -1, 2, 5, -1, -1, 3, 6, -1, -1));
}

TEST(Copy, KeepsEveryBit) {
  Cells source(64 * 64);
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = i / 64 % 2 ? 16777217 : 0x7FA00001;
  const Extents shape = {64, 64};
  const Extents turned = {1, 64};
  for (const DType dtype : {DType::int32, DType::float32}) {
    Cells cells(source.size());
    copy({source.data(), dtype, shape, turned}, {cells.data(), dtype, shape});
    for (std::size_t i = 0; i < cells.size(); ++i)
      ASSERT_EQ(cells[i], i % 2 ? 16777217 : 0x7FA00001);
  }
}

TEST(Copy, TakesScalarsEmptyTensorsAndAnyRank) {
  const Cells source = counting(4);
  Cells cells(4, -1);
  copy_cells(&source[3], {}, cells.data(), {}, {});
  copy_cells(nullptr, {}, nullptr, {0, 0}, {5, 0});
  EXPECT_THAT(cells, ElementsAre(3, -1, -1, -1));
  Extents shape(100, 1);
  Extents strides(100, INT64_MAX);
  shape[10] = shape[90] = strides[90] = 2;
  strides[10] = 1;
  copy_cells(source.data(), strides, cells.data(), {}, shape);
  EXPECT_THAT(cells, ElementsAre(0, 2, 1, 3));
}

TEST(Copy, ReadsAllOfAnOverlappingSourceFirst) {
  Cells cells = counting(6);
  copy_cells(&cells[0], {}, &cells[1], {}, {5});
  EXPECT_THAT(cells, ElementsAre(0, 0, 1, 2, 3, 4));
  copy_cells(&cells[5], {-1}, &cells[0], {}, {6});
  EXPECT_THAT(cells, ElementsAre(4, 3, 2, 1, 0, 0));
  copy_cells(&cells[0], {1, 2}, &cells[0], {}, {2, 2});
  EXPECT_THAT(cells, ElementsAre(4, 2, 3, 1, 0, 0));
  copy_cells(&cells[1], {0, 1}, &cells[0], {}, {3, 2});
  EXPECT_THAT(cells, ElementsAre(2, 3, 2, 3, 2, 3));
  copy_cells(&cells[0], {}, &cells[0], {}, {6});
  EXPECT_THAT(cells, ElementsAre(2, 3, 2, 3, 2, 3));
}

TEST(Copy, RefusesOnlyDestinationsThatTrulyOverlap) {
  const Cells source = counting(12);
  Cells cells(16, -1);
  for (const Extents& strides : {Extents{0, 1}, {1, 1}, {2, 4}, {-2, 2}}) {
    EXPECT_THAT(
        [&] {
          copy_cells(source.data(), {}, &cells[4], strides, {3, 2});
        },
        ThrowsMessage<std::invalid_argument>(HasSubstr("overlaps itself")));
  }
  EXPECT_EQ(cells, Cells(16, -1));
  cells.resize(8);
  copy_cells(source.data(), {}, cells.data(), {2, 3}, {3, 2});
  EXPECT_THAT(cells, ElementsAre(0, -1, 2, 1, 4, 3, -1, 5));
}

TEST(Copy, NamesWhatIsWrongWithItsArguments) {
  Cells cells(8);
  const Extents two = {2};
  const Extents three = {3};
  const auto expect_refusal = [](auto call, const char* cause) {
    EXPECT_THAT(call, ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  };
  expect_refusal(
      [&] {
        copy({&cells[0], DType::int32, two}, {&cells[4], DType::int32, three});
      },
      "the source has shape [2], but the destination [3]");
  expect_refusal(
      [&] {
        copy({&cells[0], DType::int32, two}, {&cells[4], DType::float32, two});
      },
      "the source is int32, but the destination is float32");
  expect_refusal(
      [&] {
        copy_cells(&cells[0], {1, 1}, &cells[4], {}, {2});
      },
      "2 strides for 1 axes");
  expect_refusal([&] { copy_cells(&cells[0], {}, &cells[4], {}, {-2}); }, "negative");
  expect_refusal([&] { copy_cells(&cells[0], {INT64_MIN}, &cells[4], {}, {2}); }, "2^60");
  expect_refusal([&] { copy_cells(nullptr, {}, &cells[4], {}, {2}); }, "the source has no data");
}

TEST(Copy, ReachesOffsetsPast32Bits) {
  constexpr std::int64_t side = 40;
  constexpr std::int64_t pitch = (std::int64_t{1} << 27) + 16;
  constexpr std::size_t bytes = side * pitch * sizeof(std::int32_t);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) GTEST_SKIP() << "20 GiB of address space cannot be reserved";
  auto* sparse = static_cast<std::int32_t*>(memory);
  const Cells source = counting(side * side);
  Cells back(source.size());
  copy_cells(source.data(), {1, side}, sparse, {pitch, 1}, {side, side});
  EXPECT_EQ(sparse[(side - 1) * pitch + 1], 2 * side - 1);
  copy_cells(sparse, {1, pitch}, back.data(), {}, {side, side});
  EXPECT_EQ(back, source);
  munmap(memory, bytes);
}

TEST(Copy, RunsOnSeveralThreadsAtOnce) {
  const Cells source = counting(600 * 500);
  const auto transpose_and_check = [&](std::int64_t rows) {
    const std::int64_t columns = 600 * 500 / rows;
    Cells cells(source.size());
    for (int round = 0; round < 20; ++round) {
      copy_cells(source.data(), {1, rows}, cells.data(), {}, {rows, columns});
    }
    for (std::int64_t i = 0; i < 600 * 500; ++i)
      ASSERT_EQ(cells[i], i / columns + i % columns * rows);
  };
  std::thread other(transpose_and_check, 600);
  transpose_and_check(300);
  other.join();
}

TEST(Copy, EstimatesWithoutData) {
  const auto estimate = [](std::int64_t side) {
    const Extents shape = {side, side};
    const Extents turned = {1, side};
    return estimate_copy({nullptr, DType::float32, shape, turned}, {nullptr, DType::float32, shape},
                         {.threads = 4});
  };
  EXPECT_EQ(estimate(16).threads, 1);
  EXPECT_EQ(estimate(4000).threads, 4);
  EXPECT_GT(estimate(4000).seconds, 1000 * estimate(16).seconds);
  EXPECT_THAT(estimate(4000).method, HasSubstr("transpose"));
}

}  // namespace
}  // namespace opgauge
