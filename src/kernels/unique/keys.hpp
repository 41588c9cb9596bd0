// A sequence of elements seen as keys, and passes over it in blocks that stay in the first cache.
#pragma once

#include <algorithm>
#include <exception>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "kernels/thread_pool.hpp"
#include "kernels/unique/codec.hpp"
#include "kernels/unique/primitives.hpp"
#include "machine/host.hpp"
#include "opgauge/buffer.hpp"

namespace opgauge::kernels {

inline constexpr size_t block_size = 1024;
inline constexpr size_t short_block_size = 256;

inline constexpr size_t largest_sample = 8192;
// Where in its stretch each key of a sample lies, in 65,536ths.
inline constexpr auto sample_offsets = [] {
  std::array<uint16_t, largest_sample> offsets{};
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] = mix_bits(i + 1) >> 48;
  return offsets;
}();

// Most methods read the input twice, and another thread may write it meanwhile. They stay within
// their arrays whatever they read, and throw this where they could not go on.
struct InputChanged : std::exception {};

inline void require_steady(bool readings_agree) {
  if (!readings_agree) throw InputChanged();
}

// Uninitialised elements in a Buffer.
template <class T>
class Array {
 public:
  Array() = default;
  explicit Array(size_t size)
      : buffer_(size > SIZE_MAX / sizeof(T) ? SIZE_MAX : size * sizeof(T)) {}
  Array(size_t size, T value) : Array(size) { std::fill_n(data(), size, value); }

  T* data() const { return static_cast<T*>(buffer_.data()); }
  size_t size() const { return buffer_.bytes() / sizeof(T); }
  T& operator[](size_t i) const { return data()[i]; }
  explicit operator bool() const { return buffer_.data(); }
  void shrink(size_t size) { buffer_.shrink(size * sizeof(T)); }
  // Keeps the first `used` elements.
  void ensure_room(size_t size, size_t used) {
    if (size <= this->size()) return;
    Array larger(std::max(size, 2 * this->size()));
    std::copy_n(data(), used, larger.data());
    *this = std::move(larger);
  }
  Buffer into_buffer() { return std::move(buffer_); }

 private:
  Buffer buffer_;
};

template <class Key>
struct Keys {
  const std::byte* data;
  DType dtype;
  int64_t stride;  // in bytes
  size_t size;
  const Primitives<Key>& loops = primitives<Key>();

  static Keys of(const Key* keys, size_t size) {
    return {reinterpret_cast<const std::byte*>(keys), key_dtype<Key>, sizeof(Key), size};
  }

  // Elements as wide as keys may be hashed as they are stored, so that only distinct ones need
  // encoding. Equal keys may then differ as words.
  bool has_raw_words() const { return size_of(dtype) == sizeof(Key); }
  Keys as_words() const {
    return {data, has_raw_words() ? key_dtype<Key> : dtype, stride, size, loops};
  }
  Keys of_words(const Key* words, size_t count) const {
    return {reinterpret_cast<const std::byte*>(words), has_raw_words() ? dtype : key_dtype<Key>,
            sizeof(Key), count, loops};
  }

  const std::byte* address(size_t i) const { return data + static_cast<int64_t>(i) * stride; }
  Key operator[](size_t i) const { return static_cast<Key>(key_at(dtype, address(i))); }
  void copy(size_t begin, size_t count, Key* to) const {
    loops.encode(dtype, address(begin), stride, count, to);
  }

  // Calls use(begin, keys, count) on blocks that cover [begin, end), until one returns false.
  // Short blocks suit slow uses, which then hide the wait for the input to be fetched.
  template <size_t length = block_size, class Use>
  bool each_block(size_t begin, size_t end, const Use& use) const {
    const bool in_place = dtype == key_dtype<Key> && stride == sizeof(Key) &&
                          reinterpret_cast<std::uintptr_t>(data) % sizeof(Key) == 0;
    alignas(64) Key block[length];
    for (; begin < end; begin += length) {
      const size_t count = std::min(length, end - begin);
      if (length < block_size && stride == sizeof(Key) && begin + 4 * length <= end) {
        for (size_t i = 0; i < length; i += line_bytes / sizeof(Key))
          __builtin_prefetch(address(begin + 3 * length + i));
      }
      if (!in_place) copy(begin, count, block);
      if (!use(begin, in_place ? reinterpret_cast<const Key*>(address(begin)) : block, count)) {
        return false;
      }
    }
    return true;
  }

  // One key from each of `count` equal stretches; at an uneven place, so that no period hides keys.
  void sample(size_t count, Key* to) const {
    const size_t stretch = size / count;
    with_codec(dtype, [=, first = data, step = stride]<class Codec>(Codec) {
#pragma GCC unroll 4
      for (size_t i = 0; i < count; ++i) {
        const int64_t place = i * stretch + (sample_offsets[i] * stretch >> 16);
        to[i] = static_cast<Key>(
            Codec::encode(load_stored<typename Codec::Stored>(first + place * step)));
      }
    });
  }

  // The first place from `from` that holds `key`, or `size`.
  size_t find(Key key, size_t from) const {
    size_t place = size;
    each_block(from, size, [&](size_t begin, const Key* block, size_t count) {
      const size_t found = loops.find(block, count, key);
      if (found < count) place = begin + found;
      return found == count;
    });
    return place;
  }
};

// [0, size) in pieces for threads to share. `grain` is the least work worth a thread of its own.
struct Chunks {
  size_t size;
  int threads;
  size_t length;
  size_t count;

  Chunks(size_t total, size_t grain, int thread_limit, size_t per_thread = 4)
      : size(total), threads(std::clamp<size_t>(total / grain, 1, thread_limit)) {
    constexpr size_t longest = size_t{1} << 31;  // counts within a chunk fit 32 bits
    const size_t wanted = threads == 1 ? 1 : threads * per_thread;
    length = std::clamp<size_t>((total + wanted - 1) / wanted, 1, longest);
    count = (total + length - 1) / length;
  }

  struct Chunk {
    size_t number, begin, end;
    int worker;
  };

  template <class Body>
  void each(const Body& body) const {
    parallel_for(count, threads, [&](size_t number, int worker) {
      body(Chunk{number, number * length, std::min(size, (number + 1) * length), worker});
    });
  }
};
using Chunk = Chunks::Chunk;

// Grains for passes that take a fraction of a cycle per element, and for those that take several.
inline constexpr size_t scan_grain = 32768;
inline constexpr size_t lookup_grain = 8192;

template <class Key>
Bounds<Key> bounds_of(const Keys<Key>& keys, int threads) {
  const Chunks chunks(keys.size, scan_grain, threads);
  std::vector<Bounds<Key>> parts(chunks.count);
  chunks.each([&](Chunk chunk) {
    Bounds<Key> bounds;
    keys.each_block(chunk.begin, chunk.end, [&](size_t, const Key* block, size_t count) {
      bounds.include(keys.loops.bounds(block, count));
      return true;
    });
    parts[chunk.number] = bounds;
  });
  for (const Bounds<Key>& part : parts) parts[0].include(part);
  return parts[0];
}

}  // namespace opgauge::kernels
