// Conversions on every SIMD target, against the scalar codec that the references use.
#include "kernels/copy/convert.hpp"

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include "core/dtype.hpp"
#include "core/small_float.hpp"
#include "opgauge/copy.hpp"

namespace opgauge {
namespace {

// Every value of the dtype, and each midpoint between two with its nearest neighbours.
std::vector<double> values_around(DType dtype) {
  const DTypeInfo& type = info_of(bit_size_of(dtype) > 16 ? DType::float8_e5m2 : dtype);
  std::vector<double> values = {1e300, -1e300, 1e-300, -1e-300, 0.1, 3.4028235e38, 65520, 1e-45};
  for (std::uint64_t bits = 0; bits >> type.bits == 0;
       bits += type.bits == 16 && bits % 1024 == 2 ? 1019 : 1) {
    const double value = decode_small_float(type, bits);
    const double middle = (value + decode_small_float(type, (bits + 1) % (1 << type.bits))) / 2;
    values.insert(values.end(), {value, middle, middle * (1 + 0x1p-23), middle * (1 - 0x1p-23),
                                 std::nextafter(middle, 0), std::nextafter(middle, 2 * middle)});
  }
  return values;
}

void expect_one_rounding(DType from, DType to) {
  std::vector<double> values = values_around(to);
  for (const double value : values_around(from)) values.push_back(value);
  std::vector<std::byte> source(8 * values.size());
  std::vector<std::byte> expected(source.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    store_double(from, source.data(), i, values[i]);
    store_double(to, expected.data(), i, load_double(from, source.data(), i));
  }
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
    std::vector<std::byte> actual(source.size());
    kernels::convert_floats(from, source.data(), to, actual.data(), std::ssize(values));
    hwy::SetSupportedTargetsForTest(0);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double got = load_double(to, actual.data(), i);
      const double wanted = load_double(to, expected.data(), i);
      if (std::isnan(got) && std::isnan(wanted)) continue;
      ASSERT_TRUE(got == wanted && std::signbit(got) == std::signbit(wanted))
          << name_of(from) << " " << values[i] << " gave " << name_of(to) << " " << got << " on "
          << hwy::TargetName(target);
    }
  }
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

TEST(Convert, RoundsOnceBetweenAnyTwoFloats) {
  for (const DTypeInfo& from : dtype_table) {
    for (const DTypeInfo& to : dtype_table) {
      const bool are_floats = is_floating(from.dtype) && is_floating(to.dtype);
      if (are_floats && from.bits >= 8 && to.bits >= 8 && from.dtype != to.dtype)
        expect_one_rounding(from.dtype, to.dtype);
    }
  }
}

TEST(Convert, TurnsAndSpreadsBlocksAndMayOverlap) {
  constexpr std::int64_t rows = 531;
  constexpr std::int64_t columns = 270;
  std::vector<double> wide(rows * columns);
  for (std::size_t i = 0; i < wide.size(); ++i) wide[i] = static_cast<double>(i);
  const Shape shape{rows, columns};
  std::vector<float> narrow(2 * wide.size(), -1);
  copy({wide.data(), DType::float64, shape, Shape{1, rows}},
       {narrow.data(), DType::float32, shape, Shape{2 * columns, 2}},
       {.threads = 3, .convert = true});
  for (std::int64_t i = 0; i < rows * columns; ++i) {
    const std::int64_t place = i / columns + i % columns * rows;
    ASSERT_EQ(narrow[2 * i], place);
    ASSERT_EQ(narrow[2 * i + 1], -1);
  }
  const std::vector<float> before = narrow;
  copy({narrow.data(), DType::float32, shape}, {narrow.data(), DType::float64, shape},
       {.convert = true});
  for (std::int64_t i = 0; i < rows * columns; ++i)
    ASSERT_EQ(load_double(DType::float64, narrow.data(), i), before[i]);
}

TEST(Convert, TakesFloatsAlone) {
  std::int32_t cell = 0;
  float value = 1;
  EXPECT_THAT(
      [&] {
        copy({&value, DType::float32, {}}, {&cell, DType::int32, {}}, {.convert = true});
      },
      testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr("only floats")));
}

}  // namespace
}  // namespace opgauge
