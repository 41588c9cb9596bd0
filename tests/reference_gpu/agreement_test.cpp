#include <gmock/gmock.h>

#include "device/compare.hpp"
#include "device/open_device.hpp"
#include "engines/reference_gpu/ops.hpp"
#include "reference_gpu/random_problems.hpp"
#include "worker/child/binding.hpp"

namespace opgauge {
namespace {

class GpuReference : public OnDevice {
 protected:
  // The binding also checks that nothing is written outside the outputs.
  Tensors run(const Problem& problem, const Tensors& inputs) {
    const gpu::Plan plan(problem, device().info().device_type);
    Binding binding(device(), problem);
    binding.set_workspace(plan.workspace_bytes());
    binding.load(inputs, Placement::misaligned);
    binding.poison(second_poison);
    plan.enqueue(*binding.call());
    binding.check_inputs_and_workspace();
    return binding.read_outputs();
  }

  // Both references compute in float64 and round once, so they are held far closer than a budget.
  static void expect_close(const Tensor& got, const Tensor& want) {
    ASSERT_EQ(got.shape(), want.shape());
    if (!is_floating(want.dtype())) {
      ASSERT_EQ(got.to_integers(), want.to_integers());
      return;
    }
    for (std::int64_t i = 0; i < want.size(); ++i) {
      const double value = want.get(i);
      if (value == got.get(i) || (std::isnan(value) && std::isnan(got.get(i)))) continue;
      ASSERT_TRUE(std::isfinite(value)) << got.get(i) << " for " << value << " at " << i;
      ASSERT_NEAR(got.get(i), value, 1e-13 + epsilon_of(want.dtype()) * std::abs(value)) << i;
    }
  }

  void expect_agreement(Problem (RandomProblems::*draw)()) {
    for (std::uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
      RandomProblems random(seed);
      const Problem problem = (random.*draw)();
      SCOPED_TRACE(problem.op_name() + " from seed " + std::to_string(seed));
      const Tensors inputs = random.values_for(problem);
      const Tensors want = evaluate_reference(problem, inputs);
      const Tensors got = run(problem, inputs);
      for (std::size_t slot = 0; slot < want.size(); ++slot) {
        if (problem.outputs[slot]) expect_close(got[slot].value(), want[slot].value());
      }
    }
  }
};

TEST_P(GpuReference, AgreesOnElementwiseOps) {
  expect_agreement(&RandomProblems::elementwise);
}
TEST_P(GpuReference, AgreesOnBatchNormalization) {
  expect_agreement(&RandomProblems::batch_normalization);
}
TEST_P(GpuReference, AgreesOnMatMul) {
  expect_agreement(&RandomProblems::matmul);
}
TEST_P(GpuReference, AgreesOnConv) {
  expect_agreement(&RandomProblems::conv);
}
TEST_P(GpuReference, AgreesOnPooling) {
  expect_agreement(&RandomProblems::pool);
}
TEST_P(GpuReference, AgreesOnAttention) {
  expect_agreement(&RandomProblems::attention);
}
TEST_P(GpuReference, AgreesOnFusedProblems) {
  expect_agreement(&RandomProblems::fused);
}

TEST_P(GpuReference, CoversMoreElementsThanOneLaunchHasThreads) {
  const Operand x{"x", {DType::int32, {100003}}};
  const Problem problem = single_node_problem({"ai.onnx.Abs"}, {x}, {x});
  const Tensors inputs = RandomProblems(1).values_for(problem);
  expect_close(run(problem, inputs)[0].value(), evaluate_reference(problem, inputs)[0].value());
}

TEST_P(GpuReference, DeclinesOtherOpsAndHighRanks) {
  const auto plan = [&](const char* op, std::size_t rank) {
    const Operand x{"x", {DType::float32, Shape(rank, 2)}};
    gpu::Plan(single_node_problem({op}, {x}, {x}), device().info().device_type);
  };
  EXPECT_THAT(
      [&] { plan("ai.onnx.Softmax", 2); },
      testing::ThrowsMessage<Declined>(testing::HasSubstr("no kernel for ai.onnx.Softmax")));
  EXPECT_THAT([&] { plan("ai.onnx.Abs", 9); },
              testing::ThrowsMessage<Declined>(testing::HasSubstr("more than 8 axes")));
}

INSTANTIATE_TEST_SUITE_P(, GpuReference, testing::Values("opencl", "cuda"), kind_as_name);

TEST(GpuKernels, CompileForCuda) {
  std::vector<KernelSource> sources = gpu::kernel_sources();
  sources.push_back(compare_kernel_source());
  for (const KernelSource& source : sources) {
    for (const char* architecture : {"sm_80", "sm_90"}) {
      try {
        const std::string image = compile_for_cuda(source, architecture);
        EXPECT_THAT(image, testing::StartsWith("\177ELF"));
      } catch (const Declined& missing) {
        GTEST_SKIP() << missing.what();
      }
    }
  }
}

}  // namespace
}  // namespace opgauge
