// Copies the chosen slices to the output, reading the input along its rows.
#include <bit>

#include "kernels/unique/slices.hpp"

namespace opgauge::kernels {
namespace {

constexpr size_t gather_grain_bytes = 65536;

// A run is one slice's `inner` elements at one outer position. These copy the runs at `index`.

template <class Word>
void gather_words(const std::byte* row, int64_t stride, const int64_t* index, size_t count,
                  Word* to) {
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i) to[i] = load_stored<Word>(row + index[i] * stride);
}

// Runs of Half to 2 * Half bytes, as two moves that may overlap.
template <size_t Half>
void gather_short_runs(const std::byte* row, int64_t stride, size_t bytes, const int64_t* index,
                       size_t count, std::byte* to) {
  constexpr size_t ahead = 16;
  for (size_t i = 0; i < count; ++i, to += bytes) {
    if (i + ahead < count) __builtin_prefetch(row + index[i + ahead] * stride);
    const std::byte* const from = row + index[i] * stride;
    std::memcpy(to, from, Half);
    std::memcpy(to + bytes - Half, from + bytes - Half, Half);
  }
}

void gather_dense_runs(const std::byte* row, int64_t stride, size_t bytes, const int64_t* index,
                       size_t count, std::byte* to) {
  constexpr size_t prefetched_bytes = 256;
  constexpr size_t ahead = 4;
  for (size_t i = 0; i < count; ++i) {
    const std::byte* const later = row + index[std::min(i + ahead, count - 1)] * stride;
    for (size_t line = 0; line < std::min(bytes, prefetched_bytes); line += 64) {
      __builtin_prefetch(later + line);
    }
    std::memcpy(to + i * bytes, row + index[i] * stride, bytes);
  }
}

template <class Word>
void gather_strided_runs(const std::byte* row, int64_t stride, Extent inner, const int64_t* index,
                         size_t count, Word* to) {
  for (size_t i = 0; i < count; ++i) {
    const std::byte* const run = row + index[i] * stride;
    for (size_t j = 0; j < inner.size; ++j) *to++ = load_stored<Word>(run + inner.offset(j));
  }
}

void gather_runs(const Slices& slices, const std::byte* row, const int64_t* index, size_t count,
                 std::byte* to) {
  const size_t width = size_of(slices.dtype);
  const size_t bytes = slices.inner.size * width;
  const int64_t stride = slices.axis.stride;
  if (slices.inner.size > 1 && slices.inner.stride != static_cast<int64_t>(width)) {
    with_width(width, [&]<class Word>(Word) {
      gather_strided_runs(row, stride, slices.inner, index, count, reinterpret_cast<Word*>(to));
    });
  } else if (bytes <= 8 && std::has_single_bit(bytes)) {
    with_width(bytes, [&]<class Word>(Word) {
      gather_words(row, stride, index, count, reinterpret_cast<Word*>(to));
    });
  } else if (bytes <= 64) {
    constexpr decltype(&gather_dense_runs) by_size[] = {gather_short_runs<2>, gather_short_runs<4>,
                                                        gather_short_runs<8>, gather_short_runs<16>,
                                                        gather_short_runs<32>};
    by_size[std::bit_width(bytes - 1) - 2](row, stride, bytes, index, count, to);
  } else {
    gather_dense_runs(row, stride, bytes, index, count, to);
  }
}

// For an inner axis whose runs are single words. Many rows share one list of narrow offsets, and
// each is fetched in order, ahead of the scattered reads from it.
template <class Word>
void gather_rows(const Slices& slices, const Array<int64_t>& index, int threads, Word* values) {
  const size_t groups = index.size();
  const Array<uint32_t> offsets(groups);
  for (size_t i = 0; i < groups; ++i) offsets[i] = slices.axis.offset(index[i]);
  const size_t row_bytes = slices.axis.offset(slices.count());
  constexpr size_t batch = 16;
  const size_t ahead =
      groups < batch || row_bytes > 256 * groups / 4 ? 0 : row_bytes / (groups / batch);
  Chunks(slices.outer.size, gather_grain_bytes / 4 / groups + 1, threads).each([&](Chunk chunk) {
    const uint32_t* const places = offsets.data();
    for (size_t row = chunk.begin; row < chunk.end; ++row) {
      const std::byte* const from = slices.data + slices.outer.offset(row);
      const std::byte* next = row + 1 < chunk.end ? from + slices.outer.stride : from;
      Word* const to = values + row * groups;
      size_t i = 0;
      for (; i + batch <= groups; i += batch, next += ahead) {
        for (size_t line = 0; line < ahead; line += 64) __builtin_prefetch(next + line, 0, 2);
#pragma GCC unroll 16
        for (size_t j = i; j < i + batch; ++j) to[j] = load_stored<Word>(from + places[j]);
      }
      for (; i < groups; ++i) to[i] = load_stored<Word>(from + places[i]);
    }
  });
}

}  // namespace

Buffer gather_slices(const Slices& slices, const Array<int64_t>& index, int threads) {
  const size_t run_bytes = slices.inner.size * size_of(slices.dtype);
  const size_t groups = index.size();
  const size_t runs = slices.outer.size * groups;
  Buffer values(runs * run_bytes);
  auto* const to = static_cast<std::byte*>(values.data());
  if (slices.outer.size >= 8 && slices.inner.size == 1 && slices.has_narrow_offsets()) {
    with_width(run_bytes, [&]<class Word>(Word) {
      gather_rows(slices, index, threads, reinterpret_cast<Word*>(to));
    });
    return values;
  }
  const size_t grain = gather_grain_bytes / std::max<size_t>(run_bytes, 8) + 1;
  Chunks(runs, grain, threads).each([&](Chunk chunk) {
    size_t row = chunk.begin / groups;
    for (size_t run = chunk.begin; run < chunk.end; run = ++row * groups) {
      const size_t first = run - row * groups;
      gather_runs(slices, slices.data + slices.outer.offset(row), &index[first],
                  std::min(groups - first, chunk.end - run), to + run * run_bytes);
    }
  });
  return values;
}

}  // namespace opgauge::kernels
