// Sound files with a few words changed or bytes cut: the quick, seeded form of tests/fuzz.
#include <gtest/gtest.h>

#include "core/files.hpp"
#include "fuzz/damage.hpp"
#include "fuzz/properties.hpp"

namespace opgauge {
namespace {

std::string source_file(const std::string& path) {
  return read_file(std::filesystem::path(OPGAUGE_SOURCE_DIR) / path, 1 << 20);
}

void expect_sound(bool (*property)(std::string_view), const std::string& original) {
  ASSERT_TRUE(property(original));
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    std::string text = damaged(original, seed);
    if (seed % 2 == 0 && !text.empty()) text = damaged(text, ~seed);
    EXPECT_NO_THROW(property(text)) << text;
  }
}

TEST(DamagedFiles, CaseFiles) {
  expect_sound(properties::case_file, source_file("tests/fuzz/seeds/case_file/generators.json"));
  expect_sound(properties::case_file, source_file("tests/fuzz/seeds/case_file/ops.json"));
}

TEST(DamagedFiles, Bundles) {
  const std::string quick = "cases/bundles/quick/";
  for (const char* graph : {"Batchnorm/ChannelsLast", "Convolution/GroupedBiasRelu",
                            "RMSNorm/WithBias", "Sdpa/CausalGrouped"}) {
    expect_sound(properties::bundle, source_file(quick + graph + ".json"));
  }
  expect_sound(properties::bundle, source_file(quick + "Resample/graph.template.json") + '\0' +
                                       source_file(quick + "Resample/sweep.json"));
}

TEST(DamagedFiles, EngineConfigs) {
  expect_sound(properties::engine_config, source_file("examples/batchnorm_plugin/engine.toml"));
}

TEST(DamagedFiles, ShapeFiles) {
  expect_sound(properties::shape_file, source_file("tests/fuzz/seeds/shape_file/shapes.yaml"));
}

TEST(DamagedFiles, Npy) {
  expect_sound(properties::npy, source_file("tests/fuzz/seeds/npy/fortran.npy"));
}

TEST(DamagedFiles, Formulas) {
  expect_sound(properties::expression, source_file("tests/fuzz/seeds/expression/formula.txt"));
}

}  // namespace
}  // namespace opgauge
