#include <gmock/gmock.h>

#include <set>

#include "device/digest.hpp"
#include "device/nvrtc.hpp"
#include "device/open_device.hpp"
#include "device/roofs.hpp"
#include "device/tensor_cores.hpp"

namespace opgauge {
namespace {

using BuiltinAccelerator = OnDevice;

TEST_P(BuiltinAccelerator, FillsOnlyWhatItIsGiven) {
  const std::shared_ptr<void> memory = device().allocate(8);
  device().upload(memory.get(), 0, "abcdefgh", 8);
  ASSERT_TRUE(device().fill({memory.get(), 3}, 2, 'X'));
  std::string text(8, ' ');
  device().download(memory.get(), 0, text.data(), text.size());
  EXPECT_EQ(text, "abcXXfgh");
}

TEST_P(BuiltinAccelerator, ADigestFollowsEachByteInsideAndNoneOutside) {
  constexpr std::size_t size = 100'003;
  const std::shared_ptr<void> memory = device().allocate(size + 8);
  ASSERT_TRUE(device().fill({memory.get()}, size + 8, 0));
  const auto digest_with_one_at = [&](std::size_t at) {
    device().fill({memory.get(), static_cast<std::int64_t>(at)}, 1, 1);
    const std::uint64_t digest = digest_on_device(device(), {memory.get(), 3}, size);
    device().fill({memory.get(), static_cast<std::int64_t>(at)}, 1, 0);
    return digest;
  };
  std::set<std::uint64_t> digests = {digest_with_one_at(2), digest_with_one_at(size + 3)};
  EXPECT_EQ(digests.size(), 1);
  for (const std::size_t at : {3, 7, 8, 16, 50'000, 99'999, 100'000, 100'005})
    digests.insert(digest_with_one_at(at));
  EXPECT_EQ(digests.size(), 9);
}

TEST_P(BuiltinAccelerator, AHoldLapsesIfTheStreamIsWaitedFor) {
  Accelerator& accelerator = *device().accelerator();
  ASSERT_TRUE(accelerator.hold(5));
  device().synchronize();
  EXPECT_TRUE(accelerator.last_hold_lapsed());
  ASSERT_TRUE(accelerator.hold(600'000));
  device().start_timer();
  EXPECT_GE(device().stop_timer_ms(), 0);
  EXPECT_FALSE(accelerator.last_hold_lapsed());
}

INSTANTIATE_TEST_SUITE_P(, BuiltinAccelerator, testing::Values("opencl", "cuda"), kind_as_name);

TEST(TensorCores, EachGenerationGetsItsBestInstructionOrNone) {
  EXPECT_EQ(tensor_core_loop(ProductKind::bfloat16, 80).value().instruction, "mma");
  EXPECT_EQ(tensor_core_loop(ProductKind::bfloat16, 90).value().instruction, "wgmma");
  EXPECT_EQ(tensor_core_loop(ProductKind::bfloat16, 120).value().instruction, "mma");
  EXPECT_FALSE(tensor_core_loop(ProductKind::bfloat16, 75));
  EXPECT_FALSE(tensor_core_loop(ProductKind::bfloat16, 100));
  EXPECT_FALSE(tensor_core_loop(ProductKind::float32, 90));
}

TEST(Nvrtc, CompilesTheRoofsForEachGeneration) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "this is slow, and runs none of our code";
#endif
  try {
    for (const int capability : {75, 80, 89, 90}) {
      std::vector<GroupProgram> programs = {roof_program(capability % 2), digest_program()};
      for (int kind = 0; kind <= static_cast<int>(ProductKind::int8); ++kind) {
        if (const auto loop = tensor_core_loop(static_cast<ProductKind>(kind), capability))
          programs.push_back(loop->program);
      }
      for (const GroupProgram& program : programs) {
        EXPECT_THAT(compile_with_nvrtc(complete_text(program), fmt::format("sm_{}", capability)),
                    testing::StartsWith("\177ELF"));
      }
    }
  } catch (const Declined& missing) {
    GTEST_SKIP() << missing.what();
  }
}

}  // namespace
}  // namespace opgauge
