#include <gmock/gmock.h>

#include "device/backend.hpp"
#include "gpu_kernels/copy/copy.hpp"
#include "gpu_kernels/unique/call.hpp"

namespace opgauge::gpu_kernels {
namespace {

std::vector<GroupProgram> programs_for_cuda() {
  std::vector<GroupProgram> programs = {scan_program(Widths::narrow), scan_program(Widths::wide)};
  for (const Widths widths : all_widths) programs.push_back(radix_program(widths));
  for (const int width : {1, 2, 4, 8, 16}) programs.push_back(copy_program(width));
  for (const Method method : {Method::table, Method::runs, Method::slices}) {
    programs.push_back(unique_program(method, Widths::wide, 0));
    for (const int width : {1, 2, 4, 8}) {
      const bool wide_keys = width == 8 || method == Method::slices;
      programs.push_back(
          unique_program(method, wide_keys ? Widths::wide_keys : Widths::narrow, width));
    }
  }
  return programs;
}

class Nvrtc : public testing::TestWithParam<const char*> {};

// The assembler also refuses a kernel with more than 48 KB of shared memory.
TEST_P(Nvrtc, CompilesEveryProgram) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "this is slow, and runs none of our code";
#endif
  try {
    for (const GroupProgram& program : programs_for_cuda()) {
      EXPECT_THAT(compile_with_nvrtc(complete_text(program), GetParam()),
                  testing::StartsWith("\177ELF"));
    }
  } catch (const Declined& missing) {
    GTEST_SKIP() << missing.what();
  }
}

INSTANTIATE_TEST_SUITE_P(, Nvrtc, testing::Values("sm_80", "sm_90"));

}  // namespace
}  // namespace opgauge::gpu_kernels
