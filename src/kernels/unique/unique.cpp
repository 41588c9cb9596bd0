// The entry point: checks the arguments, reduces the layout, and turns groups into outputs.
#include "opgauge/unique.hpp"

#include <stdexcept>
#include <string>

#include "core/dtype.hpp"
#include "kernels/unique/slices.hpp"
#include "opgauge/copy.hpp"

namespace opgauge {
namespace kernels {
namespace {

constexpr int most_unique_threads = 1024;

[[noreturn]] void refuse_unique(const std::string& cause) {
  throw std::invalid_argument("unique: " + cause);
}

// Axes [begin, end) as one, if a single stride steps through them in row-major order.
std::optional<Extent> merge_axes(const TensorView& input, size_t begin, size_t end) {
  Extent merged{1, static_cast<int64_t>(size_of(input.dtype))};
  if (input.strides.empty()) {
    for (size_t i = begin; i < input.shape.size(); ++i) {
      i < end ? merged.size *= input.shape[i] : merged.stride *= input.shape[i];
    }
    return merged;
  }
  for (size_t i = end; i-- > begin;) {
    if (input.shape[i] == 1) continue;
    const int64_t stride = input.strides[i] * static_cast<int64_t>(size_of(input.dtype));
    if (merged.size == 1) merged.stride = stride;
    if (stride != merged.offset(merged.size)) return std::nullopt;
    merged.size *= input.shape[i];
  }
  return merged;
}

template <class Key>
Buffer decode_values(const Keys<Key>& input, KeyGroups<Key>& groups, int threads) {
  const DType dtype = input.dtype;
  if (dtype == key_dtype<Key>) return groups.keys.into_buffer();
  // Some keys stand for several bit patterns, of which the first in the input is wanted.
  const Key* const keys = groups.keys.data();
  const bool floating = is_floating(dtype);
  size_t ambiguous[2], count = 0;
  Key ambiguous_keys[2];
  if (floating || dtype == DType::boolean) {
    for (const Key key : {Key{0}, static_cast<Key>(floating ? nan_key(dtype) : 1)}) {
      ambiguous_keys[count] = key;
      ambiguous[count] = std::lower_bound(keys, keys + groups.size, key) - keys;
      count += ambiguous[count] < groups.size && keys[ambiguous[count]] == key;
    }
  }
  const size_t width = size_of(dtype);
  Buffer values = width == sizeof(Key) ? groups.keys.into_buffer() : Buffer(groups.size * width);
  auto* const to = static_cast<std::byte*>(values.data());
  Chunks(groups.size, 2 * scan_grain, threads).each([&](Chunk chunk) {
    input.loops.decode(dtype, keys + chunk.begin, chunk.end - chunk.begin,
                       to + chunk.begin * width);
  });
  for (size_t i = 0; i < count; ++i) {
    const size_t group = ambiguous[i];
    const size_t first = groups.index
                             ? groups.index[group]
                             : input.find(ambiguous_keys[i], groups.input_ascends ? group : 0);
    require_steady(first < input.size);
    std::memcpy(to + ambiguous[i] * width, input.address(first), width);
  }
  return values;
}

Buffer copy_of(const std::byte* data, size_t bytes, int threads) {
  Buffer copy(bytes);
  Chunks(bytes, 4 * scan_grain, threads, 1).each([&](Chunk chunk) {
    std::memcpy(&copy.as<std::byte>()[chunk.begin], data + chunk.begin, chunk.end - chunk.begin);
  });
  return copy;
}

template <class Key>
SliceGroups group_elements(const Slices& slices, Request request) {
  const Keys<Key> keys = slices.column<Key>(0);
  request.omits_input = keys.stride == static_cast<int64_t>(size_of(keys.dtype));
  KeyGroups<Key> groups = group_keys(keys, request);
  Buffer values = groups.keys ? decode_values(keys, groups, request.threads)
                              : copy_of(keys.data, keys.size * keys.stride, request.threads);
  return {std::move(groups), std::move(values)};
}

// Ascending, with all NaNs equal. The index is there, if the values are not.
SliceGroups group_any(const Slices& slices, const Request& request) {
  if (slices.length() > 1) return group_slices(slices, request);
  return size_of(slices.dtype) == 8 ? group_elements<int64_t>(slices, request)
                                    : group_elements<int32_t>(slices, request);
}

// Which of the dense `values` hold a NaN; empty if none does.
template <class Key>
std::vector<bool> find_nan_groups(const Slices& slices, const Buffer& values, size_t groups) {
  const size_t width = size_of(slices.dtype);
  const Keys<Key> keys{static_cast<const std::byte*>(values.data()), slices.dtype,
                       static_cast<int64_t>(width), values.bytes() / width};
  const auto nan = static_cast<Key>(nan_key(slices.dtype));
  std::vector<bool> marked;
  keys.each_block(0, keys.size, [&](size_t begin, const Key* block, size_t count) {
    for (size_t i = 0; (i += keys.loops.find(block + i, count - i, nan)) < count; ++i) {
      marked.resize(groups);
      marked[(begin + i) / slices.inner.size % groups] = true;
    }
    return true;
  });
  return marked;
}

SliceGroups unique_slices(const Slices& slices, const Request& request,
                          const UniqueOptions& options) {
  if (options.consecutive) return group_consecutive(slices, request, options.equal_nan);
  const bool split_nans = !options.equal_nan && is_floating(slices.dtype);
  SliceGroups groups = group_any(slices, request);
  const auto ensure_values = [&] {
    if (!groups.values.data()) groups.values = gather_slices(slices, groups.index, request.threads);
  };
  if (split_nans) {
    ensure_values();
    const auto find =
        size_of(slices.dtype) == 8 ? find_nan_groups<int64_t> : find_nan_groups<int32_t>;
    if (const std::vector<bool> marked = find(slices, groups.values, groups.size);
        !marked.empty()) {
      if (!groups.inverse || !groups.counts) {
        groups = {};
        groups = group_any(slices, {true, true, true, request.threads});
        require_steady(groups.size == marked.size());
      }
      groups.values = {};
      split_groups(groups, marked);
      recount(groups, {.index = true, .counts = request.counts});
    }
  }
  if (!request.inverse) groups.inverse = {};
  if (!options.sorted && groups.index && order_by_appearance(groups, request.threads))
    groups.values = {};
  ensure_values();
  return groups;
}

// Nothing if it needs a dense copy of its own.
std::optional<SliceGroups> unique_in_place(const std::optional<Slices>& slices,
                                           const Request& request, const UniqueOptions& options) {
  try {
    return slices ? std::optional(unique_slices(*slices, request, options)) : std::nullopt;
  } catch (const InputChanged&) {
    return std::nullopt;
  }
}

// No elements: there is no slice, or all are equal.
SliceGroups unique_empty(size_t count, const Request& request) {
  SliceGroups groups;
  groups.values = Buffer(0);
  groups.size = count > 0;
  if (request.index) groups.index = Array<int64_t>(groups.size, 0);
  if (request.inverse) groups.inverse = Array<int64_t>(count, 0);
  if (request.counts) groups.counts = Array<int64_t>(groups.size, count);
  return groups;
}

}  // namespace

size_t check_unique_input(const TensorView& input, const UniqueOptions& options) {
  const auto rank = static_cast<int64_t>(input.shape.size());
  if (input.dtype > DType::float64) refuse_unique("the dtype is unknown");
  if (!input.strides.empty() && input.strides.size() != input.shape.size()) {
    refuse_unique(std::to_string(input.strides.size()) + " strides for a tensor of rank " +
                  std::to_string(rank));
  }
  if (options.axis && (*options.axis < -rank || *options.axis >= rank)) {
    refuse_unique("axis " + std::to_string(*options.axis) +
                  " is out of range for a tensor of rank " + std::to_string(rank));
  }
  if (!is_basic(input.dtype)) {
    refuse_unique(std::string(name_of(input.dtype)) + " is not among its dtypes");
  }
  if (options.threads < 0) {
    refuse_unique("threads must not be negative, but is " + std::to_string(options.threads));
  }
  int64_t bytes = size_of(input.dtype);
  bool empty = false;
  for (const int64_t extent : input.shape) {
    if (extent < 0) refuse_unique("the extent " + std::to_string(extent) + " is negative");
    empty |= extent == 0;
    if (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      refuse_unique("the tensor's size overflows 64 bits");
    }
  }
  if (!empty && !input.data) refuse_unique("the data is null");
  return empty ? 0 : bytes / size_of(input.dtype);
}

std::optional<Slices> as_slices(const TensorView& input, size_t begin, size_t end) {
  const auto outer = merge_axes(input, 0, begin);
  const auto axis = merge_axes(input, begin, end);
  const auto inner = merge_axes(input, end, input.shape.size());
  if (!outer || !axis || !inner) return std::nullopt;
  return Slices{static_cast<const std::byte*>(input.data), input.dtype, *outer, *axis, *inner};
}

}  // namespace kernels

UniqueResult unique(const TensorView& input, const UniqueOptions& options) {
  using namespace kernels;
  const size_t size = check_unique_input(input, options);
  const size_t rank = input.shape.size();
  const size_t begin = options.axis ? (*options.axis + rank) % rank : 0;
  const size_t end = options.axis ? begin + 1 : rank;
  const Request request{options.return_index, options.return_inverse, options.return_counts,
                        std::min(resolve_threads(options.threads), most_unique_threads),
                        !options.sorted};
  SliceGroups groups;
  if (size == 0) {
    groups = unique_empty(options.axis ? input.shape[begin] : 0, request);
  } else if (auto found = unique_in_place(as_slices(input, begin, end), request, options)) {
    groups = std::move(*found);
  } else {
    const Buffer dense(size * size_of(input.dtype));
    copy(input, {dense.data(), input.dtype, input.shape}, {options.threads});
    groups = unique_slices(as_slices({dense.data(), input.dtype, input.shape}, begin, end).value(),
                           request, options);
  }

  UniqueResult result{.count = static_cast<int64_t>(groups.size)};
  if (options.axis) {
    result.shape.assign(input.shape.begin(), input.shape.end());
    result.shape[begin] = result.count;
  } else {
    result.shape = {result.count};
  }
  result.values = std::move(groups.values);
  if (request.index) result.index = groups.index.into_buffer();
  result.inverse = groups.inverse.into_buffer();
  result.counts = groups.counts.into_buffer();
  return result;
}

}  // namespace opgauge
