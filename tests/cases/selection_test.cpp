#include "cases/selection.hpp"

#include "cases/loading.hpp"

namespace opgauge {
namespace {

std::string selected(const Selection& selection) {
  static const Suite suite = load_cases(R"(
    {"name": "a-one", "preset": "smoke", "tier": "quick", "tags": ["fast", "long-rows"],
     "bench": {"primary": true}, "inputs": {"x": {"dtype": "int8", "shape": [1]}}},
    {"name": "b-two", "preset": "edge", "tier": "full", "tags": "fast",
     "skip_native": {"vendors": "ascend", "reason": "r"}, "inputs": {"x": {"dtype": "f32", "shape": [1]}}},
    {"name": "c", "inputs": {"x": {"dtype": "f16", "shape": [1]}}})");
  std::string letters;
  for (const Case& the_case : select_cases(suite.cases, selection)) letters += the_case.name[0];
  return letters;
}

TEST(Selection, EachFlagNarrows) {
  EXPECT_EQ(selected({}), "abc");
  EXPECT_EQ(selected({.filters = {"a-*", "*.Unique.c"}}), "ac");
  EXPECT_EQ(selected({.presets = {"edge,none"}}), "bc");
  EXPECT_EQ(selected({.level = "core"}), "a");
  EXPECT_EQ(selected({.level = "comprehensive"}), "abc");
  EXPECT_EQ(selected({.tier = "standard"}), "ac");
  EXPECT_EQ(selected({.dtypes = {"half, torch.int8"}}), "ac");
  EXPECT_EQ(selected({.dtypes = {"half,int8"}, .tags = {"fast"}}), "a");
}

TEST(Selection, GoogleTestFiltersAllowDashesInNames) {
  EXPECT_EQ(selected({.gtest_filter = "c:*two"}), "bc");
  EXPECT_EQ(selected({.gtest_filter = "-*one:c"}), "b");
  EXPECT_EQ(selected({.gtest_filter = "*-*two"}), "ac");
  EXPECT_EQ(selected({.gtest_filter = "a-one:b-two"}), "ab");
  EXPECT_EQ(selected({.gtest_filter = "a-one:b-two-a-one"}), "b");
  EXPECT_EQ(selected({.gtest_filter = "*two:c-b*"}), "c");
}

TEST(Selection, TagExpressions) {
  EXPECT_EQ(selected({.tags = {"fast and not long-rows"}}), "b");
  EXPECT_EQ(selected({.tags = {"not fast or fast and long-rows"}}), "ac");
  EXPECT_EQ(selected({.tags = {"not(long-rows or fast)"}}), "c");
  EXPECT_EQ(selected({.tags = {"not skip_native"}, .vendor = "amd"}), "abc");
  EXPECT_EQ(selected({.tags = {"not skip_native"}, .vendor = "Ascend"}), "ac");
}

TEST(Selection, BadValuesNameTheFlag) {
  const auto rejects = [](const Selection& selection, const std::string& message) {
    EXPECT_THAT([&] { selected(selection); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  rejects({.presets = {"smok"}}, "--preset: unknown value 'smok'; did you mean 'smoke'?");
  rejects({.level = "all"}, "--level");
  rejects({.tier = "fast"}, "--tier");
  rejects({.dtypes = {"int7"}}, "--dtypes");
  rejects({.tags = {"a b"}}, "expected 'and' or 'or' before 'b'");
  rejects({.tags = {"(a or"}}, "expected a tag at the end");
}

TEST(Selection, ACaseWithNoOpAlwaysStays) {
  EXPECT_EQ(select_cases(load_text("{").cases, {.filters = {"other"}}).size(), 1);
}

}  // namespace
}  // namespace opgauge
