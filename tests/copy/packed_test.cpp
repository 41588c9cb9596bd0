#include <gmock/gmock.h>

#include "opgauge/copy.hpp"

namespace opgauge {
namespace {

using PackedBytes = std::vector<std::uint8_t>;
using PackedExtents = std::vector<std::int64_t>;

TEST(PackedCopy, TransposesNibbles) {
  const PackedBytes source = {0x21, 0x43, 0x65};
  const PackedExtents shape = {3, 2};
  const PackedExtents turned = {1, 3};
  PackedBytes bytes(3);
  copy({source.data(), DType::uint4, shape, turned}, {bytes.data(), DType::uint4, shape});
  EXPECT_THAT(bytes, testing::ElementsAre(0x41, 0x52, 0x63));
}

TEST(PackedCopy, KeepsTheBitsOfNoElement) {
  const PackedBytes source = {0x21, 0x43};
  const PackedExtents shape = {3};
  PackedBytes bytes(2, 0xFF);
  copy({source.data(), DType::int4, shape}, {bytes.data(), DType::int4, shape});
  EXPECT_THAT(bytes, testing::ElementsAre(0x21, 0xF3));

  const PackedExtents every_other = {2};
  bytes.assign(2, 0xFF);
  copy({source.data(), DType::uint2, shape}, {bytes.data(), DType::uint2, shape, every_other});
  EXPECT_THAT(bytes, testing::ElementsAre(0b11'00'11'01, 0b11'11'11'10));
}

TEST(PackedCopy, ReversesInPlace) {
  PackedBytes bytes = {0x21, 0x43, 0x65};
  const PackedExtents shape = {5};
  const PackedExtents backward = {-1};
  copy({&bytes[2], DType::uint4, shape, backward}, {bytes.data(), DType::uint4, shape});
  EXPECT_THAT(bytes, testing::ElementsAre(0x45, 0x23, 0x61));
}

}  // namespace
}  // namespace opgauge
