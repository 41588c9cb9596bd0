// Unique on a device against the plain oracle, bit for bit, by each method.
#include "gpu_kernels/unique/unique.hpp"

#include "core/tensor.hpp"
#include "gpu_kernels/on_queue.hpp"
#include "kernels/unique_oracle.hpp"

namespace opgauge::gpu_kernels {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Not;
using unique_oracle::Expected;
using unique_oracle::Sample;

constexpr UniqueOptions all_outputs{
    .return_index = true, .return_inverse = true, .return_counts = true};
constexpr UniqueLimits tiny_table{.sure_keys = 16};
constexpr UniqueLimits no_ranking{.ranked_keys = 0};

UniqueOptions along(i64 axis, UniqueOptions options = all_outputs) {
  options.axis = axis;
  return options;
}

class GpuUnique : public OnQueue {
 protected:
  // `stored` with `strides` from `origin` must hold what `sample` holds densely.
  testing::AssertionResult agrees(const Sample& sample, const UniqueOptions& options,
                                  const UniqueLimits& limits, const Bytes& stored,
                                  const Extents& strides, i64 origin) {
    constexpr i64 guard_bytes = 24;
    constexpr unsigned char guard = 0xa5;
    const Expected expected = unique_oracle::expect_unique(sample, options);
    const std::shared_ptr<void> input = upload(stored);
    std::array<std::shared_ptr<void>, 4> outputs;
    std::array<Extents, 4> shapes;
    const auto allocate = [&](UniqueOutput output, std::span<const i64> shape) -> DeviceAddress {
      const auto slot = static_cast<std::size_t>(output);
      shapes.at(slot).assign(shape.begin(), shape.end());
      const i64 bytes = element_count(shape) * (slot == 0 ? size_of(sample.dtype) : sizeof(i64));
      outputs.at(slot) = upload(Bytes(bytes + 2 * guard_bytes, guard));
      return {outputs.at(slot).get(), guard_bytes};
    };
    unique(fresh_queue(), {{input.get(), sample.dtype, sample.shape, strides}, origin}, options,
           allocate, limits);

    const auto holds = [&](std::size_t slot, bool requested, const auto& items) {
      if (!requested) return !outputs.at(slot);
      if (shapes.at(slot) != (slot == 0 ? expected.shape : Extents{std::ssize(items)}))
        return false;
      const auto bytes = std::as_bytes(std::span(items));
      Bytes want(bytes.size() + 2 * guard_bytes, guard);
      if (!bytes.empty()) std::memcpy(&want[guard_bytes], bytes.data(), bytes.size());
      return download(outputs.at(slot).get(), want.size()) == want;
    };
    const std::array right = {holds(0, true, expected.values),
                              holds(1, options.return_index, expected.index),
                              holds(2, options.return_inverse, expected.inverse),
                              holds(3, options.return_counts, expected.counts)};
    if (std::ranges::count(right, false) == 0) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "right outputs " << testing::PrintToString(right) << " for " << name_of(sample.dtype)
           << testing::PrintToString(sample.shape) << ", axis "
           << testing::PrintToString(options.axis) << ", sorted " << options.sorted
           << ", equal_nan " << options.equal_nan << ", by "
           << testing::PrintToString(queue().launched);
  }

  testing::AssertionResult agrees(const Sample& sample, const UniqueOptions& options,
                                  const UniqueLimits& limits = {}) {
    return agrees(sample, options, limits, sample.bytes, {}, 0);
  }

  template <class Bits>
  static Sample sample_of(DType dtype, const Extents& shape, Bits bits_at) {
    Sample sample(dtype, shape);
    for (i64 i = 0; i < static_cast<i64>(sample.size()); ++i) sample.set_bits(i, bits_at(i));
    return sample;
  }

  // Slices along `axis` that repeat, and share prefixes of any length. The extremes are both zeros,
  // NaNs, subnormals and the limits of integers.
  Sample random_sample(DType dtype, const Extents& shape, std::size_t axis) {
    const i64 inner = element_count(std::span(shape).subspan(axis + 1));
    const i64 length = element_count(shape) / shape[axis];
    const u64 seed = draw();
    const u64 kinds = among({1, 3, 100, 1500, 1 << 30});
    const u64 alphabet = among({2, 5, 1 << 30});
    const i64 shared = among<i64>({0, 0, length / 2, length - 1});
    const bool extremes = below(2) == 0;
    return sample_of(dtype, shape, [&](i64 i) {
      const u64 kind = random_bits(seed, i / inner % shape[axis]) % kinds;
      const i64 position = i / inner / shape[axis] * inner + i % inner;
      const u64 letter = random_bits(position < shared ? kind % (1 + seed % 2) : kind, position);
      const u64 bits = random_bits(seed, length == 1 ? kind : letter % alphabet);
      if (!extremes || bits % 4 == 0) return bits;
      return (bits >> 2 & 1) * (u64{1} << (8 * size_of(dtype) - 1)) + (bits >> 3) % 7 - 3;
    });
  }

  UniqueOptions random_options() {
    return {{}, below(3) != 0, below(4) != 0, below(3) == 0, below(3) == 0, below(3) == 0};
  }

  UniqueLimits random_limits() {
    queue().most_groups = among({2, 1000});
    return {among({16, 1 << 19}), among({0, 12288}), among({0, 1 << 29, 1 << 29}), among({0, 64})};
  }
};

TEST_P(GpuUnique, FewKeysTakeFourLaunchesAndOneWait) {
  const Sample sample = sample_of(DType::int32, {40000}, [](i64 i) { return i * 7 % 900 - 50; });
  ASSERT_TRUE(agrees(sample, {}));
  EXPECT_THAT(queue().launched, testing::UnorderedElementsAre("clear_scratch", "build_table",
                                                              "collect_keys", "rank_groups"));
  EXPECT_EQ(queue().waits, 1);
}

TEST_P(GpuUnique, SortsOnlyTheDistinctKeysIfTheyOverflowTheFilter) {
  const Sample sample =
      sample_of(DType::int64, {60000}, [&](i64) { return mix_bits(below(5000)); });
  ASSERT_TRUE(agrees(sample, all_outputs, no_ranking));
  EXPECT_THAT(queue().launched, AllOf(Contains("write_groups"), Not(Contains("encode_keys"))));
  EXPECT_EQ(queue().waits, 1);
}

TEST_P(GpuUnique, SortsAllIfTheTableOverflows) {
  const Sample sample =
      sample_of(DType::float32, {7000}, [&](i64) { return mix_bits(below(5000)); });
  for (int outputs = 0; outputs < 16; ++outputs) {
    const auto bit = [outputs](int place) { return (outputs >> place & 1) != 0; };
    ASSERT_TRUE(agrees(sample, {{}, bit(0), true, bit(1), bit(2), bit(3)}, tiny_table));
    EXPECT_THAT(queue().launched, Contains("write_runs"));
    EXPECT_EQ(queue().waits, 2);
  }
}

TEST_P(GpuUnique, KeepsNansApartBySorting) {
  Sample sample = sample_of(DType::float16, {3000}, [](i64 i) { return i % 5; });
  UniqueOptions options = all_outputs;
  options.equal_nan = false;
  ASSERT_TRUE(agrees(sample, options, tiny_table));
  EXPECT_THAT(queue().launched, Not(Contains("write_runs")));

  for (const i64 i : {7, 2047, 2048}) sample.set_bits(i, 0xffff - i % 3);
  ASSERT_TRUE(agrees(sample, options, tiny_table));
  EXPECT_THAT(queue().launched, Contains("write_runs"));
  ASSERT_TRUE(agrees(sample, options));
  EXPECT_EQ(queue().waits, 1);
}

TEST_P(GpuUnique, KeepsTheKeyThatMarksAFreeSlot) {
  for (const DType dtype : {DType::uint32, DType::uint64}) {
    EXPECT_TRUE(agrees(sample_of(dtype, {5000}, [](i64 i) { return i % 3 - 1; }), all_outputs));
  }
}

TEST_P(GpuUnique, OrdersSlicesByLeadsAfterTheirCommonPrefix) {
  const Sample sample = sample_of(DType::int64, {8, 5000},
                                  [](i64 i) { return i % 5000 == 4999 ? i * 3 % 7 : i % 5000; });
  ASSERT_TRUE(agrees(sample, along(0)));
  EXPECT_THAT(queue().launched, AllOf(Contains("rank_groups"), Not(Contains("compare_pairs"))));
  EXPECT_EQ(queue().waits, 1);
}

TEST_P(GpuUnique, ComparesLongSlicesWhoseLeadsTie) {
  constexpr i64 length = 17000;
  const Sample one_hot = sample_of(DType::float32, {7, length}, [](i64 i) {
    const bool is_hot =
        i % length == (i / length % 6 < 4 ? i / length % 6 * 5003 : length - i / length);
    return is_hot ? 0x3f800000 : i % 7 / 6 << 31;
  });
  ASSERT_TRUE(agrees(one_hot, along(0)));
  EXPECT_THAT(queue().launched, Contains("compare_pairs"));
  ASSERT_TRUE(agrees(one_hot, along(0), {.paired_slices = 0}));
  EXPECT_THAT(queue().launched, Contains("merge_slices"));
  EXPECT_EQ(queue().waits, 1);
}

TEST_P(GpuUnique, SortsManyShortSlicesByDigits) {
  const Sample voxels = sample_of(DType::int32, {3000, 3}, [&](i64) { return below(12) - 5; });
  ASSERT_TRUE(agrees(voxels, along(0), no_ranking));
  EXPECT_THAT(queue().launched, Contains("key_slices"));
  EXPECT_EQ(queue().waits, 1);
}

// A seed of 0 makes the hash blind to the order of a slice's elements.
TEST_P(GpuUnique, PartsSlicesWhoseHashesCollide) {
  const Sample rotations = sample_of(DType::int16, {30, 5}, [](i64 i) { return (i + i / 5) % 5; });
  ASSERT_TRUE(agrees(rotations, along(0), {.first_seed = 0}));
  EXPECT_EQ(queue().launched.count("hash_slices"), 2U);
}

TEST_P(GpuUnique, TakesEmptyInputsAndScalars) {
  for (const Extents& shape : {Extents{3, 0, 2}, {3, 0}, {0}, {1, 1}}) {
    EXPECT_TRUE(agrees(Sample(DType::int32, shape), all_outputs));
    for (i64 axis = 0; axis < std::ssize(shape); ++axis) {
      EXPECT_TRUE(agrees(Sample(DType::float32, shape), along(axis)));
    }
  }
  EXPECT_TRUE(agrees(Sample(DType::int8, {}), all_outputs));
  EXPECT_THROW(unique(queue(), {{nullptr, DType::int8, Extents{0}}}, along(1), {}),
               std::invalid_argument);
}

TEST_P(GpuUnique, FollowsStridesOrElseCopies) {
  const Sample stored = random_sample(DType::int32, {60 * 40}, 0);
  for (const Extents& strides : {Extents{-40, -1}, {1, 60}, {1, 0}}) {
    const i64 origin = strides[0] < 0 ? 60 * 40 - 1 : 0;
    const Sample sample = sample_of(DType::int32, {60, 40}, [&](i64 i) {
      const i64 element = origin + i / 40 * strides[0] + i % 40 * strides[1];
      return load_integer(DType::int32, stored.bytes.data(), element);
    });
    for (const UniqueOptions& options : {along(0), along(-1), all_outputs}) {
      EXPECT_TRUE(agrees(sample, options, {}, stored.bytes, strides, 4 * origin));
      const bool copied =
          queue().launched.count("copy_tiles") + queue().launched.count("copy_runs") > 0;
      EXPECT_EQ(copied, !options.axis && strides[0] > 0);
    }
  }
}

TEST_P(GpuUnique, AgreesOnRandomElements) {
  for (int round = 0; round < 104; ++round) {
    const Extents shape = {among({1, 2, 255, 1025, 2048, 2049, 4500})};
    const Sample sample = random_sample(basic_dtypes.at(round % basic_dtypes.size()), shape, 0);
    const UniqueOptions options = random_options();
    ASSERT_TRUE(agrees(sample, options, random_limits())) << "in round " << round;
  }
}

TEST_P(GpuUnique, AgreesOnRandomSlices) {
  for (int round = 0; round < 104; ++round) {
    Extents shape(2 + below(2));
    i64 room = 9000;
    for (i64& extent : shape) {
      extent = std::min<i64>(room, among({1, 2, 3, 5, 9, 33, 70, 300}));
      room /= extent;
    }
    const i64 axis = below(std::ssize(shape));
    const Sample sample = random_sample(basic_dtypes.at(round % basic_dtypes.size()), shape, axis);
    const UniqueOptions options = along(axis, random_options());
    ASSERT_TRUE(agrees(sample, options, random_limits())) << "in round " << round;
  }
}

// With the real limits, and enough work for a real device's groups to meet in the table.
TEST_P(GpuUnique, LargeInputsTakeTheSameWays) {
  constexpr i64 count = 1'300'000;
  for (const i64 distinct : {i64{1000}, count}) {
    const Sample sample =
        sample_of(DType::int32, {count}, [&](i64 i) { return i * 7919 % distinct; });
    const std::shared_ptr<void> input = upload(sample.bytes);
    std::array<std::shared_ptr<void>, 4> outputs;
    unique(fresh_queue(), {{input.get(), sample.dtype, sample.shape}}, all_outputs,
           [&](UniqueOutput output, std::span<const i64> shape) -> DeviceAddress {
             const auto slot = static_cast<std::size_t>(output);
             return {(outputs.at(slot) = device().allocate(sizeof(i64) * shape[0])).get()};
           });
    EXPECT_EQ(queue().launched.count("write_runs"), distinct == count ? 1U : 0U);
    const UniqueResult want = opgauge::unique(sample.view(), all_outputs);
    std::size_t slot = 0;
    for (const Buffer* list : {&want.values, &want.index, &want.inverse, &want.counts}) {
      const Bytes got = download(outputs.at(slot++).get(), list->bytes());
      EXPECT_EQ(std::memcmp(got.data(), list->data(), got.size()), 0) << "output " << slot - 1;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, GpuUnique, testing::Values("opencl", "cuda"), kind_as_name);

}  // namespace
}  // namespace opgauge::gpu_kernels
