#include "gpu_kernels/unique/call.hpp"

#include <atomic>
#include <random>

#include "core/error.hpp"
#include "core/random.hpp"

namespace opgauge::gpu_kernels {
namespace {

// A variant is the width times this, plus the Widths.
constexpr int variants_per_width = all_widths.size();

std::string common_text(int variant) {
  const int width = variant / variants_per_width;
  return text_for(static_cast<Widths>(variant % variants_per_width)) +
         fmt::format("typedef {} Word;\n#define WIDTH(codec) {}\n",
                     width == 0 || width == 8 ? "Key" : "u32",
                     width == 0 ? "((codec)->width)" : std::to_string(width)) +
#include "job.cl.inc"
      ;
}

std::string table_text(int variant) {
  return common_text(variant) +
#include "table.cl.inc"
      ;
}

std::string runs_text(int variant) {
  return common_text(variant) +
#include "runs.cl.inc"
      ;
}

std::string slices_text(int variant) {
  return common_text(variant) +
#include "slices.cl.inc"
      ;
}

}  // namespace

GroupProgram unique_program(Method method, Widths widths, int width) {
  constexpr std::array texts = {table_text, runs_text, slices_text};
  return {texts.at(static_cast<std::size_t>(method)),
          width * variants_per_width + static_cast<int>(widths)};
}

void UniqueCall::launch(Method method, const char* kernel, i64 tasks, void* mailbox) const {
  Job given = job;
  void* elements = input;
  if (method == Method::table && job.of_slices != 0) {
    given.codec = {.width = sizeof(u64)};
    given.input = {.origin = job.at.hashes, .count = job.input.count, .stride = sizeof(u64)};
    elements = scratch.get();
  }
  void* const buffers[] = {elements,   scratch.get(), outputs[0], outputs[1],
                           outputs[2], outputs[3],    mailbox};
  // OpenCL's compilers are slow, and wide positions rare, so there one program serves all widths.
  const int width = queue.traits().is_cuda && widths != Widths::wide ? given.codec.width : 0;
  queue.launch(unique_program(method, widths, width), kernel, tasks, bytes_of(given), buffers);
}

void UniqueCall::launch_over(Method method, const char* kernel, i64 count) const {
  constexpr i64 groups_per_processor = 32;
  launch(method, kernel,
         std::min(divide_up(count, group_size), groups_per_processor * queue.traits().processors));
}

Mail UniqueCall::launch_and_wait(Method method, const char* kernel, i64 tasks) const {
  launch(method, kernel, tasks, queue.open_mailbox());
  const u64 word = queue.wait_for_mail();
  return {static_cast<i64>(word >> FLAG_BITS), word & ((1 << FLAG_BITS) - 1)};
}

void UniqueCall::plan_list(ScratchPlan& plan, i64 count) {
  for (i64* keys : {&job.at.keys, &job.at.spare_keys}) *keys = plan.add(count, key_bytes(widths));
  for (i64* payloads : {&job.at.payloads, &job.at.spare_payloads}) {
    *payloads = plan.add(job.has_payloads != 0 ? count : 0, position_bytes(widths));
  }
}

void UniqueCall::sort_list(i64 count, int bits) {
  Twin keys{job.at.keys, job.at.spare_keys};
  Twin payloads{job.at.payloads, job.at.spare_payloads};
  sort(queue, widths, scratch.get(), keys, job.has_payloads != 0 ? &payloads : nullptr, count,
       bits);
  job.at.keys = keys.current;
  job.at.spare_keys = keys.spare;
  job.at.payloads = payloads.current;
  job.at.spare_payloads = payloads.spare;
}

void UniqueCall::allocate_outputs(i64 distinct) {
  job.distinct = values_shape[axis] = distinct;
  const auto add = [this](UniqueOutput output, std::span<const i64> shape) {
    const DeviceAddress address = allocate(output, shape);
    outputs.at(static_cast<std::size_t>(output)) = address.memory;
    return address.offset;
  };
  job.output.origin = add(UniqueOutput::values, values_shape);
  if (job.wants_index != 0) job.index_origin = add(UniqueOutput::index, {&distinct, 1});
  if (job.wants_inverse != 0)
    job.inverse_origin = add(UniqueOutput::inverse, {&job.input.count, 1});
  if (job.wants_counts != 0) job.counts_origin = add(UniqueOutput::counts, {&distinct, 1});
}

Slices simplified(Slices slices) {
  if (slices.run == 1) slices.element_stride = slices.run_stride;
  if (slices.run_stride == slices.run * slices.element_stride) slices.run = slices.length;
  return slices;
}

// No result depends on the seed. It is random so that no input can be made to collide.
u64 random_seed() {
  static const u64 stream = std::random_device()();
  static std::atomic<u64> drawn = 0;
  return random_bits(stream, drawn++) | 1;
}

}  // namespace opgauge::gpu_kernels
