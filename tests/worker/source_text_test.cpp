#include <gtest/gtest.h>

#include "core/files.hpp"
#include "fuzz/damage.hpp"
#include "fuzz/sources.hpp"

namespace opgauge {
namespace {

TEST(SourceText, ADamagedCallIsAnErrorAndNeverACrash) {
  const std::string sound =
      read_file(OPGAUGE_SOURCE_DIR "/tests/fuzz/seeds/engine_source/scale.txt", 1 << 20);
  ASSERT_TRUE(properties::engine_source(sound));
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    EXPECT_NO_THROW(properties::engine_source(damaged(sound, seed))) << damaged(sound, seed);
  }
}

}  // namespace
}  // namespace opgauge
