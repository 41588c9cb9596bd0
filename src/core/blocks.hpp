// Goes over a tensor on all threads, a block at a time, so that the dtype is looked at once per
// block.
#pragma once

#include <functional>
#include <span>

#include "core/domain.hpp"
#include "core/tensor.hpp"

namespace opgauge {

inline constexpr std::size_t most_in_a_block = 1024;

template <class T>
using BlockMaker = std::function<void(std::int64_t first, std::span<T> block)>;

// Each element takes the low bits of its word.
void fill_with_words(Tensor& tensor, const BlockMaker<std::uint64_t>& make);
// Converts as store_double does.
void fill_with_reals(Tensor& tensor, const BlockMaker<double>& make);

// On this thread.
void read_reals(const Tensor& tensor, std::int64_t first, std::span<double> block);
// Of a real tensor. It passes over NaN.
Domain range_of(const Tensor& tensor);

template <class ValueAt>
auto by_index(ValueAt value_at) {
  return [value_at](std::int64_t first, auto block) {
    const ValueAt local = value_at;  // which the block cannot alias, so it stays in registers
    for (auto& element : block) element = local(first++);
  };
}

}  // namespace opgauge
