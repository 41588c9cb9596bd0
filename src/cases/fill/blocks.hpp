// Fills a tensor on all threads, a block at a time, so that the dtype is looked at once per block.
#pragma once

#include <functional>
#include <span>

#include "core/tensor.hpp"

namespace opgauge {

template <class T>
using BlockMaker = std::function<void(std::int64_t first, std::span<T> block)>;

// Each element takes the low bits of its word.
void fill_with_words(Tensor& tensor, const BlockMaker<std::uint64_t>& make);
// Converts as store_double does.
void fill_with_reals(Tensor& tensor, const BlockMaker<double>& make);

template <class ValueAt>
auto by_index(ValueAt value_at) {
  return [value_at](std::int64_t first, auto block) {
    const ValueAt local = value_at;  // which the block cannot alias, so it stays in registers
    for (auto& element : block) element = local(first++);
  };
}

// Maps random bits evenly to [0, last].
inline std::uint64_t scale_bits(std::uint64_t bits, std::uint64_t last) {
  return static_cast<std::uint64_t>((static_cast<__uint128_t>(bits) * last + bits) >> 64);
}

}  // namespace opgauge
