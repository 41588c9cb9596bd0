#include "core/layout.hpp"

#include <gmock/gmock.h>

#include "core/error.hpp"

namespace opgauge {
namespace {

TEST(Layout, ScattersIntoGapsAndGathersBack) {
  const Layout layout{DType::int32, {2, 3}, {-4, 1}};
  const Footprint footprint = footprint_of(layout);
  EXPECT_EQ(footprint.elements, 7);
  EXPECT_EQ(footprint.origin, 4);
  std::vector<std::int32_t> memory(7, -1);
  const std::vector<std::int64_t> values = {1, 2, 3, 4, 5, 6};
  scatter(Tensor::from_integers(DType::int32, {2, 3}, values), layout, &memory[4]);
  EXPECT_THAT(memory, testing::ElementsAre(4, 5, 6, -1, 1, 2, 3));
  EXPECT_EQ(gather(layout, &memory[4]).to_integers(), values);
}

TEST(Layout, FindsOverlap) {
  EXPECT_TRUE(may_overlap({DType::int8, {2, 3}, {0, 1}}));
  EXPECT_TRUE(may_overlap({DType::int8, {2, 3}, {2, 1}}));
  EXPECT_FALSE(may_overlap({DType::int8, {2, 1, 3}, {1, 0, 2}}));
}

TEST(Layout, RefusesSizesThatOverflow) {
  EXPECT_THROW(footprint_of({DType::int8, {1LL << 40, 1LL << 40}, {}}), Error);
  EXPECT_THROW(footprint_of({DType::int8, {3}, {INT64_MIN}}), Error);
}

}  // namespace
}  // namespace opgauge
