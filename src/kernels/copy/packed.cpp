#include "kernels/copy/packed.hpp"

#include "kernels/copy/checks.hpp"
#include "opgauge/buffer.hpp"

namespace opgauge::kernels {
namespace {

// Sets the span, and gives the side as it lies in those bytes once they are unpacked.
template <class View>
ByteSide unpacked_side(const View& view, std::int64_t first, PackedCopy::Span& span) {
  const Layout layout{DType::uint8, Shape(view.shape.begin(), view.shape.end()),
                      Shape(view.strides.begin(), view.strides.end())};
  const Footprint footprint = footprint_of(layout);
  const int per_byte = 8 / bit_size_of(view.dtype);
  const std::int64_t lowest = first - footprint.origin;
  const std::int64_t skipped = lowest & (per_byte - 1);
  span = {(lowest - skipped) / per_byte,
          static_cast<std::size_t>((skipped + footprint.elements + per_byte - 1) / per_byte)};
  return {layout, skipped + footprint.origin};
}

void copy_bytes(const PackedCopy& plan, const void* source, void* destination,
                const CopyOptions& options) {
  const auto& [from, from_offset] = plan.from;
  const auto& [to, to_offset] = plan.to;
  copy({static_cast<const std::byte*>(source) + from_offset, from.dtype, from.shape, from.strides},
       {static_cast<std::byte*>(destination) + to_offset, to.dtype, to.shape, to.strides}, options);
}

}  // namespace

PackedCopy::PackedCopy(const TensorView& source, std::int64_t first,
                       const MutableTensorView& destination) {
  // It takes each element for a byte, so its offsets count elements.
  const model::CopyView view = checked_view(source, destination);
  const int per_byte = 8 / bit_size_of(source.dtype);
  std::int64_t steps = view.width | (first + view.src_offset) | view.dst_offset;
  for (const model::CopyAxis& axis : view.axes) steps |= axis.src | axis.dst;
  moves_whole_bytes = view.axes.empty() || steps % per_byte == 0;
  if (!moves_whole_bytes) {
    from = unpacked_side(source, first, read);
    to = unpacked_side(destination, 0, written);
    keeps_other_bits = element_count(to.layout.shape) != std::int64_t(written.bytes) * per_byte;
    return;
  }

  from = {{DType::uint8}, (first + view.src_offset) / per_byte};
  to = {{DType::uint8}, view.dst_offset / per_byte};
  const auto add_axis = [this](std::int64_t extent, std::int64_t from_step, std::int64_t to_step) {
    from.layout.shape.push_back(extent);
    from.layout.strides.push_back(from_step);
    to.layout.shape.push_back(extent);
    to.layout.strides.push_back(to_step);
  };
  add_axis(view.axes.empty() ? 0 : view.width / per_byte, 1, 1);
  for (const model::CopyAxis& axis : view.axes) {
    add_axis(axis.extent, axis.src / per_byte, axis.dst / per_byte);
  }
}

void copy_from(const TensorView& source, std::int64_t first, const MutableTensorView& destination,
               const CopyOptions& options) {
  const auto* data = static_cast<const std::uint8_t*>(source.data);
  if (!is_sub_byte(source.dtype)) {
    const std::int64_t offset = first * static_cast<std::int64_t>(size_of(source.dtype));
    return copy({data + offset, source.dtype, source.shape, source.strides}, destination, options);
  }
  const PackedCopy plan(source, first, destination);
  if (plan.moves_whole_bytes) return copy_bytes(plan, data, destination.data, options);

  require_data(source.data, destination.data);
  const int bits = bit_size_of(source.dtype);
  auto* written = static_cast<std::uint8_t*>(destination.data) + plan.written.offset;
  const Buffer from(plan.read.bytes * 8 / bits);
  const Buffer to(plan.written.bytes * 8 / bits);
  auto* unpacked = static_cast<std::uint8_t*>(to.data());
  unpack_bytes(bits, data + plan.read.offset, plan.read.bytes,
               static_cast<std::uint8_t*>(from.data()));
  if (plan.keeps_other_bits) unpack_bytes(bits, written, plan.written.bytes, unpacked);
  copy_bytes(plan, from.data(), unpacked, options);
  pack_bytes(bits, unpacked, plan.written.bytes, written);
}

}  // namespace opgauge::kernels
