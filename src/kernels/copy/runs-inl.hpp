// Tiles that move run by run or element by element. Included once for each of Highway's targets.
#if defined(OPGAUGE_COPY_RUNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef OPGAUGE_COPY_RUNS_INL
#undef OPGAUGE_COPY_RUNS_INL
#else
#define OPGAUGE_COPY_RUNS_INL
#endif

#include <algorithm>
#include <cstring>

#include "kernels/common/vectors-inl.hpp"
#include "kernels/copy/tile.hpp"

HWY_BEFORE_NAMESPACE();
namespace opgauge::kernels::HWY_NAMESPACE::tiles {

HWY_INLINE void prefetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

HWY_INLINE std::int64_t bytes_to_boundary(const std::byte* address, std::int64_t boundary) {
  return static_cast<std::int64_t>(-reinterpret_cast<std::uintptr_t>(address) & (boundary - 1));
}

// `to` must be aligned to Bytes if it streams.
template <std::int64_t Bytes, bool Streams = false>
HWY_INLINE void move_fixed(std::byte* to, const std::byte* from) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (Bytes >= 16) {
    constexpr std::int64_t step = std::min(Bytes & -Bytes, vector_bytes);
    const hn::FixedTag<std::uint8_t, step> d;
#pragma GCC unroll 16
    for (std::int64_t i = 0; i < Bytes; i += step)
      store_vector<Streams>(load_vector(d, from + i), to + i);
    return;
  }
#endif
  std::memcpy(to, from, Bytes);
}

// Count pieces of 16 bytes in few stores: those that miss the cache queue up, whatever their width.
template <int Count, bool Streams = false, class AddressOf>
HWY_INLINE void move_pieces(std::byte* to, const AddressOf& address_of) {
#if HWY_TARGET != HWY_SCALAR
  constexpr int step = std::min<int>(Count, vector_bytes / 16);
  const hn::FixedTag<std::uint8_t, 16 * step> d;
#pragma GCC unroll 4
  for (int i = 0; i < Count; i += step)
    store_vector<Streams>(load_pieces(d, address_of, i), to + 16 * i);
#else
  for (int i = 0; i < Count; ++i) std::memcpy(to + 16 * i, address_of(i), 16);
#endif
}

HWY_INLINE void move_short(std::byte* to, const std::byte* from, std::int64_t bytes) {
  move_tail<line_bytes / 2>(to, from, bytes);
}

// Calls on_line() for each whole line that it writes. Parts of lines never stream: memory would
// have to merge them with the rest.
template <bool Streams, class OnLine>
HWY_INLINE void move_run(std::byte* to, const std::byte* from, std::int64_t bytes, OnLine on_line) {
  if (bytes <= line_bytes) {
    on_line();
    return move_short(to, from, bytes);
  }
  std::int64_t done = bytes_to_boundary(to, line_bytes);
  if (done != 0) move_short(to, from, done);
  for (; done + line_bytes <= bytes; done += line_bytes) {
    on_line();
    move_fixed<line_bytes, Streams>(to + done, from + done);
  }
  if (done != bytes) {
    on_line();
    move_short(to + done, from + done, bytes - done);
  }
}

class LookaheadCursor {
 public:
  explicit LookaheadCursor(const Lookahead& next) : next_(next) {}

  HWY_INLINE void step() {
    if (HWY_UNLIKELY(address_ >= end_)) {
      if (next_.count == 0) return;
      --next_.count;
      address_ = next_.base + *next_.offsets++;
      end_ = address_ + next_.segment_bytes;
      address_ &= ~std::uintptr_t{line_bytes - 1};
    }
    // A whole tile ahead, so into the second cache.
    __builtin_prefetch(reinterpret_cast<const void*>(address_), 0, 2);
    address_ += line_bytes;
  }

 private:
  Lookahead next_;
  std::uintptr_t address_ = 0;
  std::uintptr_t end_ = 0;
};

template <bool Streams>
void flush_tile(Tile tile, Lookahead next, bool joined) {
  LookaheadCursor cursor(next);
  for (std::int64_t first = 0, end = 1; first < tile.columns; first = end++) {
    while (joined && end < tile.columns &&
           tile.column_dst[end] == tile.column_dst[end - 1] + tile.rows) {
      ++end;
    }
    // A store to a part of a line waits for the line, and holds up all stores behind it.
    constexpr std::int64_t columns_ahead = 8;
    if (end + columns_ahead < tile.columns) {
      const auto later = reinterpret_cast<std::uintptr_t>(tile.dst) +
                         tile.column_dst[end + columns_ahead - (joined ? columns_ahead : 0)];
      if (!Streams || later % line_bytes != 0) prefetch(later);
      if (!joined && (later + tile.rows) % line_bytes != 0) prefetch(later + tile.rows);
    }
    move_run<Streams>(tile.dst + tile.column_dst[first], tile.src + first * tile.src_step,
                      (end - first) * tile.rows, [&]() HWY_ATTR { cursor.step(); });
  }
}

template <std::int64_t Width, bool Streams>
void move_dense_runs(Tile tile) {
  const std::int64_t bytes = tile.rows * Width;
  const std::int64_t columns_ahead = std::max<std::int64_t>(1, 1024 / bytes);
  for (std::int64_t c = 0; c < tile.columns; ++c) {
    const std::byte* from = tile.src + tile.column_src[c];
    // The hardware follows a long run by itself, but cannot guess where the next one starts.
    auto ahead = reinterpret_cast<std::uintptr_t>(tile.src);
    ahead += bytes <= 4096 && c + columns_ahead < tile.columns ? tile.column_src[c + columns_ahead]
                                                               : tile.column_src[c] + 1024;
    move_run<Streams>(tile.dst + tile.column_dst[c], from, bytes, [&]() HWY_ATTR {
      prefetch(ahead);
      ahead += line_bytes;
    });
  }
}

// Runs at even steps that follow one another in the destination, as in a head split. Where that
// lies half a vector off, the end of one run shares a store with the start of the next, so that
// no store straddles two lines.
template <std::int64_t Bytes>
void move_packed_runs(Tile tile) {
  const std::int64_t step = tile.columns > 1 ? tile.column_src[1] - tile.column_src[0] : 0;
  const std::byte* from = tile.src + tile.column_src[0];
  std::byte* to = tile.dst + tile.column_dst[0];
  const std::byte* const last = to + (tile.columns - 1) * Bytes;
  if (bytes_to_boundary(to, 32) != 16) {
    for (; to != last; from += step, to += Bytes) move_fixed<Bytes>(to, from);
  } else {
    move_fixed<16>(to, from);
    for (; to != last; from += step, to += Bytes) {
      move_fixed<Bytes - 32>(to + 16, from + 16);
      move_pieces<2>(to + Bytes - 16,
                     [=](int i) HWY_ATTR { return from + (i == 0 ? Bytes - 16 : step); });
    }
  }
  move_fixed<Bytes>(to, from);
}

// Ignores where lines begin: finding out would cost more than it saves.
template <std::int64_t Width>
void move_short_runs(Tile tile) {
  constexpr std::int64_t step = 32;
  const std::int64_t bytes = tile.rows * Width;
  if (bytes < step) return move_dense_runs<Width, false>(tile);
  for (std::int64_t c = 0; c < tile.columns; ++c) {
    const std::byte* from = tile.src + tile.column_src[c];
    std::byte* to = tile.dst + tile.column_dst[c];
    for (std::int64_t done = 0; done < bytes - step; done += step) {
      move_fixed<step>(to + done, from + done);
    }
    move_fixed<step>(to + bytes - step, from + bytes - step);
  }
}

template <std::int64_t Width>
void move_strided_runs(Tile tile) {
  for (std::int64_t c = 0; c < tile.columns; ++c) {
    const std::byte* from = tile.src + tile.column_src[c];
    std::byte* to = tile.dst + tile.column_dst[c];
#pragma GCC unroll 4
    for (std::int64_t r = 0; r < tile.rows; ++r) {
      std::memcpy(to + r * tile.dst_step, from + r * tile.src_step, Width);
    }
  }
}

// Dense in the destination. With the step known, the compiler makes vector shuffles of it.
template <class T, std::int64_t Step>
void move_stepped_runs(Tile tile) {
  constexpr auto width = static_cast<std::int64_t>(sizeof(T));
  for (std::int64_t c = 0; c < tile.columns; ++c) {
    const std::byte* HWY_RESTRICT from = tile.src + tile.column_src[c];
    std::byte* HWY_RESTRICT to = tile.dst + tile.column_dst[c];
    T value;
    if constexpr (Step == 0) std::memcpy(&value, from, width);
    for (std::int64_t r = 0; r < tile.rows; ++r) {
      if constexpr (Step != 0) std::memcpy(&value, from + r * Step * width, width);
      std::memcpy(to + r * width, &value, width);
    }
  }
}

template <std::int64_t Width>
void gather_tile(Tile tile) {
  if (tile.rows < 8 && tile.rows < tile.columns) {
    // In blocks, so that the passes for all rows find their lines in the first cache.
    for (std::int64_t first = 0; first < tile.columns; first += 64) {
      const std::int64_t end = std::min(first + 64, tile.columns);
      for (std::int64_t r = 0; r < tile.rows; ++r) {
        const std::byte* from = tile.src + tile.row_src[r];
        std::byte* to = tile.dst + r * tile.dst_step;
#pragma GCC unroll 4
        for (std::int64_t c = first; c < end; ++c) {
          std::memcpy(to + tile.column_dst[c], from + tile.column_src[c], Width);
        }
      }
    }
    return;
  }
  for (std::int64_t c = 0; c < tile.columns; ++c) {
    const std::byte* from = tile.src + tile.column_src[c];
    std::byte* to = tile.dst + tile.column_dst[c];
#pragma GCC unroll 4
    for (std::int64_t r = 0; r < tile.rows; ++r) {
      std::memcpy(to + r * tile.dst_step, from + tile.row_src[r], Width);
    }
  }
}

// Elements of 16 bytes, dense in the destination.
template <Access How>
void gather_lines_as(Tile tile) {
  constexpr std::int64_t width = model::widest_element;
  constexpr std::int64_t per_line = line_bytes / width;
  for (std::int64_t c = 0; c < tile.columns; ++c) {
    const std::byte* from = tile.src + tile.column_src[c];
    std::byte* to = tile.dst + tile.column_dst[c];
    const std::uintptr_t ahead_src = tile.ahead_src + tile.column_src[c];
    const std::uintptr_t ahead_dst =
        How == Access::prefetched ? tile.ahead_dst + tile.ahead_column_dst[c] : 0;
    std::int64_t r = 0;
    for (; r + per_line <= tile.rows; r += per_line) {
      if constexpr (How != Access::plain) prefetch(ahead_src + tile.ahead_row_src[r]);
      if constexpr (How == Access::prefetched) prefetch(ahead_dst + r * width);
      const std::int64_t* row = tile.row_src + r;
      move_pieces<per_line, How == Access::streamed>(to + r * width,
                                                     [=](int i) HWY_ATTR { return from + row[i]; });
    }
    for (; r < tile.rows; ++r) std::memcpy(to + r * width, from + tile.row_src[r], width);
  }
}

inline void gather_lines(Tile tile) {
  if (tile.access == Access::plain) return gather_lines_as<Access::plain>(tile);
  if (tile.access == Access::streamed) return gather_lines_as<Access::streamed>(tile);
  gather_lines_as<Access::prefetched>(tile);
}

}  // namespace opgauge::kernels::HWY_NAMESPACE::tiles
HWY_AFTER_NAMESPACE();

#endif
