#include "cases/engine_config.hpp"

#include "cases/loading.hpp"
#include "cases/skip_native.hpp"

namespace opgauge {
namespace {

EngineConfig config_with(const std::string& rules) {
  const Folder folder;
  return EngineConfig(folder.write("engine.toml", "[meta]\nversion = 1\n" + rules));
}

std::vector<Case> normalization_cases() {
  return load_cases(R"({"name": "norm", "sweep": {"dtype": ["float32", "float16"]},
      "inputs": {"x": {"shape": [2, 3]}, "scale": {"shape": [3]}}, "outputs": {"y": {}, "mean": {}}})",
                    "LayerNormalization")
      .cases;
}

TEST(EngineConfig, TheLastOverrideWinsAndValidatorsOutrankTolerances) {
  std::vector<Case> cases = normalization_cases();
  const auto warnings = config_with(R"(
    [[validator_overrides]]
    filters = ["*"]
    tensors = ["me*"]
    validator = "rms"
    rms_threshold = 0.125
    [[validator_overrides]]
    filters = ["*16"]
    validator = "allclose"
    [[tolerance_overrides]]
    filters = ["ai.onnx.Layer*"]
    atol = 1
    rtol = 0.5
    [[tolerance_overrides]]
    filters = ["*float16"]
    atol = 2
    rtol = 0)")
                            .apply(cases);
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_EQ(cases[0].expectations[0].tolerance.value().absolute, 1);
  EXPECT_EQ(cases[0].expectations[1].tolerance.value().rms, 0.125);
  EXPECT_EQ(cases[1].expectations[1].tolerance.value().rms, std::nullopt);
  EXPECT_EQ(cases[1].expectations[1].tolerance.value().absolute, 2);
}

TEST(EngineConfig, TheFirstSkipThatAppliesWins) {
  const EngineConfig config = config_with(R"(
    [[test_skips]]
    filters = ["*"]
    platforms = ["windows"]
    reason = "elsewhere"
    [[test_skips]]
    filters = ["*"]
    archs = ["gfx11"]
    reason = "first"
    [[test_skips]]
    filters = ["*16"]
    reason = "second")");
  const std::vector<Case> cases = normalization_cases();
  EXPECT_EQ(config.skip_reason(cases[1], "gfx1100"), "first");
  EXPECT_EQ(config.skip_reason(cases[1], "x86_64"), "second");
  EXPECT_EQ(config.skip_reason(cases[0], "x86_64"), std::nullopt);
}

TEST(EngineConfig, AddsMarkersAndWarnsOfIdleRules) {
  std::vector<Case> cases = normalization_cases();
  const auto warnings = config_with(R"([[test_skips]]
    filters = ["*Conv*"]
    reason = "none"
    [[skip_native]]
    filters = ["*32"]
    vendors = " Ascend"
    reason = "slow"
    [[test_skip]])")
                            .apply(cases);
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr("did you mean 'test_skips'?"),
                          HasSubstr(":3: [[test_skips]]: the rule for '*Conv*' matches no case")));
  EXPECT_EQ(native_skip_reason(cases[0], "ascend"), "slow");
  EXPECT_EQ(native_skip_reason(cases[1], "ascend"), std::nullopt);
}

TEST(EngineConfig, BadRulesNameTheLine) {
  for (const auto& [rules, message] : std::vector<std::pair<std::string, std::string>>{
           {"[[test_skips]\n", "engine.toml:3: malformed TOML"},
           {"[test_skips]\n", "two brackets"},
           {"[[test_skips]]\nreason = 'r'", "needs 'filters'"},
           {"[[test_skips]]\nfilters = '*'", "needs a 'reason'"},
           {"[[tolerance_overrides]]\nfilters = '*'\natol = -1",
            ":5: [[tolerance_overrides]]: 'atol'"},
           {"[[validator_overrides]]\nfilters = '*'\nvalidator = 'rms'", "rms_threshold"},
           {"[[validator_overrides]]\nfilters = '*'\nvalidator = 'rsm'", "did you mean 'rms'?"},
           {"[[skip_native]]\nfilters = '*'\nvendors = []\nreason = 'r'", "needs 'vendors'"},
           {"[[skip_native]]\nfilters = '*'\nvendors = 'a'\nreason = ' '", "not blank"},
           {"[[skip_native]]\nfilters = '*'\nvendors = 'a'\nreason = 'r'\nx = 1",
            "unknown key 'x'"}}) {
    const std::string text = rules;
    EXPECT_THAT([&] { config_with(text); }, ThrowsMessage<Error>(HasSubstr(message)));
  }
  const Folder folder;
  std::vector<Case> none;
  EXPECT_THAT(
      EngineConfig(folder.write("e.toml", "[meta]\nversion = 1\nprecison = 'tf32'")).apply(none),
      testing::ElementsAre(HasSubstr("unknown key 'precison'")));
  EXPECT_THAT([&] { return EngineConfig(folder.write("e.toml", "[meta]")); },
              ThrowsMessage<Error>(HasSubstr("version = 1")));
}

}  // namespace
}  // namespace opgauge
