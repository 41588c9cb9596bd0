#include <gtest/gtest.h>

#include "core/files.hpp"
#include "fuzz/damage.hpp"
#include "fuzz/measurements.hpp"

namespace opgauge {
namespace {

TEST(DamagedResults, AreRefusedOrShown) {
  const std::string sound = read_file(OPGAUGE_SOURCE_DIR "/tests/report/results.json", 1 << 20);
  ASSERT_TRUE(properties::result_file(sound));
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    EXPECT_NO_THROW(properties::result_file(damaged(sound, seed))) << damaged(sound, seed);
  }
}

}  // namespace
}  // namespace opgauge
