#include "core/blocks.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>

#include "core/packing.hpp"
#include "core/parallel.hpp"

namespace opgauge {
namespace {

template <class T, class Store>
void for_each_block(const Tensor& tensor, const BlockMaker<T>& make, Store store) {
  parallel_ranges(tensor.size(), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    std::array<T, most_in_a_block> buffer;
    for (std::int64_t first = begin; first < end; first += std::ssize(buffer)) {
      const std::span<T> block(buffer.data(), std::min(std::ssize(buffer), end - first));
      make(first, block);
      store(first, block);
    }
  });
}

// A loop of a fixed length is vectorised at -O2.
template <class From, class To>
void convert_block(const From* __restrict from, std::size_t count, To* __restrict to) {
  if (count == most_in_a_block) {
    std::copy_n(from, most_in_a_block, to);
  } else {
    std::copy_n(from, count, to);
  }
}

template <class Element, class T>
void store_block(Tensor& tensor, std::int64_t first, std::span<T> block) {
  convert_block(block.data(), block.size(), tensor.data<Element>() + first);
}

}  // namespace

void fill_with_words(Tensor& tensor, const BlockMaker<std::uint64_t>& make) {
  for_each_block(tensor, make, [&](std::int64_t first, std::span<std::uint64_t> block) {
    switch (size_of(tensor.dtype())) {
      case 1:
        return store_block<std::uint8_t>(tensor, first, block);
      case 2:
        return store_block<std::uint16_t>(tensor, first, block);
      case 4:
        return store_block<std::uint32_t>(tensor, first, block);
      default:
        return store_block<std::uint64_t>(tensor, first, block);
    }
  });
  clear_unused_bits(tensor);
}

void fill_with_reals(Tensor& tensor, const BlockMaker<double>& make) {
  for_each_block(tensor, make, [&](std::int64_t first, std::span<double> block) {
    if (tensor.dtype() == DType::float32) return store_block<float>(tensor, first, block);
    for (const double value : block) tensor.set(first++, value);
  });
}

void read_reals(const Tensor& tensor, std::int64_t first, std::span<double> block) {
  if (tensor.dtype() == DType::float32) {
    return convert_block(tensor.data<float>() + first, block.size(), block.data());
  }
  for (double& value : block) value = tensor.get(first++);
}

Domain range_of(const Tensor& tensor) {
  Domain range{INFINITY, -INFINITY};
  std::mutex mutex;
  const auto widen = [&](std::int64_t /*first*/, std::span<double> block) {
    Domain own{INFINITY, -INFINITY};
    for (const double value : block) own = {std::min(own.low, value), std::max(own.high, value)};
    const std::scoped_lock lock(mutex);
    range = {std::min(range.low, own.low), std::max(range.high, own.high)};
  };
  for_each_block<double>(tensor, std::bind_front(read_reals, std::cref(tensor)), widen);
  return range;
}

}  // namespace opgauge
