// The entry point: checks the arguments, reduces the layout, and chooses the method.
#include "gpu_kernels/copy/copy.hpp"
#include "gpu_kernels/unique/call.hpp"
#include "kernels/unique/slices.hpp"

namespace opgauge::gpu_kernels {
namespace {

Codec codec_of(DType dtype) {
  const int width = static_cast<int>(size_of(dtype));
  const bool has_sign = is_floating(dtype) || is_signed_integer(dtype);
  Codec codec{has_sign ? u64{1} << (8 * width - 1) : 0, 0, width, dtype == DType::boolean};
  // The CPU's key for NaN is the one after infinity's bits.
  if (is_floating(dtype)) codec.infinity = kernels::nan_key(dtype) - 1;
  return codec;
}

Slices slices_at(i64 origin, const kernels::Slices& found) {
  return simplified({origin, static_cast<i64>(found.count()), found.axis.stride,
                     static_cast<i64>(found.length()), static_cast<i64>(found.inner.size),
                     found.outer.stride, found.inner.stride});
}

}  // namespace

void unique(Queue& queue, const DeviceView& input, const UniqueOptions& options,
            const AllocateOutput& allocate, const UniqueLimits& limits) {
  const TensorView view = input.readable();
  const std::size_t size = kernels::check_unique_input(view, options);
  if (options.consecutive) throw std::invalid_argument("unique: consecutive is for the CPU alone");
  const std::size_t rank = view.shape.size();
  const std::size_t axis = options.axis ? (*options.axis + rank) % rank : 0;
  UniqueCall call{queue, limits, allocate, {0}, axis};
  if (options.axis) call.values_shape.assign(view.shape.begin(), view.shape.end());
  Job& job = call.job;
  if (size == 0) {
    job.input.count = options.axis ? view.shape[axis] : 0;
  } else if (const auto found = kernels::as_slices(view, axis, options.axis ? axis + 1 : rank)) {
    job.input = slices_at(input.offset, *found);
  } else {
    const std::shared_ptr<void> memory = queue.allocate(size * size_of(view.dtype));
    const DeviceView dense{{memory.get(), view.dtype, view.shape}};
    copy(queue, input, dense);
    return unique(queue, dense, options, allocate, limits);
  }

  call.input = input.view.data;
  job.codec = codec_of(view.dtype);
  job.seed = limits.first_seed.value_or(random_seed());
  job.is_sorted = options.sorted;
  job.splits_nans = !options.equal_nan && is_floating(view.dtype);
  job.of_slices = job.input.length != 1;
  job.wants_index = options.return_index;
  job.wants_inverse = options.return_inverse;
  job.wants_counts = options.return_counts;
  if (job.of_slices != 0 || job.codec.width == 8) call.widths = Widths::wide_keys;
  if (job.input.count > limits.narrow_count) call.widths = Widths::wide;

  if (job.input.count == 0) {
    call.allocate_outputs(0);
  } else if (job.of_slices != 0) {
    unique_of_slices(call);
  } else if (!unique_by_table(call)) {
    unique_by_sorting(call);
  }
}

}  // namespace opgauge::gpu_kernels
