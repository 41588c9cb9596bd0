#include "device/kernel.hpp"

#include <gmock/gmock.h>

#include <bit>
#include <chrono>
#include <cmath>

#include "core/random.hpp"
#include "core/tensor.hpp"
#include "device/open_device.hpp"

namespace opgauge {
namespace {

struct CastArguments {
  dialect::View from;
  dialect::View to;
};

constexpr KernelSource cast_source{R"(
typedef struct { View from; View to; } CastArguments;
KERNEL run(i64 count, CastArguments a, BUFFER from, BUFFER to) {
  FOR_EACH_ITEM(i, count) {
    store_real(to, &a.to, offset_of(&a.to, i), load_real(from, &a.from, offset_of(&a.from, i)));
  }
})",
                                   sizeof(CastArguments)};

class KernelOnDevice : public OnDevice {
 protected:
  // Queues a cast of `values`, and gives the buffer that will hold the result.
  std::shared_ptr<void> queue_cast(const Tensor& values, DType dtype, int repeats = 1) {
    const DeviceKernel kernel(device().info().device_type, cast_source);
    input_ = device().allocate(values.bytes());
    std::shared_ptr<void> output = device().allocate(values.size() * size_of(dtype));
    device().upload(input_.get(), 0, values.data(), values.bytes());
    const CastArguments arguments{view_of(values.dtype(), values.shape(), Shape{1}, 0),
                                  view_of(dtype, values.shape(), Shape{1}, 0)};
    void* const buffers[] = {input_.get(), output.get()};
    device().start_timer();
    for (int i = 0; i < repeats; ++i) {
      kernel.launch({device().info().stream, values.size(), std::as_bytes(std::span(&arguments, 1)),
                     buffers});
    }
    return output;
  }

  void expect_cast_as_on_host(const Tensor& values, DType dtype) {
    Tensor got(dtype, values.shape());
    device().download(queue_cast(values, dtype).get(), 0, got.data(), got.bytes());
    const Tensor want = values.converted(dtype);
    for (std::int64_t i = 0; i < got.size(); ++i) {
      if (std::isnan(want.get(i)) && std::isnan(got.get(i))) continue;
      ASSERT_EQ(std::bit_cast<std::uint64_t>(got.get(i)), std::bit_cast<std::uint64_t>(want.get(i)))
          << values.get(i) << " as " << name_of(dtype) << " gave " << got.get(i);
    }
  }

 private:
  std::shared_ptr<void> input_;
};

TEST_P(KernelOnDevice, ConvertsEverySixteenBitValueAndEveryTie) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    Tensor all(dtype, {1 << 16});
    for (int bits = 0; bits < all.size(); ++bits) all.data<std::uint16_t>()[bits] = bits;
    expect_cast_as_on_host(all, DType::float64);

    Tensor near(DType::float64, {4 * all.size()});
    for (int i = 0; i + 1 < all.size(); ++i) {
      // Infinity stands where the next value would, had the exponent one more step.
      const double next =
          std::isinf(all.get(i + 1)) ? 2 * all.get(i) - all.get(i - 1) : all.get(i + 1);
      const double tie = (all.get(i) + next) / 2;
      near.set(4 * i, all.get(i));
      near.set(4 * i + 1, std::nextafter(tie, 0));
      near.set(4 * i + 2, tie);
      near.set(4 * i + 3, std::nextafter(tie, 2 * tie));
    }
    expect_cast_as_on_host(near, dtype);
  }
}

TEST_P(KernelOnDevice, ConvertsFloat32WithItsSubnormals) {
  Tensor narrow(DType::float32, {1 << 16});
  Tensor wide(DType::float64, {1 << 16});
  for (int i = 0; i < narrow.size(); ++i) {
    narrow.data<std::uint32_t>()[i] = static_cast<std::uint32_t>(random_bits(1, i));
    wide.set(i, std::ldexp(random_unit(2, i) - 0.5, i % 300 - 160));
  }
  expect_cast_as_on_host(narrow, DType::float64);
  expect_cast_as_on_host(wide, DType::float32);
}

TEST_P(KernelOnDevice, TimerEnclosesTheQueuedWork) {
  const Tensor values(DType::float32, {1 << 20});
  queue_cast(values, DType::float16);
  device().synchronize();
  const auto start = std::chrono::steady_clock::now();
  const std::shared_ptr<void> output = queue_cast(values, DType::float16, 20);
  const double measured = device().stop_timer_ms();
  const std::chrono::duration<double, std::milli> wall = std::chrono::steady_clock::now() - start;
  // No device moves these 120 MB at 100 TB/s.
  EXPECT_GT(measured, device().info().is_host_cpu ? 1.0 : 0.0012);
  EXPECT_LT(measured, wall.count() * 1.01);
}

TEST_P(KernelOnDevice, IsCompiledOnce) {
  const DeviceKernel first(device().info().device_type, cast_source);
  const double spent = kernel_compilation_ms();
  const DeviceKernel second(device().info().device_type, cast_source);
  EXPECT_GT(spent, 0);
  EXPECT_EQ(kernel_compilation_ms(), spent);
}

TEST_P(KernelOnDevice, FaultySourceGivesTheCompilersLog) {
  const KernelSource faulty{"KERNEL run(i64 count, View a) { count = misspelt; }", 0};
  EXPECT_THAT([&] { DeviceKernel(device().info().device_type, faulty); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("misspelt")));
}

INSTANTIATE_TEST_SUITE_P(, KernelOnDevice, testing::Values("opencl", "cuda"), kind_as_name);

TEST(DeviceKernel, IsDeclinedOnOtherDevices) {
  EXPECT_THROW(DeviceKernel(OPGAUGE_CPU, cast_source), Declined);
}

TEST(DeviceKernel, CompilesForCudaWithoutAGpu) {
  try {
    const std::string image = compile_for_cuda(cast_source, "sm_80");
    EXPECT_THAT(image, testing::StartsWith("\177ELF"));
  } catch (const Declined& missing) {
    GTEST_SKIP() << missing.what();
  }
}

}  // namespace
}  // namespace opgauge
