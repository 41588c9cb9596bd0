#include "cases/fill/blocks.hpp"

#include <algorithm>
#include <array>

#include "core/packing.hpp"
#include "core/parallel.hpp"

namespace opgauge {
namespace {

template <class T, class Store>
void fill_in_blocks(const Tensor& tensor, const BlockMaker<T>& make, Store store) {
  parallel_ranges(tensor.size(), 1 << 16, [&](std::int64_t begin, std::int64_t end) {
    std::array<T, 1024> buffer;
    for (std::int64_t first = begin; first < end; first += std::ssize(buffer)) {
      const std::span<T> block(buffer.data(), std::min(std::ssize(buffer), end - first));
      make(first, block);
      store(first, block);
    }
  });
}

template <class Element, class T>
void store_block(Tensor& tensor, std::int64_t first, std::span<T> block) {
  std::copy(block.begin(), block.end(), tensor.data<Element>() + first);
}

}  // namespace

void fill_with_words(Tensor& tensor, const BlockMaker<std::uint64_t>& make) {
  fill_in_blocks(tensor, make, [&](std::int64_t first, std::span<std::uint64_t> block) {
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
  fill_in_blocks(tensor, make, [&](std::int64_t first, std::span<double> block) {
    if (tensor.dtype() == DType::float32) return store_block<float>(tensor, first, block);
    for (const double value : block) tensor.set(first++, value);
  });
}

}  // namespace opgauge
