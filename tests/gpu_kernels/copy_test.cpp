// The GPU's copy against the CPU's, on every byte of the destination's buffer.
#include "gpu_kernels/copy/copy.hpp"

#include <cstring>
#include <numeric>

#include "core/layout.hpp"
#include "gpu_kernels/on_queue.hpp"
#include "opgauge/copy.hpp"

namespace opgauge::gpu_kernels {
namespace {

using testing::ElementsAre;

struct Move {
  DType dtype;
  Extents shape, from, to;  // empty strides are dense
  i64 from_gap = 0;         // bytes before the lowest element
  i64 to_gap = 0;
  bool in_one_buffer = false;
  i64 per_launch = most_per_launch;
};

Move transpose(DType dtype, const Extents& shape, const Extents& order) {
  Move move{dtype};
  for (const i64 axis : order) {
    move.shape.push_back(shape[axis]);
    move.from.push_back(dense_strides(shape)[axis]);
  }
  return move;
}

class GpuCopy : public OnQueue {
 protected:
  testing::AssertionResult agrees(const Move& move) {
    const auto width = static_cast<i64>(size_of(move.dtype));
    const Footprint read = footprint_of({move.dtype, move.shape, move.from});
    const Footprint written = footprint_of({move.dtype, move.shape, move.to});
    const i64 from = move.from_gap + read.origin * width;
    const i64 to = move.to_gap + written.origin * width;
    const i64 read_end = move.from_gap + read.elements * width;
    Bytes source = noise(read_end + 1);
    Bytes want = noise(std::max(move.to_gap + written.elements * width, read_end) + 40);
    const std::shared_ptr<void> destination = upload(want);
    const std::shared_ptr<void> origin = move.in_one_buffer ? destination : upload(source);

    opgauge::copy(
        {(move.in_one_buffer ? want : source).data() + from, move.dtype, move.shape, move.from},
        {want.data() + to, move.dtype, move.shape, move.to});
    copy(fresh_queue(), {{origin.get(), move.dtype, move.shape, move.from}, from},
         {{destination.get(), move.dtype, move.shape, move.to}, to}, move.per_launch);
    if (download(destination.get(), want.size()) == want && queue().waits == 0) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << name_of(move.dtype)
           << testing::PrintToString(std::tuple(move.shape, move.from, move.to)) << " at " << from
           << " and " << to;
  }

  // Axes in any order, with gaps and reversals; a source's may also stand still.
  Extents random_strides(const Extents& shape, bool may_repeat) {
    Extents order(shape.size()), strides(shape.size());
    std::iota(order.begin(), order.end(), 0);
    for (i64 i = std::ssize(order); i > 1; --i) std::swap(order[i - 1], order[below(i)]);
    i64 step = among({1, 1, 1, 1, 2});
    for (const i64 axis : order) {
      strides[axis] = step * among<i64>({1, 1, 1, 1, 1, -1, may_repeat ? 0 : 1});
      step = step * std::max<i64>(shape[axis], 1) + among({0, 0, 0, 0, 1, 16});
    }
    return strides;
  }

 private:
  Bytes noise(i64 count) {
    Bytes bytes(count + 8);
    for (i64 i = 0; i < count; i += 8) {
      const u64 bits = draw();
      std::memcpy(&bytes[i], &bits, sizeof bits);
    }
    bytes.resize(count);
    return bytes;
  }
};

constexpr std::initializer_list<DType> each_width = {DType::uint8, DType::float16, DType::int32,
                                                     DType::float64};

TEST_P(GpuCopy, TurnsWholeRaggedAndNarrowTiles) {
  for (const DType dtype : each_width) {
    for (const Extents& shape : {Extents{144, 272}, {131, 144}, {144, 67}, {3, 700}, {700, 2}}) {
      ASSERT_TRUE(agrees(transpose(dtype, shape, {1, 0})));
      EXPECT_THAT(queue().launched, ElementsAre("copy_tiles"));
    }
    ASSERT_TRUE(agrees(transpose(dtype, {5, 3, 16, 7, 48}, {4, 1, 3, 0, 2})));
    ASSERT_TRUE(agrees(transpose(dtype, {4, 300, 3}, {0, 2, 1})));
    ASSERT_TRUE(agrees(transpose(dtype, {300, 4, 4}, {0, 2, 1})));
  }
  // Four floats that stay together are one element of 16 bytes.
  ASSERT_TRUE(agrees(transpose(DType::float32, {70, 37, 4}, {1, 0, 2})));
  EXPECT_THAT(queue().launched, ElementsAre("copy_tiles"));
}

TEST_P(GpuCopy, MovesRunsWithoutSharedMemory) {
  for (const Move& move :
       {transpose(DType::float32, {6, 96, 5, 16}, {2, 0, 1, 3}),
        transpose(DType::float32, {97, 11, 3}, {1, 0, 2}),
        transpose(DType::int16, {3, 5, 1024}, {1, 0, 2}), Move{DType::int32, {50, 70}, {1, 0}},
        Move{DType::uint8, {3000}, {-1}}}) {
    ASSERT_TRUE(agrees(move));
    EXPECT_THAT(queue().launched, ElementsAre("copy_runs"));
  }
}

TEST_P(GpuCopy, LeavesADenseCopyToTheDriver) {
  ASSERT_TRUE(agrees({DType::int16, {9, 33}, {}, {}, 2, 6}));
  EXPECT_THAT(queue().launched, ElementsAre("bytes"));
}

TEST_P(GpuCopy, TakesMoreAxesThanAView) {
  Extents order(13);
  std::iota(order.rbegin(), order.rend(), 0);
  EXPECT_TRUE(agrees(transpose(DType::int32, Extents(13, 2), order)));
}

TEST_P(GpuCopy, SplitsWhatOneLaunchCannotNumber) {
  Move move = transpose(DType::int32, {37, 3, 50}, {1, 2, 0});
  move.per_launch = 1000;
  ASSERT_TRUE(agrees(move));
  EXPECT_GE(queue().launched.size(), 6U);
}

TEST_P(GpuCopy, ReadsAllBeforeItWritesWhereTheSidesOverlap) {
  EXPECT_TRUE(agrees({DType::int32, {90, 90}, {1, 90}, {}, 0, 0, true}));
  EXPECT_TRUE(agrees({DType::int32, {5000}, {}, {}, 0, 4, true}));
  EXPECT_TRUE(agrees({DType::int32, {40, 50}, {0, -1}, {}, 8, 0, true}));
  EXPECT_TRUE(agrees({DType::int32, {40, 50}, {}, {}, 8, 8, true}));
  EXPECT_THAT(queue().launched, ElementsAre());
}

TEST_P(GpuCopy, RefusesADestinationThatOverlapsItself) {
  const std::shared_ptr<void> from = device().allocate(64), to = device().allocate(64);
  const Extents shape = {4, 4}, strides = {2, 1};
  EXPECT_THROW(copy(queue(), {{from.get(), DType::int32, shape}},
                    {{to.get(), DType::int32, shape, strides}}),
               std::invalid_argument);
}

TEST_P(GpuCopy, AgreesOnRandomLayoutsAtAnyAlignment) {
  for (int round = 0; round < 300; ++round) {
    Move move{among(each_width), Extents(below(6))};
    i64 room = 12000;
    for (i64& extent : move.shape) {
      extent = std::min<i64>(room, among({1, 2, 3, 4, 5, 8, 16, 17, 48, 65, 128, 300}));
      room /= extent;
    }
    if (round % 50 == 0) move.shape.push_back(0);
    move.from = random_strides(move.shape, true);
    if (below(2) == 0) move.to = random_strides(move.shape, false);
    move.from_gap = among({0, 0, 0, 1, 2, 4, 8});
    move.to_gap = among({0, 0, 0, 1, 2, 4, 8});
    move.in_one_buffer = below(8) == 0;
    queue().most_groups = among({2, 1000});
    ASSERT_TRUE(agrees(move));
  }
}

INSTANTIATE_TEST_SUITE_P(, GpuCopy, testing::Values("opencl", "cuda"), kind_as_name);

}  // namespace
}  // namespace opgauge::gpu_kernels
