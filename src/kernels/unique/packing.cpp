// Packs the leading elements of each slice into one key, each in as few bits as its range needs.
#include <bit>
#include <cstdlib>

#include "core/random.hpp"
#include "kernels/unique/slices.hpp"

namespace opgauge::kernels {
namespace {

constexpr size_t most_fields = 64;
constexpr size_t slices_per_block = 256;
constexpr size_t packing_grain = 4096;

// Calls use(field, keys, count) for each field of the slices from `first`.
template <class Key, class Use>
void each_field(const Slices& slices, size_t begin, size_t fields, size_t first, size_t count,
                const Use& use) {
  const Primitives<Key>& loops = primitives<Key>();
  alignas(64) Key keys[slices_per_block];
  // The next block is fetched meanwhile, a part with each field.
  const size_t step =
      std::max<size_t>(line_bytes / std::max<int64_t>(std::abs(slices.axis.stride), 4), 1);
  const std::byte* const column = slices.address(0, begin);
  size_t ahead = first + count;
  for (size_t field = 0; field < fields; ++field) {
    const size_t until = std::min(first + count + count * (field + 1) / fields, slices.count());
    for (; ahead < until; ahead += step) __builtin_prefetch(column + slices.axis.offset(ahead));
    loops.encode(slices.dtype, slices.address(first, begin + field), slices.axis.stride, count,
                 keys);
    use(field, keys, loops);
  }
}

// The ranges of enough positions from `begin` to fill `room` bits.
template <class Key>
std::vector<Bounds<Key>> measure_fields(const Slices& slices, size_t begin, int room, int threads) {
  // A few slices show how many positions can fit, and whether they leave any bits to be saved.
  const int width = 8 * size_of(slices.dtype);
  // Wide floats that stay whole can be binned by value, which is worth more than a few bits.
  const int worth_below = is_floating(slices.dtype) && width >= 32 ? width * 3 / 4 : width - 1;
  std::vector<Bounds<Key>> bounds;
  bool compressible = false;
  for (int bits = 0;
       bits <= room && bounds.size() < std::min(most_fields, slices.length() - begin);) {
    Bounds<Key> sampled;
    const Keys<Key> column = slices.column<Key>(begin + bounds.size());
    for (size_t i = 0; i < std::min<size_t>(slices.count(), 8); ++i) {
      const Key key = column[mix_bits(i) % slices.count()];
      sampled.include({key, key});
    }
    bits += std::bit_width(sampled.span());
    compressible |= static_cast<int>(std::bit_width(sampled.span())) < worth_below;
    bounds.emplace_back();
  }
  if (!compressible) {
    using Limits = std::numeric_limits<Key>;
    const int spare = 8 * sizeof(Key) - width;
    const bool from_zero =
        spare > 0 && !is_signed_integer(slices.dtype) && !is_floating(slices.dtype);
    const Key low = from_zero ? 0 : Limits::min() >> spare;
    const Key high = from_zero ? Limits::max() >> (spare - 1) : Limits::max() >> spare;
    return std::vector(bounds.size(), Bounds<Key>{low, high});
  }
  const Chunks chunks(slices.count(), packing_grain, threads);
  std::vector parts(chunks.count, bounds);
  chunks.each([&](Chunk chunk) {
    std::vector<Bounds<Key>> own = bounds;
    for (size_t first = chunk.begin; first < chunk.end; first += slices_per_block) {
      const size_t count = std::min(slices_per_block, chunk.end - first);
      each_field<Key>(slices, begin, own.size(), first, count,
                      [&](size_t field, const Key* keys, const Primitives<Key>& loops) {
                        own[field].include(loops.bounds(keys, count));
                      });
    }
    parts[chunk.number] = std::move(own);
  });
  for (const auto& part : parts) {
    for (size_t field = 0; field < bounds.size(); ++field) bounds[field].include(part[field]);
  }
  return bounds;
}

// Packed words are unsigned, and keys signed.
template <class Packed>
constexpr uint64_t sign_flip = uint64_t{1} << (8 * sizeof(Packed) - 1);

template <class Key, class Packed>
Array<Packed> pack_fields(const Slices& slices, size_t begin, const std::vector<Field>& fields,
                          const int64_t* earlier, int threads) {
  using Word = std::make_unsigned_t<Packed>;
  Array<Packed> packed(slices.count());
  Chunks(slices.count(), packing_grain, threads).each([&](Chunk chunk) {
    for (size_t first = chunk.begin; first < chunk.end; first += slices_per_block) {
      const size_t count = std::min(slices_per_block, chunk.end - first);
      auto* const words = reinterpret_cast<Word*>(&packed[first]);
      earlier ? std::copy_n(earlier + first, count, words) : std::fill_n(words, count, 0);
      each_field<Key>(slices, begin, fields.size(), first, count,
                      [&](size_t field, const Key* keys, const Primitives<Key>& loops) {
                        const auto [low, bits, dropped] = fields[field];
                        std::get<Pack<Key, Word>>(loops.pack)(
                            keys, count, static_cast<Key>(low), dropped, bits,
                            field + 1 == fields.size() ? sign_flip<Packed> : 0, words);
                      });
    }
  });
  return packed;
}

template <class Key>
PackedSlices pack_with(const Slices& slices, size_t begin, const Groups* earlier, int threads) {
  int room = 64 - (earlier ? std::bit_width(earlier->size - 1) : 0);
  PackedSlices packed{.end = begin};
  for (const Bounds<Key>& bounds : measure_fields<Key>(slices, begin, room, threads)) {
    const int needed = std::bit_width(bounds.span());
    const int bits = std::min(needed, room);
    if (bits == 0 && needed > 0) break;
    packed.fields.push_back({bounds.low, bits, needed - bits});
    room -= bits;
    if (bits < needed) break;
    ++packed.end;
  }
  const int64_t* const numbers = earlier ? earlier->inverse.data() : nullptr;
  if (room >= 32) {
    packed.keys = pack_fields<Key, int32_t>(slices, begin, packed.fields, numbers, threads);
  } else {
    packed.keys = pack_fields<Key, int64_t>(slices, begin, packed.fields, numbers, threads);
  }
  return packed;
}

}  // namespace

PackedSlices pack_slices(const Slices& slices, size_t begin, const Groups* earlier, int threads) {
  return size_of(slices.dtype) == 8 ? pack_with<int64_t>(slices, begin, earlier, threads)
                                    : pack_with<int32_t>(slices, begin, earlier, threads);
}

template <class Key>
Buffer unpack_slices(const Slices& slices, const std::vector<Field>& fields, const Array<Key>& keys,
                     int threads) {
  const size_t inner = slices.inner.size;
  Buffer values(keys.size() * fields.size() * size_of(slices.dtype));
  const auto unpack = [&]<class Stored>(Stored* to) {
    // Keys of wide unsigned types have their top bit flipped.
    const uint64_t flip =
        sizeof(Stored) >= 4 && !is_signed_integer(slices.dtype) ? sign_flip<Stored> : 0;
    Chunks(keys.size(), packing_grain, threads).each([&](Chunk chunk) {
      for (size_t first = chunk.begin; first < chunk.end; first += block_size) {
        const size_t count = std::min(block_size, chunk.end - first);
        const Key* const from = &keys[first];
        int shift = 0;
        for (size_t field = fields.size(); field-- > 0; shift += fields[field].bits) {
          const int bits = fields[field].bits;
          const uint64_t mask = bits ? ~uint64_t{0} >> (64 - bits) : 0;
          const uint64_t low = fields[field].low + flip;
          Stored* const column = to + (field / inner * keys.size() + first) * inner + field % inner;
#pragma GCC unroll 4
          for (size_t i = 0; i < count; ++i) {
            column[i * inner] = ((from[i] ^ sign_flip<Key>) >> shift % 64 & mask) + low;
          }
        }
      }
    });
  };
  with_width(size_of(slices.dtype),
             [&]<class Stored>(Stored) { unpack(values.as<Stored>().data()); });
  return values;
}

template Buffer unpack_slices(const Slices&, const std::vector<Field>&, const Array<int32_t>&, int);
template Buffer unpack_slices(const Slices&, const std::vector<Field>&, const Array<int64_t>&, int);

}  // namespace opgauge::kernels
