#include "kernels/copy/packed.hpp"

#include "gpu_kernels/copy/copy.hpp"

namespace opgauge::gpu_kernels {
namespace {

#include "gpu_kernels/copy/packed.cl"

std::string packing_text(int /*variant*/) {
  return
#include "packed.cl.inc"
      ;
}

DeviceView view_of_side(const kernels::ByteSide& side, void* memory, i64 offset) {
  return {{memory, side.layout.dtype, side.layout.shape, side.layout.strides},
          offset + side.offset};
}

}  // namespace

GroupProgram packing_program() {
  return {packing_text};
}

void copy_from(Queue& queue, const DeviceView& source, i64 first, const DeviceView& destination) {
  const DType dtype = source.view.dtype;
  if (!is_sub_byte(dtype)) {
    const i64 offset = source.offset + first * static_cast<i64>(size_of(dtype));
    return copy(queue, {source.view, offset}, destination);
  }
  const kernels::PackedCopy plan(source.readable(), first, destination.view);
  if (plan.moves_whole_bytes) {
    return copy(queue, view_of_side(plan.from, source.view.data, source.offset),
                view_of_side(plan.to, destination.view.data, destination.offset));
  }

  const int bits = bit_size_of(dtype);
  const auto convert = [&](const char* kernel, const DeviceView& side,
                           kernels::PackedCopy::Span span, void* elements) {
    const PackingJob job{side.offset + span.offset, static_cast<i64>(span.bytes), bits};
    void* const buffers[] = {side.view.data, elements};
    queue.launch(packing_program(), kernel, divide_up(job.bytes, group_size), bytes_of(job),
                 buffers);
  };
  const std::shared_ptr<void> from = queue.allocate(plan.read.bytes * 8 / bits);
  const std::shared_ptr<void> to = queue.allocate(plan.written.bytes * 8 / bits);
  convert("unpack_elements", source, plan.read, from.get());
  if (plan.keeps_other_bits) convert("unpack_elements", destination, plan.written, to.get());
  copy(queue, view_of_side(plan.from, from.get(), 0), view_of_side(plan.to, to.get(), 0));
  convert("pack_elements", destination, plan.written, to.get());
}

}  // namespace opgauge::gpu_kernels
