#include "device/nvrtc.hpp"

#include <gmock/gmock.h>

#include "core/error.hpp"
#include "gpu_kernels/copy/copy.hpp"
#include "gpu_kernels/unique/call.hpp"

namespace opgauge::gpu_kernels {
namespace {

std::vector<GroupProgram> programs_for_cuda() {
  std::vector<GroupProgram> programs = {scan_program(Widths::narrow), scan_program(Widths::wide)};
  for (const Widths widths : all_widths) programs.push_back(radix_program(widths));
  for (const int width : {1, 2, 4, 8, 16}) programs.push_back(copy_program(width));
  programs.push_back(packing_program());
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

// The architectures take turns, and each text has several variants, so each kernel meets both. The
// assembler also refuses a kernel with more than 48 KB of shared memory.
TEST(Nvrtc, CompilesEveryProgram) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "this is slow, and runs none of our code";
#endif
  try {
    int turn = 0;
    for (const GroupProgram& program : programs_for_cuda()) {
      const char* architecture = turn++ % 2 == 0 ? "sm_80" : "sm_90";
      EXPECT_THAT(compile_with_nvrtc(complete_text(program), architecture),
                  testing::StartsWith("\177ELF"));
    }
  } catch (const Declined& missing) {
    GTEST_SKIP() << missing.what();
  }
}

}  // namespace
}  // namespace opgauge::gpu_kernels
