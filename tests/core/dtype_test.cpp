#include "core/dtype.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "core/error.hpp"

namespace opgauge {
namespace {

template <DType Type>
float decoded(std::uint16_t bits) {
  return static_cast<float>(load_double(Type, &bits, 0));
}

template <DType Type>
std::uint16_t encoded(double value) {
  std::uint16_t bits = 0;
  store_double(Type, &bits, 0, value);
  return bits;
}

constexpr auto float16_to_float = decoded<DType::float16>;
constexpr auto bfloat16_to_float = decoded<DType::bfloat16>;
constexpr auto to_float16 = encoded<DType::float16>;
constexpr auto to_bfloat16 = encoded<DType::bfloat16>;

TEST(DType, TakesTheUsualSpellings) {
  EXPECT_EQ(parse_dtype("FP32"), DType::float32);
  EXPECT_EQ(parse_dtype(" half "), DType::float16);
  for (const DTypeInfo& type : dtype_table) {
    const DType dtype = type.dtype;
    EXPECT_EQ(parse_dtype(name_of(dtype)), dtype);
    EXPECT_EQ(from_abi(to_abi(dtype)), dtype);
  }
  EXPECT_THAT([] { parse_dtype("flaot32"); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("did you mean 'float32'")));
  EXPECT_THROW(parse_dtype(""), Error);
}

TEST(DType, EverySixteenBitFloatSurvivesARoundTrip) {
  for (unsigned bits = 0; bits < 0x10000; ++bits) {
    if (const float half = float16_to_float(bits); !std::isnan(half)) {
      ASSERT_EQ(to_float16(half), bits);
    }
    if (const float brain = bfloat16_to_float(bits); !std::isnan(brain)) {
      ASSERT_EQ(to_bfloat16(brain), bits);
    }
  }
}

TEST(DType, RoundsOnceToNearestEven) {
  EXPECT_EQ(to_float16(1 + 0x1p-11), 0x3c00);
  EXPECT_EQ(to_float16(1 + 0x1p-11 + 0x1p-40), 0x3c01);
  EXPECT_EQ(to_float16(1 + 3 * 0x1p-11), 0x3c02);
  EXPECT_EQ(to_float16(0x1p-25), 0);
  EXPECT_EQ(to_float16(0x1.1p-25), 1);
  EXPECT_EQ(to_float16(65519.9), 0x7bff);
  EXPECT_EQ(to_float16(65520), 0x7c00);
  EXPECT_TRUE(std::isnan(bfloat16_to_float(to_bfloat16(NAN))));
}

TEST(DType, IntegersTruncateAndSaturate) {
  std::int64_t cell = 0;
  const auto stored = [&cell](DType dtype, double value) {
    store_double(dtype, &cell, 0, value);
    return load_integer(dtype, &cell, 0);
  };
  EXPECT_EQ(stored(DType::int8, -2.9), -2);
  EXPECT_EQ(stored(DType::int8, 300), 127);
  EXPECT_EQ(stored(DType::uint16, -1), 0);
  EXPECT_EQ(stored(DType::int64, -1e30), INT64_MIN);
  EXPECT_EQ(stored(DType::uint64, 1e30), -1);
}

}  // namespace
}  // namespace opgauge
