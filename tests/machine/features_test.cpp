#include "machine/features.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>
#include <hwy/targets.h>

#include <csignal>
#include <cstdlib>

#include "core/error.hpp"
#include "core/text.hpp"
#include "machine/dispatch.hpp"
#include "machine/feature_names.hpp"
#include "machine/probe.hpp"

namespace opgauge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

#if defined(__x86_64__)
constexpr const char* always = "sse2";
constexpr const char* implier = "avx512vnni";
constexpr const char* foreign = "dotprod";
#else
constexpr const char* always = "neon";
constexpr const char* implier = "sve2";
constexpr const char* foreign = "avx2";
#endif

class CpuFeatures : public testing::Test {
  void SetUp() override { TearDown(); }
  void TearDown() override { ::unsetenv("OPGAUGE_DISABLE_CPU_FEATURES"); }
};

TEST_F(CpuFeatures, AnotherArchitecturesFeatureIsMissing) {
  EXPECT_THAT(missing_cpu_features({always, foreign}), ElementsAre(foreign));
}

TEST_F(CpuFeatures, AnUnknownNameGetsASuggestion) {
  EXPECT_THAT([] { has_cpu_feature("avx512vnn"); },
              ThrowsMessage<Error>(HasSubstr("'avx512vnn'; did you mean 'avx512vnni'?")));
  EXPECT_THROW(check_cpu_feature_name(""), Error);
  EXPECT_THROW(disable_cpu_features({"dotproduct"}), Error);
  ::setenv("OPGAUGE_DISABLE_CPU_FEATURES", "axv2", 1);
  EXPECT_THAT([] { has_cpu_feature(foreign); },
              ThrowsMessage<Error>(HasSubstr("OPGAUGE_DISABLE_CPU_FEATURES: unknown")));
}

TEST_F(CpuFeatures, BothSpellingsNameOneFeature) {
  for (const auto& [llvm, kernel] : {std::pair{"sse4.2", "sse4_2"},
                                     {"avx512vnni", " AVX512_VNNI"},
                                     {"amx-tile", "amx_tile"},
                                     {"bmi", "bmi1"},
                                     {"dotprod", "asimddp"}}) {
    EXPECT_EQ(find_native_feature(llvm), find_native_feature(kernel)) << llvm;
  }
}

TEST_F(CpuFeatures, EveryImpliedFeatureIsListedEarlier) {
  for (const FeatureName& feature : native_feature_names()) {
    for (const std::string& name : split(feature.implies, ',')) {
      ASSERT_NE(find_native_feature(name), nullptr);
      EXPECT_LT(find_native_feature(name), &feature) << name;
    }
  }
}

TEST_F(CpuFeatures, AMaskHidesTheFeatureAndThoseThatImplyIt) {
  disable_cpu_features({implier});
  EXPECT_TRUE(has_cpu_feature(always));
  ::unsetenv("OPGAUGE_DISABLE_CPU_FEATURES");
  disable_cpu_features({always});
  EXPECT_FALSE(has_cpu_feature(always));
  EXPECT_TRUE(is_cpu_feature_masked(implier));
  for (const DetectedFeature& feature : detected_cpu_features()) EXPECT_NE(feature.name, always);
}

TEST_F(CpuFeatures, TheMacroSkipsOnlyForAMissingFeature) {
  testing::TestPartResultArray results;
  std::vector<std::string> ran;
  {
    const testing::ScopedFakeTestPartResultReporter reporter(&results);
    for (const char* second : {always, foreign}) {
      [&] {
        OPGAUGE_SKIP_WITHOUT_CPU_FEATURES(always, second);
        ran.emplace_back(second);
      }();
    }
  }
  EXPECT_THAT(ran, ElementsAre(always));
  ASSERT_EQ(results.size(), 1);
  EXPECT_TRUE(results.GetTestPartResult(0).skipped());
  EXPECT_THAT(results.GetTestPartResult(0).message(), HasSubstr(foreign));
}

TEST_F(CpuFeatures, TheProbeAnswersWhenSignalsAreIgnoredOrBlocked) {
  sigset_t illegal;
  sigemptyset(&illegal);
  sigaddset(&illegal, SIGILL);
  std::vector<std::string_view> names;
  for (const FeatureName& feature : native_feature_names()) names.push_back(feature.name);
  const auto usual = probe_cpu_features(names);
  const auto handler = std::signal(SIGCHLD, SIG_IGN);
  sigprocmask(SIG_BLOCK, &illegal, nullptr);
  EXPECT_EQ(probe_cpu_features(names), usual);
  EXPECT_EQ(usual.front(), true);
  sigprocmask(SIG_UNBLOCK, &illegal, nullptr);
  std::signal(SIGCHLD, handler);
}

#if defined(__x86_64__)
TEST_F(CpuFeatures, TheProbeFindsWhatTheCompilersCheckFinds) {
  // One way only: a hypervisor may hide a feature that the CPU still runs.
  EXPECT_GE(has_cpu_feature("avx2"), __builtin_cpu_supports("avx2") != 0);
  EXPECT_GE(has_cpu_feature("bmi2"), __builtin_cpu_supports("bmi2") != 0);
  EXPECT_GE(has_cpu_feature("avx512bw"), __builtin_cpu_supports("avx512bw") != 0);
}

TEST_F(CpuFeatures, TheMaskReachesHighway) {
  const auto best_target_without = [](const std::string& feature) {
    disable_cpu_features({feature});
    apply_cpu_mask_to_dispatch();
    const std::int64_t targets = hwy::SupportedTargets();
    std::fputs(hwy::TargetName(targets & -targets), stderr);
    std::_Exit(0);
  };
  if ((hwy::SupportedTargets() & HWY_AVX2) == 0) GTEST_SKIP() << "needs a CPU with AVX2";
  EXPECT_EXIT(best_target_without("avx512bw"), testing::ExitedWithCode(0), "^AVX2$");
  EXPECT_EXIT(best_target_without("fma"), testing::ExitedWithCode(0), "^SSE4$");
  EXPECT_EXIT(best_target_without("sse4_1"), testing::ExitedWithCode(0), "^SSSE3$");
}
#endif

}  // namespace
}  // namespace opgauge
