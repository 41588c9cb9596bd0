// Keys that repeat often: a hash set finds the distinct ones, and only those are sorted.
#include <atomic>
#include <bit>

#include "kernels/unique/groups.hpp"

namespace opgauge::kernels {
namespace {

template <class Key>
class alignas(64) KeySet {
 public:
  bool empty() const { return !slots_; }
  const HashTable<Key>& table() const { return table_; }
  size_t slot_count() const { return slots_.size(); }

  // Starts afresh, with `first` as the only member.
  void reset(Key first, size_t capacity) {
    // Few enough that under one bucket in 200 overflows, so that branches are predicted.
    constexpr size_t per_bucket = sizeof(Key) == 4 ? 3 : 1;
    const int bucket_bits = std::bit_width(std::max<size_t>(capacity / per_bucket, 32) - 1);
    slots_ = Array<Key>(HashTable<Key>::bucket_slots << bucket_bits, first);
    // Twice that load is still cheaper than growing.
    members_ = Array<Key>(2 * per_bucket << bucket_bits);
    members_[0] = first;
    table_ = {slots_.data(), bucket_bits, first, members_.data(), 1, members_.size()};
  }

  // False if the set would grow beyond `limit`, or the keys collide too often.
  bool add(const Primitives<Key>& loops, const Key* keys, size_t count, size_t limit) {
    for (size_t done = 0; (done += loops.insert(table_, keys + done, count - done)) < count;) {
      const size_t size = table_.size;
      if (size < table_.capacity || size >= limit) return false;
      const Array<Key> members = std::move(members_);
      reset(table_.filler, 2 * size);
      if (loops.insert(table_, members.data(), size) < size) return false;
    }
    return true;
  }

 private:
  Array<Key> slots_;
  Array<Key> members_;
  HashTable<Key> table_{};
};

template <class Key>
std::optional<KeySet<Key>> collect_keys(const Keys<Key>& keys, size_t expected, int threads) {
  // Each thread's table will hold most of the distinct keys, and must be worth its memory.
  const Chunks chunks(keys.size, std::max(lookup_grain, 6 * expected), threads);
  const size_t limit = std::min(keys.size / std::max(2 * chunks.threads, 4), 4 * most_hashed);
  std::vector<KeySet<Key>> sets(chunks.threads);
  std::atomic<bool> going = true;
  chunks.each([&](Chunk chunk) {
    KeySet<Key>& set = sets[chunk.worker];
    if (set.empty()) set.reset(keys[0], expected);
    keys.each_block(chunk.begin, chunk.end, [&](size_t, const Key* block, size_t count) {
      if (!set.add(keys.loops, block, count, limit)) going = false;
      return going.load();
    });
  });
  if (!going) return std::nullopt;
  std::erase_if(sets, [](const KeySet<Key>& set) { return set.empty(); });
  for (; sets.size() > 1; sets.pop_back()) {
    const HashTable<Key>& other = sets.back().table();
    if (!sets[0].add(keys.loops, other.members, other.size, size_t{1} << 26)) return std::nullopt;
  }
  return std::move(sets[0]);
}

}  // namespace

template <class Key>
std::optional<KeyGroups<Key>> group_hashed(const Keys<Key>& keys, const Request& request,
                                           size_t expected) {
  // Elements as wide as keys are hashed as they are, and only the distinct ones are encoded.
  const bool raw = size_of(keys.dtype) == sizeof(Key);
  const Keys<Key> words{keys.data, raw ? key_dtype<Key> : keys.dtype, keys.stride, keys.size,
                        keys.loops};
  const std::optional<KeySet<Key>> set = collect_keys(words, expected, request.threads);
  if (!set) return std::nullopt;
  const HashTable<Key>& table = set->table();
  Keys<Key> members = Keys<Key>::of(table.members, table.size);
  if (raw) members.dtype = keys.dtype;
  KeyGroups<Key> groups =
      group_by_sorting(members, {.inverse = request.any(), .threads = request.threads});
  if (!request.any()) return groups;

  const int bits = std::min<int>(std::bit_width(std::min(32 * table.size, 2 * keys.size) - 1), 17);
  const Array<uint32_t> of_slot(set->slot_count());
  const Array<uint16_t> shortcuts(size_t{1} << bits);
  const Labels labels{of_slot.data(), shortcuts.data(), bits};
  keys.loops.set_labels(table, groups.inverse.data(), labels);
  groups.inverse = {};
  const auto rank = [&](const Key* block, size_t count, uint32_t* ranks) {
    keys.loops.get_labels(table, labels, block, count, ranks);
  };
  fill_from_ranks<Key>(words, request, std::cref(rank), groups);
  return groups;
}

template std::optional<KeyGroups<int32_t>> group_hashed(const Keys<int32_t>&, const Request&,
                                                        size_t);
template std::optional<KeyGroups<int64_t>> group_hashed(const Keys<int64_t>&, const Request&,
                                                        size_t);

}  // namespace opgauge::kernels
