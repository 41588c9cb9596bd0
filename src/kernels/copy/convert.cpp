#include "kernels/copy/convert.hpp"

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "kernels/copy/checks.hpp"
#include "kernels/thread_pool.hpp"
#include "opgauge/buffer.hpp"
#include "opgauge/copy.hpp"

namespace opgauge::kernels {
namespace {

constexpr std::int64_t most_in_a_block = 32 << 10;

// Halves whichever axis is longest on its tighter side, so that both sides keep long runs.
Shape block_for(Shape block, const Shape& from_strides, const Shape& to_strides) {
  while (element_count(block) > most_in_a_block) {
    std::size_t longest = 0;
    std::int64_t reach = 0;
    for (std::size_t axis = 0; axis < block.size(); ++axis) {
      std::int64_t step = std::abs(to_strides[axis]);
      if (from_strides[axis] != 0) step = std::min(step, std::abs(from_strides[axis]));
      if (block[axis] == 1 || step * block[axis] <= reach) continue;
      longest = axis;
      reach = step * block[axis];
    }
    block[longest] = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(block[longest]) / 2);
  }
  return block;
}

std::pair<std::uintptr_t, std::uintptr_t> span_of(const Layout& layout, const std::byte* data) {
  const auto [elements, origin] = footprint_of(layout);
  const std::uintptr_t begin =
      reinterpret_cast<std::uintptr_t>(data) - origin * size_of(layout.dtype);
  return {begin, begin + elements * size_of(layout.dtype)};
}

}  // namespace

Conversion::Conversion(const TensorView& source, const MutableTensorView& destination)
    : from_dtype_(source.dtype),
      to_dtype_(destination.dtype),
      from_(static_cast<const std::byte*>(source.data)),
      to_(static_cast<std::byte*>(destination.data)) {
  for (const DType dtype : {from_dtype_, to_dtype_}) {
    if (dtype < DType::complex64 && is_floating(dtype) && !is_sub_byte(dtype)) continue;
    fail<std::invalid_argument>(
        "copy: the source is {}, but the destination is {}, and only floats of 8 bits or more "
        "convert",
        name_of(from_dtype_), name_of(to_dtype_));
  }
  checked_view({nullptr, wider_dtype(), source.shape, source.strides},
               {nullptr, wider_dtype(), destination.shape, destination.strides});
  const Shape from_strides = layout_of(source).explicit_strides();
  const Shape to_strides = layout_of(destination).explicit_strides();
  std::vector<std::size_t> order(source.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::abs(to_strides[a]) > std::abs(to_strides[b]);
  });
  for (const std::size_t axis : order) {
    if (source.shape[axis] == 1) continue;
    shape_.push_back(source.shape[axis]);
    from_strides_.push_back(from_strides[axis]);
    to_strides_.push_back(to_strides[axis]);
  }
  block_ = block_for(shape_, from_strides_, to_strides_);
}

bool Conversion::overlaps() const {
  if (element_count(shape_) == 0) return false;
  require_data(from_, to_);
  const auto [from_begin, from_end] = span_of({from_dtype_, shape_, from_strides_}, from_);
  const auto [to_begin, to_end] = span_of({to_dtype_, shape_, to_strides_}, to_);
  return from_begin < to_end && to_begin < from_end;
}

void Conversion::run(int threads) const {
  if (element_count(shape_) == 0) return;
  std::int64_t blocks = 1;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis)
    blocks *= (shape_[axis] + block_[axis] - 1) / block_[axis];
  threads = static_cast<int>(std::clamp<std::int64_t>(blocks / 2, 1, threads));
  const std::size_t room =
      element_count(block_) * (size_of(from_dtype_) + size_of(to_dtype_)) + 2 * line_bytes;
  const Buffer scratch(threads * room);
  const std::int64_t tasks = std::min<std::int64_t>(blocks, std::int64_t{16} * threads);
  parallel_for(tasks, threads, [&](std::int64_t task, int worker) {
    std::byte* const own =
        static_cast<std::byte*>(scratch.data()) + worker * room / line_bytes * line_bytes;
    for (std::int64_t block = blocks * task / tasks; block < blocks * (task + 1) / tasks; ++block)
      run_block(block, own);
  });
}

// Gathers, converts and scatters. A side that is dense within the block skips its step.
void Conversion::run_block(std::int64_t number, std::byte* scratch) const {
  const std::byte* from = from_;
  std::byte* to = to_;
  Shape shape(shape_.size());
  std::int64_t count = 1;
  bool gathers = false;
  bool scatters = false;
  for (std::size_t axis = shape.size(); axis-- > 0; count *= shape[axis]) {
    const std::int64_t blocks = (shape_[axis] + block_[axis] - 1) / block_[axis];
    const std::int64_t first = number % blocks * block_[axis];
    number /= blocks;
    shape[axis] = std::min(block_[axis], shape_[axis] - first);
    from += first * from_strides_[axis] * static_cast<std::int64_t>(size_of(from_dtype_));
    to += first * to_strides_[axis] * static_cast<std::int64_t>(size_of(to_dtype_));
    gathers |= shape[axis] > 1 && from_strides_[axis] != count;
    scatters |= shape[axis] > 1 && to_strides_[axis] != count;
  }
  std::byte* const converted = scatters ? scratch + count * size_of(from_dtype_) : to;
  if (gathers) copy({from, from_dtype_, shape, from_strides_}, {scratch, from_dtype_, shape}, {1});
  convert_floats(from_dtype_, gathers ? scratch : from, to_dtype_, converted, count);
  if (scatters) copy({converted, to_dtype_, shape}, {to, to_dtype_, shape, to_strides_}, {1});
}

}  // namespace opgauge::kernels
