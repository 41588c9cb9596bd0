#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <future>

#include "core/random.hpp"
#include "kernels/unique_oracle.hpp"

namespace opgauge::unique_oracle {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsNan;
using testing::ThrowsMessage;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Outputs {
  Integers shape;
  std::vector<double> values;
  Integers index, inverse, counts;
};

Integers integers_in(const Buffer& buffer) {
  const auto span = buffer.as<std::int64_t>();
  return {span.begin(), span.end()};
}

UniqueOptions with_all_outputs(UniqueOptions options) {
  options.return_index = options.return_inverse = options.return_counts = true;
  return options;
}

Outputs run(DType dtype, Integers shape, std::vector<double> values,
            const UniqueOptions& options = {}) {
  Sample sample(dtype, std::move(shape));
  for (std::size_t i = 0; i < values.size(); ++i)
    store_double(dtype, sample.bytes.data(), i, values[i]);
  const UniqueResult result = unique(sample.view(), with_all_outputs(options));
  values.resize(result.values.bytes() / size_of(dtype));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = load_double(dtype, result.values.data(), i);
  return {result.shape, values, integers_in(result.index), integers_in(result.inverse),
          integers_in(result.counts)};
}

TEST(Unique, ANanRowHidesNoDuplicate) {
  const Outputs out = run(DType::float32, {4, 2}, {5, 0, not_a_number, 0, 3, 0, 5, 0}, {.axis = 0});
  EXPECT_THAT(out.values, ElementsAre(3, 0, 5, 0, IsNan(), 0));
  EXPECT_THAT(out.index, ElementsAre(2, 0, 1));
  EXPECT_THAT(out.inverse, ElementsAre(1, 2, 0, 1));
  EXPECT_THAT(out.counts, ElementsAre(1, 2, 1));
}

TEST(Unique, NansAreEqualUnlessToldOtherwise) {
  const std::vector<double> values = {not_a_number, 7, not_a_number, 7, 7};
  const Outputs equal = run(DType::float32, {5}, values);
  EXPECT_THAT(equal.values, ElementsAre(7, IsNan()));
  EXPECT_THAT(equal.counts, ElementsAre(3, 2));
  const Outputs apart = run(DType::float32, {5}, values, {.equal_nan = false});
  EXPECT_THAT(apart.values, ElementsAre(7, IsNan(), IsNan()));
  EXPECT_THAT(apart.counts, ElementsAre(3, 1, 1));
  EXPECT_THAT(run(DType::float32, {2, 2}, {not_a_number, 1, not_a_number, 1}, {.axis = 0}).counts,
              ElementsAre(2));
}

TEST(Unique, TheFirstZeroStandsForBoth) {
  const Outputs out = run(DType::float32, {4}, {-0.0, 1, 0, -0.0});
  ASSERT_THAT(out.values, ElementsAre(0, 1));
  EXPECT_TRUE(std::signbit(out.values[0]));
  EXPECT_THAT(out.inverse, ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(out.counts, ElementsAre(3, 1));
}

TEST(Unique, UnsortedKeepsFirstAppearances) {
  const Outputs out = run(DType::int64, {2, 3}, {9, 4, 9, 1, 2, 1}, {.axis = -1, .sorted = false});
  EXPECT_THAT(out.values, ElementsAre(9, 4, 1, 2));
  EXPECT_THAT(out.inverse, ElementsAre(0, 1, 0));
  EXPECT_THAT(run(DType::int64, {4}, {8, 2, 8, 5}, {.sorted = false}).values, ElementsAre(8, 2, 5));
}

TEST(Unique, EmptyAndScalarInputs) {
  const Outputs none = run(DType::int32, {3, 0, 2}, {}, {.axis = 1});
  EXPECT_THAT(none.shape, ElementsAre(3, 0, 2));
  EXPECT_THAT(none.inverse, IsEmpty());
  const Outputs hollow = run(DType::int32, {3, 0}, {}, {.axis = 0});
  EXPECT_THAT(hollow.shape, ElementsAre(1, 0));
  EXPECT_THAT(hollow.index, ElementsAre(0));
  EXPECT_THAT(hollow.inverse, ElementsAre(0, 0, 0));
  EXPECT_THAT(hollow.counts, ElementsAre(3));
  EXPECT_THAT(run(DType::int32, {3, 0}, {}).shape, ElementsAre(0));
  EXPECT_THAT(run(DType::float16, {}, {2.5}).values, ElementsAre(2.5));
}

TEST(Unique, BadArgumentsNameTheirCause) {
  const Integers shape = {2, 3}, one_stride = {1}, negative = {-1}, vast = {1LL << 40, 1LL << 40};
  const float data[6] = {};
  const auto expect_refusal = [](const TensorView& input, const UniqueOptions& options,
                                 const char* cause) {
    EXPECT_THAT([&] { unique(input, options); },
                ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  };
  expect_refusal({data, DType::float32, shape}, {.axis = 2}, "axis 2 is out of range");
  expect_refusal({data, DType::float32, shape}, {.axis = -3}, "axis -3 is out of range");
  expect_refusal({data, DType::float32}, {.axis = 0}, "rank 0");
  expect_refusal({data, DType::float32, shape}, {.threads = -1}, "threads");
  expect_refusal({data, DType::float32, shape, one_stride}, {}, "1 strides");
  expect_refusal({data, DType::float32, negative}, {}, "extent -1");
  expect_refusal({data, DType::float32, vast}, {}, "overflows");
  expect_refusal({nullptr, DType::float32, shape}, {}, "null");
}

TEST(Unique, FailedAllocationThrows) {
  // Sanitizers abort on a request that is merely too large; this one never reaches malloc.
  const Integers shape = {std::int64_t{1} << 61, 0};
  EXPECT_THROW(unique({nullptr, DType::int8, shape}, {.axis = 0, .return_inverse = true}),
               std::bad_alloc);
}

Sample random_sample(std::uint64_t seed, std::int64_t size, std::uint64_t distinct) {
  Sample sample(DType::int64, {size});
  for (std::int64_t i = 0; i < size; ++i)
    sample.set_bits(i, mix_bits(random_bits(seed, i) % distinct));
  return sample;
}

TEST(Unique, SeveralCallersAtOnce) {
  std::vector<std::future<bool>> callers;
  for (const std::uint64_t distinct : {5, 3000, 20000, 1 << 30}) {
    callers.push_back(std::async(std::launch::async, [distinct] {
      const Sample sample = random_sample(distinct, 70000, distinct);
      const Expected expected = expect_unique(sample, {});
      bool right = true;
      for (int i = 0; i < 20; ++i) right &= matches(sample.view(), with_all_outputs({}), expected);
      return right;
    }));
  }
  for (auto& caller : callers) EXPECT_TRUE(caller.get());
}

TEST(Unique, WorksInAForkedChild) {
  const Sample sample = random_sample(1, 70000, 1 << 30);
  const Expected expected = expect_unique(sample, {});
  ASSERT_TRUE(matches(sample.view(), with_all_outputs({}), expected));
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(60);
    _exit(matches(sample.view(), with_all_outputs({}), expected) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace opgauge::unique_oracle
