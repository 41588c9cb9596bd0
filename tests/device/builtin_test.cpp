#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>

#include "device/open_device.hpp"

namespace opgauge {
namespace {

using BuiltinDevice = OnDevice;

TEST_P(BuiltinDevice, CopiesAtOffsets) {
  const std::shared_ptr<void> memory = device().allocate(8);
  device().upload(memory.get(), 0, "abcdefgh", 8);
  device().upload(memory.get(), 3, "XY", 2);
  device().synchronize();
  std::string text(5, ' ');
  device().download(memory.get(), 2, text.data(), text.size());
  EXPECT_EQ(text, "cXYfg");
}

TEST_P(BuiltinDevice, HasRoomForAnEmptyTensor) {
  const std::shared_ptr<void> memory = device().allocate(0);
  EXPECT_NE(memory, nullptr);
  EXPECT_NO_THROW(device().upload(memory.get(), 0, nullptr, 0));
}

TEST_P(BuiltinDevice, SaysHowMuchItCouldNotAllocate) {
  if (device().is_host()) GTEST_SKIP() << "sanitizers abort on such a request";
  EXPECT_THAT([&] { device().allocate(std::size_t{1} << 50); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("failed to allocate 1")));
}

INSTANTIATE_TEST_SUITE_P(, BuiltinDevice, testing::Values("cpu", "opencl", "cuda"), kind_as_name);

// Drivers are loaded once in a process, so each of these needs a new one.
class MissingDevice : public testing::Test {
 protected:
  MissingDevice() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  static void exit_if_declined(const char* kind) {
    try {
      const Device device(*builtin_device(kind));
    } catch (const Declined& declined) {
      std::cerr << declined.what();
      std::_Exit(0);
    }
  }
};

TEST_F(MissingDevice, OpenClWithoutADriverSaysWhatToInstall) {
  EXPECT_EXIT((::setenv("OCL_ICD_VENDORS", "/nonexistent", 1), exit_if_declined("opencl")),
              testing::ExitedWithCode(0), "no opencl device: .*install");
}

#ifdef CUDA_STUB
// The stub exports the driver's symbols, so getting as far as cuInit shows that ours are spelled
// right.
TEST_F(MissingDevice, CudaStubIsNotTakenForADriver) {
  EXPECT_EXIT((::dlopen(CUDA_STUB, RTLD_NOW), exit_if_declined("cuda")), testing::ExitedWithCode(0),
              "no cuda device: libcuda.so.1 is the toolkit's stub");
}
#endif

}  // namespace
}  // namespace opgauge
