// Keys that repeat: a cache of recent keys drops most repeats. What it lets through is sorted, so
// it need not be exact, and keys that collide only cost time.
#include "kernels/unique/groups.hpp"

namespace opgauge::kernels {
namespace {

// Each kept key's entry holds its group in its low half, and counts its uses in the high one.
constexpr uint64_t one_use = uint64_t{1} << 32;

// A chunk's places wait in the second half of its part of the inverse.
uint32_t* places_in(const Array<int64_t>& inverse, Chunk chunk) {
  return inverse ? reinterpret_cast<uint32_t*>(inverse.data()) + chunk.begin + chunk.end : nullptr;
}

void fill_inverse(int64_t* entries, bool counts_uses, Chunk chunk, const Array<int64_t>& inverse) {
  const auto* const places = reinterpret_cast<const std::byte*>(places_in(inverse, chunk));
  const auto place_at = [=](size_t i) -> size_t { return load_stored<uint32_t>(places + 4 * i); };
  int64_t* const to = &inverse[chunk.begin];
  const size_t size = chunk.end - chunk.begin;
  if (counts_uses) {
    in_batches(size, place_at, [=](size_t i, size_t place) {
      if (i % 8 == 0) __builtin_prefetch(to + i + 64);  // as for scatter
      to[i] = static_cast<uint32_t>(entries[place] += one_use);
    });
  } else {
    in_batches(size, place_at, [=](size_t i, size_t place) { to[i] = entries[place]; });
  }
}

// Sifts one chunk.
template <class Key>
class alignas(64) Sifter {
 public:
  std::span<const Key> kept() const { return {sieve_.kept, sieve_.size}; }
  bool holds_all() const { return sieve_.size <= size_t{2} << sieve_.bucket_bits; }

  // `places` may be null.
  void sift(const Keys<Key>& words, Chunk chunk, const Request& request, Repetition repetition,
            uint32_t* places) {
    const size_t room = std::min(repetition.kept + block_size, chunk.end - chunk.begin) + 1;
    kept_ = Array<Key>(room);
    kept_[0] = words[chunk.begin];
    if (request.any()) (origins_ = Array<uint32_t>(room))[0] = 0;
    if (request.counts && !request.inverse) (uses_ = Array<uint32_t>(room))[0] = 0;
    make_room(0);
    // Each dropped key costs a wrong branch, so a small table that is used for long gets more room.
    const size_t roomy =
        std::min({2 * repetition.frequent, size_t{2048}, (chunk.end - chunk.begin) / 16});
    make_buckets(Sieve<Key>::bits_for(std::max(repetition.frequent, roomy)), words.loops);
    const int most_bits = Sieve<Key>::bits_for(repetition.most_held);
    words.each_block(chunk.begin, chunk.end, [&](size_t begin, const Key* block, size_t count) {
      const size_t before = sieve_.size;
      uint32_t unwanted[block_size];
      uint32_t* const own = places ? places + (begin - chunk.begin) : unwanted;
      add({block, count}, own, words.loops);
      if (uses_) {
        std::fill(uses_.data() + before, uses_.data() + sieve_.size, 0);
        tally(own, count, uses_.data());
      }
      const bool is_too_small = !holds_all() && sieve_.size - before > count / 64;
      if (is_too_small && sieve_.bucket_bits < most_bits &&
          chunk.end - begin > size_t{4} << sieve_.bucket_bits) {
        make_buckets(sieve_.bucket_bits + 1, words.loops);
      }
      return true;
    });
    // Here, so that the memory stays with the core that has it cached.
    if (chunk.number > 0) buckets_ = {};
  }

  void add(std::span<const Key> words, uint32_t* places, const Primitives<Key>& loops) {
    make_room(words.size());
    loops.sift(sieve_, words.data(), words.size(), places);
  }

  // Adds to the count, and lowers the index, of the group of each key that the chunk kept.
  void hand_over(std::span<const int64_t> entries, size_t first, const Groups& groups) const {
    const auto group_at = [=](size_t i) -> size_t { return static_cast<uint32_t>(entries[i]); };
    const uint32_t* const uses = uses_.data();
    int64_t* const counts = groups.counts.data();
    in_batches(counts ? entries.size() : 0, group_at, [=](size_t i, size_t group) {
      counts[group] += uses ? uses[i] : static_cast<uint64_t>(entries[i]) >> 32;
    });
    for (size_t i = groups.index ? entries.size() : 0; i-- > 0;)
      groups.index[group_at(i)] = first + origins_[i];
  }

 private:
  void make_buckets(int bits, const Primitives<Key>& loops) {
    buckets_ = Array<std::byte>(Sieve<Key>::bucket_bytes(sieve_.origins) << bits);
    sieve_.buckets = buckets_.data();
    sieve_.bucket_bits = bits;
    loops.fill_sieve(sieve_);
  }

  void make_room(size_t more) {
    kept_.ensure_room(sieve_.size + more, sieve_.size);
    if (origins_) origins_.ensure_room(sieve_.size + more, sieve_.size);
    if (uses_) uses_.ensure_room(sieve_.size + more, sieve_.size);
    sieve_.kept = kept_.data();
    sieve_.origins = origins_.data();
  }

  Sieve<Key> sieve_{};
  Array<std::byte> buckets_;
  Array<Key> kept_;
  Array<uint32_t> origins_;
  Array<uint32_t> uses_;  // of each kept key, where no inverse is made to count them in
};

// Groups the kept keys of all chunks, which begin at `starts` as if they lay end to end.
template <class Key>
KeyGroups<Key> group_kept(const Keys<Key>& keys, std::vector<Sifter<Key>>& sifters,
                          const std::vector<size_t>& starts, const Request& request,
                          bool has_tail) {
  const size_t total = starts.back();
  const auto sort = [&](std::span<const Key> words) {
    return group_by_sorting(
        keys.of_words(words.data(), words.size()),
        {.inverse = request.any(), .threads = request.threads, .is_nested = request.is_nested});
  };
  if (sifters.size() == 1) return sort(sifters[0].kept());
  if (total > 2 * scan_grain || has_tail || !sifters[0].holds_all()) {
    const Array<Key> joined(total);
    parallel_for(sifters.size(), total < scan_grain ? 1 : request.threads,
                 [&](size_t i, int) { std::ranges::copy(sifters[i].kept(), &joined[starts[i]]); });
    return sort({joined.data(), total});
  }
  // The chunks kept much the same keys, and the first sieve finds them quicker than a sort would.
  const Array<uint32_t> places(total);
  for (size_t i = 1; i < sifters.size(); ++i)
    sifters[0].add(sifters[i].kept(), &places[starts[i]], keys.loops);
  KeyGroups<Key> groups = sort(sifters[0].kept());
  if (!request.any()) return groups;
  const Array<int64_t> own = std::exchange(groups.inverse, Array<int64_t>(total));
  std::copy_n(own.data(), starts[1], groups.inverse.data());
  for (size_t i = starts[1]; i < total; ++i) groups.inverse[i] = own[places[i]];
  return groups;
}

}  // namespace

template <class Key>
KeyGroups<Key> group_sifted(const Keys<Key>& keys, const Request& request, Repetition repetition) {
  // Each thread will keep most of the frequent keys, and must be worth that.
  const size_t grain = request.any() || repetition.has_tail ? lookup_grain : scan_grain / 2;
  const Chunks chunks(keys.size, std::max(grain, 4 * repetition.frequent), request.threads, 1);
  Array<int64_t> inverse;
  if (request.inverse) inverse = Array<int64_t>(keys.size);
  std::vector<Sifter<Key>> sifters(chunks.count);
  chunks.each([&](Chunk chunk) {
    sifters[chunk.number].sift(keys.as_words(), chunk, request, repetition,
                               places_in(inverse, chunk));
  });
  std::vector<size_t> starts(chunks.count + 1);
  for (size_t i = 0; i < chunks.count; ++i) starts[i + 1] = starts[i] + sifters[i].kept().size();
  KeyGroups<Key> groups = group_kept(keys, sifters, starts, request, repetition.has_tail);
  groups.input_ascends = false;
  if (!request.any()) return groups;

  if (groups.size >= one_use) return group_by_sorting(keys, request);
  const Array<int64_t> entries = std::exchange(groups.inverse, std::move(inverse));
  if (request.inverse) {
    chunks.each([&](Chunk chunk) {
      fill_inverse(&entries[starts[chunk.number]], request.counts, chunk, groups.inverse);
    });
  }
  if (request.counts) groups.counts = Array<int64_t>(groups.size, 0);
  if (request.index) groups.index = Array<int64_t>(groups.size);
  for (size_t i = chunks.count; i-- > 0;)
    sifters[i].hand_over({&entries[starts[i]], starts[i + 1] - starts[i]}, i * chunks.length,
                         groups);
  return groups;
}

template KeyGroups<int32_t> group_sifted(const Keys<int32_t>&, const Request&, Repetition);
template KeyGroups<int64_t> group_sifted(const Keys<int64_t>&, const Request&, Repetition);

}  // namespace opgauge::kernels
