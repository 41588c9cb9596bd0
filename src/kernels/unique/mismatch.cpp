// Finds where slices first differ. Bits are compared first, and keys only where bits differ.
#include <atomic>
#include <cstdlib>

#include "kernels/unique/slices.hpp"

namespace opgauge::kernels {
namespace {

constexpr size_t compare_grain_bytes = 65536;

bool same_value(DType dtype, const std::byte* a, const std::byte* b) {
  return key_at(dtype, a) == key_at(dtype, b);
}

// The first place from `begin` at which two runs differ in value, or their size.
size_t mismatch_in_run(DType dtype, const std::byte* a, const std::byte* b, Extent run,
                       size_t begin) {
  const size_t width = size_of(dtype);
  for (size_t i = begin; i < run.size; ++i) {
    if (run.stride == static_cast<int64_t>(width)) {
      i += first_difference(a + i * width, b + i * width, (run.size - i) * width) >>
           __builtin_ctzll(width);
    } else {
      with_width(width, [&]<class Word>(Word) {
        while (i < run.size &&
               load_stored<Word>(a + run.offset(i)) == load_stored<Word>(b + run.offset(i))) {
          ++i;
        }
      });
    }
    if (i < run.size && !same_value(dtype, a + run.offset(i), b + run.offset(i))) return i;
  }
  return run.size;
}

// Slices and the firsts of their groups, as byte offsets.
struct SlicePair {
  uint32_t own;
  uint32_t first;
};

// Compares the pairs at one position, and drops those that differ. Returns how many remain.
template <class Word>
size_t compare_across(const Slices& slices, size_t position, SlicePair* pairs, size_t count,
                      int64_t* mismatches) {
  const std::byte* const row = slices.address(0, position);
  const auto difference = [=](size_t i) {
    return load_stored<Word>(row + pairs[i].own) ^ load_stored<Word>(row + pairs[i].first);
  };
  constexpr size_t batch = 16;
  // The next row is fetched in order, ahead of the scattered reads from it.
  const std::byte* const next = slices.address(0, std::min(position + 1, slices.length() - 1));
  for (size_t i = 0; i < count;) {
    for (; i + batch <= count; i += batch) {
      __builtin_prefetch(next + pairs[i].own, 0, 2);
      __builtin_prefetch(next + pairs[i + batch / 2].own, 0, 2);
      Word differences = 0;
#pragma GCC unroll 16
      for (size_t j = 0; j < batch; ++j) differences |= difference(i + j);
      if (differences) break;
    }
    for (size_t checked = 0; checked < batch && i < count; ++checked) {
      if (!difference(i) || same_value(slices.dtype, row + pairs[i].own, row + pairs[i].first)) {
        ++i;
        continue;
      }
      // Threads take different positions; the least one stands.
      const std::atomic_ref least(mismatches[pairs[i].own / slices.axis.stride]);
      for (int64_t seen = least; static_cast<int64_t>(position) < seen;) {
        if (least.compare_exchange_weak(seen, position)) break;
      }
      pairs[i] = pairs[--count];
    }
  }
  return count;
}

// Where slices are interleaved in memory, all are compared at one position before the next.
void compare_by_position(const Slices& slices, const Groups& groups, size_t begin, int threads,
                         int64_t* mismatches) {
  const size_t tied = slices.count() - groups.size;
  std::fill_n(mismatches, slices.count(), slices.length());
  // Each thread's list of pairs must be small beside the part of the input that it reads.
  const size_t grain = std::max(compare_grain_bytes / 4 / tied + 1, 16 / size_of(slices.dtype));
  Chunks(slices.length() - begin, grain, threads, 1).each([&](Chunk chunk) {
    const Array<SlicePair> pairs(tied);
    size_t count = 0;
    for (size_t slice = 0; slice < slices.count(); ++slice) {
      const size_t first = groups.index[groups.inverse[slice]];
      if (first != slice)
        pairs[count++] = {static_cast<uint32_t>(slices.axis.offset(slice)),
                          static_cast<uint32_t>(slices.axis.offset(first))};
    }
    with_width(size_of(slices.dtype), [&]<class Word>(Word) {
      for (size_t i = chunk.begin; i < chunk.end && count > 0; ++i) {
        count = compare_across<Word>(slices, begin + i, pairs.data(), count, mismatches);
      }
    });
  });
}

}  // namespace

size_t find_mismatch(const Slices& slices, size_t a, size_t b, size_t begin) {
  const std::byte* const left = slices.address(a, 0);
  const std::byte* const right = slices.address(b, 0);
  const auto [data, dtype, outer, axis, inner] = slices;
  if (outer.size == 1) return mismatch_in_run(dtype, left, right, inner, begin);
  if (inner.size == 1) return mismatch_in_run(dtype, left, right, outer, begin);
  for (size_t row = begin / inner.size, from = begin % inner.size; row < outer.size; ++row) {
    const size_t place = mismatch_in_run(dtype, left + outer.offset(row), right + outer.offset(row),
                                         inner, std::exchange(from, 0));
    if (place < inner.size) return row * inner.size + place;
  }
  return slices.length();
}

Array<int64_t> find_mismatches(const Slices& slices, const Groups& groups, size_t begin,
                               int threads) {
  Array<int64_t> mismatches(slices.count());
  const Extent last = slices.inner.size > 1 ? slices.inner : slices.outer;
  const int64_t apart = slices.axis.stride;
  if (slices.has_narrow_offsets() &&
      (apart < std::abs(last.stride) || (apart < 32 && slices.outer.size > 1))) {
    compare_by_position(slices, groups, begin, threads, mismatches.data());
    return mismatches;
  }
  const size_t length = slices.length();
  const size_t grain = compare_grain_bytes / std::max<size_t>(length * size_of(slices.dtype), 64);
  Chunks(slices.count(), grain + 1, threads, 16).each([&](Chunk chunk) {
    constexpr size_t ahead = 8;
    for (size_t slice = chunk.begin; slice < chunk.end; ++slice) {
      if (slice + 2 * ahead < chunk.end) {
        __builtin_prefetch(&groups.index[groups.inverse[slice + 2 * ahead]]);
        __builtin_prefetch(slices.address(groups.index[groups.inverse[slice + ahead]], begin));
      }
      const size_t first = groups.index[groups.inverse[slice]];
      mismatches[slice] = first == slice ? length : find_mismatch(slices, slice, first, begin);
    }
  });
  return mismatches;
}

}  // namespace opgauge::kernels
