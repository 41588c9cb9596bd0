#include "device/tensor_cores.hpp"

#include <fmt/ranges.h>

#include <vector>

namespace opgauge {
namespace {

// An instruction that multiplies an m x k matrix by a k x n one.
struct MatrixInstruction {
  ProductKind arithmetic;
  int since;  // compute capability
  int m, n, k;
  const char* operand;
  int operand_bits;
  const char* sum;
  const char* group_settings = nullptr;  // only of a wgmma, which four warps issue together

  bool is_wgmma() const { return group_settings != nullptr; }
  int threads() const { return is_wgmma() ? 128 : 32; }
  int sums_in_thread() const { return m * n / threads(); }
};

// The first that a device has is its best.
constexpr MatrixInstruction matrix_instructions[] = {
    {ProductKind::float16, 90, 64, 256, 16, "f16", 16, "f32", ", 1, 1, 0, 0"},
    {ProductKind::bfloat16, 90, 64, 256, 16, "bf16", 16, "f32", ", 1, 1, 0, 0"},
    {ProductKind::tf32, 90, 64, 256, 8, "tf32", 32, "f32", ", 1, 1"},
    {ProductKind::float8, 90, 64, 256, 32, "e4m3", 8, "f32", ", 1, 1"},
    {ProductKind::int8, 90, 64, 256, 32, "s8", 8, "s32", ""},
    {ProductKind::float64, 90, 16, 8, 8, "f64", 64, "f64"},
    {ProductKind::float8, 89, 16, 8, 32, "e4m3", 8, "f32"},
    {ProductKind::float16, 80, 16, 8, 16, "f16", 16, "f32"},
    {ProductKind::bfloat16, 80, 16, 8, 16, "bf16", 16, "f32"},
    {ProductKind::tf32, 80, 16, 8, 8, "tf32", 32, "f32"},
    {ProductKind::int8, 80, 16, 8, 32, "s8", 8, "s32"},
    {ProductKind::float64, 80, 8, 8, 4, "f64", 64, "f64"},
    {ProductKind::float16, 75, 16, 8, 8, "f16", 16, "f32"},
    {ProductKind::int8, 75, 8, 8, 16, "s8", 8, "s32"},
};

// Of mma they go to sums of their own, to hide its latency. Those of wgmma overlap on one set.
constexpr int instructions_in_step = 8;

// "{d4, d5, d6, d7}"
std::string register_list(char name, int first, int count) {
  std::vector<std::string> names;
  for (int i = first; i < first + count; ++i) names.push_back(fmt::format("{}{}", name, i));
  return fmt::format("{{{}}}", fmt::join(names, ", "));
}

std::string step_of(const MatrixInstruction& one) {
  const std::string shape = fmt::format("m{}n{}k{}", one.m, one.n, one.k);
  const int operands_in_registers = 32 * std::max(32, one.operand_bits) / one.operand_bits;
  std::string step = one.is_wgmma() ? "wgmma.fence.sync.aligned; " : "";
  for (int i = 0; i < instructions_in_step; ++i) {
    const int count = one.sums_in_thread();
    const std::string sums = register_list('d', one.is_wgmma() ? 0 : i * count, count);
    if (one.is_wgmma()) {
      step += fmt::format("wgmma.mma_async.sync.aligned.{0}.{1}.{2}.{2} {3}, %2, %2, 1{4}; ", shape,
                          one.sum, one.operand, sums, one.group_settings);
    } else {
      step += fmt::format("mma.sync.aligned.{0}.row.col.{1}.{2}.{2}.{1} {3}, {4}, {5}, {3}; ",
                          shape, one.sum, one.operand, sums,
                          register_list('x', 0, one.m * one.k / operands_in_registers),
                          register_list('x', 0, one.k * one.n / operands_in_registers));
    }
  }
  // The other warps keep the unit busy during this wait.
  return one.is_wgmma()
             ? step + "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; "
             : step;
}

// It takes the steps as %1 and the shared matrices' descriptor as %2, and leaves a total in %0.
std::string loop_of(const MatrixInstruction& one) {
  const int sums = one.sums_in_thread() * (one.is_wgmma() ? 1 : instructions_in_step);
  const bool is_integer = one.arithmetic == ProductKind::int8;
  const int bits = std::max(32, one.operand_bits);
  std::string loop = fmt::format("{{ .reg .{} d<{}>; .reg .b{} x<4>; .reg .s32 n; .reg .pred p; ",
                                 one.sum, sums, bits);
  // Values that the assembler cannot know or merge.
  for (int i = 0; i < 4; ++i) loop += fmt::format("cvt.u{}.u64 x{}, %2; ", bits, i);
  for (int i = 0; i < sums; ++i) {
    loop += fmt::format("add.s32 n, %1, {0}; cvt{1}.{2}.s32 d{0}, n; ", i, is_integer ? "" : ".rn",
                        one.sum);
  }
  loop += "mov.s32 n, %1; again: " + step_of(one) +
          "sub.s32 n, n, 1; setp.gt.s32 p, n, 0; @p bra.uni again; ";
  for (int i = 1; i < sums; ++i) loop += fmt::format("add.{} d0, d0, d{}; ", one.sum, i);
  return loop + fmt::format("cvt{}.s32.{} %0, d0; }}", is_integer ? "" : ".rzi", one.sum);
}

// A descriptor holds an address and two strides, all in 16 bytes: 128 bytes to the next block of
// 8 x 16 bytes along k, and 256 to the next along m or n.
std::string tensor_core_text(int row) {
  const MatrixInstruction& one = matrix_instructions[row];
  return fmt::format(R"(
typedef struct {{ i64 read, written, steps, groups; }} RoofArguments;
GROUP_KERNEL products(ARGUMENTS(RoofArguments) is, BUFFER memory) {{
  SHARED __align__(128) u32 matrix[2048];
  for (int i = THREAD; i < 2048; i += GROUP_SIZE) matrix[i] = *AT(u32, memory, 0);
  {}
  BARRIER();
  const u64 descriptor = (u64)__cvta_generic_to_shared(matrix) >> 4 | 8ULL << 16 | 16ULL << 32;
  int total;
  asm volatile("{}" : "=r"(total) : "r"((int)is.steps), "l"(descriptor) : "memory");
  if (total == -1) *AT(int, memory, 0) = total;
}}
)",
                     one.is_wgmma() ? R"(asm volatile("fence.proxy.async;" ::: "memory");)" : "",
                     loop_of(one));
}

}  // namespace

std::optional<TensorCoreLoop> tensor_core_loop(ProductKind arithmetic, int capability) {
  const bool has_tcgen05 = capability >= 100 && capability < 120;
  if (has_tcgen05 && arithmetic != ProductKind::float64) return std::nullopt;
  for (int row = 0; row < std::ssize(matrix_instructions); ++row) {
    const MatrixInstruction& one = matrix_instructions[row];
    const bool is_known = one.is_wgmma() ? capability == one.since : capability >= one.since;
    if (one.arithmetic != arithmetic || !is_known) continue;
    const int issuers = group_size / one.threads();
    return TensorCoreLoop{{tensor_core_text, row},
                          one.is_wgmma() ? "wgmma" : "mma",
                          2.0 * one.m * one.n * one.k * instructions_in_step * issuers};
  }
  return std::nullopt;
}

}  // namespace opgauge
