// Loops over lookup tables. Part of primitives_simd.cpp, included once for each target.

// Longer chains come from keys that defeat the hash function; sorting then takes over.
constexpr int longest_chain = 16;
// Tables with more buckets than this outgrow the second-level cache.
constexpr int cached_bucket_bits = 13;
constexpr size_t prefetch_distance = 16;

template <class Key>
HWY_INLINE size_t home_bucket(Key key, int bucket_bits) {
  return static_cast<std::make_unsigned_t<Key>>(key) * 0x9e3779b97f4a7c15 >> (64 - bucket_bits);
}

template <class Key>
HWY_INLINE size_t next_bucket(const HashTable<Key>& table, size_t bucket) {
  return (bucket + 1) & ((size_t{1} << table.bucket_bits) - 1);
}

// One bit for each slot of the bucket that holds `key`.
template <class Key>
HWY_INLINE uint32_t slots_holding(const Key* slots, size_t bucket, Key key) {
  constexpr size_t size = HashTable<Key>::bucket_slots;
  const hn::CappedTag<Key, size> d;
  uint32_t matches = 0;
  for (size_t i = 0; i < size; i += MaxLanes(d)) {
    matches |= bits_of(d, Eq(Load(d, slots + bucket * size + i), Set(d, key))) << i;
  }
  return matches;
}

template <class Key>
HWY_INLINE void prefetch_bucket(const HashTable<Key>& table, Key key) {
  __builtin_prefetch(table.slots + home_bucket(key, table.bucket_bits) * table.bucket_slots);
}

// How many leading keys are among at most eight members, which are held in registers.
template <class Key>
size_t skip_few_members(const HashTable<Key>& table, const Key* keys, size_t count) {
  const Tag<Key> d;
  decltype(Zero(d)) members[8];
  for (size_t j = 0; j < 8; ++j) members[j] = Set(d, table.members[std::min(j, table.size - 1)]);
  size_t i = 0;
  for (; i + lanes<Key> <= count; i += lanes<Key>) {
    const auto next = LoadU(d, keys + i);
    auto known = Eq(next, members[0]);
#pragma GCC unroll 8
    for (size_t j = 1; j < 8; ++j) known = Or(known, Eq(next, members[j]));
    if (!AllTrue(d, known)) break;
  }
  return i;
}

// For a key that is not in its home bucket. False if it cannot be added.
template <class Key>
HWY_INLINE bool insert_absent(HashTable<Key>& table, size_t bucket, Key key) {
  if (key == table.filler) return true;
  for (int step = 0; step < longest_chain; ++step) {
    if (const uint32_t free = slots_holding(table.slots, bucket, table.filler)) {
      if (table.size == table.capacity) return false;
      table.slots[bucket * table.bucket_slots + std::countr_zero(free)] = key;
      table.members[table.size++] = key;
      return true;
    }
    bucket = next_bucket(table, bucket);
    if (slots_holding(table.slots, bucket, key)) return true;
  }
  return false;
}

template <class Key>
size_t insert_keys(HashTable<Key>& shared_table, const Key* keys, size_t count) {
  HashTable<Key> table = shared_table;  // in registers
  const auto insert = [&table](Key key) HWY_ATTR {
    const size_t bucket = home_bucket(key, table.bucket_bits);
    return HWY_LIKELY(slots_holding(table.slots, bucket, key)) || insert_absent(table, bucket, key);
  };
  size_t i = 0;
  // A table so nearly empty has room for these, and no long chain.
  while (table.size <= 8 && i < count) {
    i += skip_few_members(table, keys + i, count - i);
    for (const size_t end = std::min(i + 16, count); i < end; ++i) insert(keys[i]);
  }
  if (table.bucket_bits > cached_bucket_bits) {
    for (; i + prefetch_distance < count && insert(keys[i]); ++i) {
      prefetch_bucket(table, keys[i + prefetch_distance]);
    }
  }
#pragma GCC unroll 4
  for (; i < count; ++i) {
    if (!insert(keys[i])) break;
  }
  shared_table.size = table.size;
  return i;
}

// Cheaper than home_bucket, because vectors can compute it.
template <class Key>
HWY_INLINE uint32_t quick_hash(Key key, int slot_bits) {
  const std::make_unsigned_t<Key> bits = key;
  uint32_t folded = static_cast<uint32_t>(bits);
  if constexpr (sizeof(Key) == 8) folded += static_cast<uint32_t>(bits >> 32) * 0x85ebca6b;
  return folded * 0x9e3779b1 >> (32 - slot_bits);
}

// Slot 0 for a key that is no member.
template <class Key>
HWY_INLINE size_t slot_of_member(const HashTable<Key>& table, Key key) {
  for (size_t bucket = home_bucket(key, table.bucket_bits);; bucket = next_bucket(table, bucket)) {
    if (const uint32_t matches = slots_holding(table.slots, bucket, key)) {
      return bucket * table.bucket_slots + std::countr_zero(matches);
    }
    if (slots_holding(table.slots, bucket, table.filler)) return 0;
  }
}

template <class Key>
void set_labels(const HashTable<Key>& table, const int64_t* given, const Labels& labels) {
  std::fill_n(labels.shortcuts, size_t{1} << labels.shortcut_bits, Labels::unset);
  for (size_t i = 0; i < table.size; ++i) {
    labels.of_slot[slot_of_member(table, table.members[i])] = given[i];
    uint16_t& shortcut = labels.shortcuts[quick_hash(table.members[i], labels.shortcut_bits)];
    shortcut = shortcut == Labels::unset && given[i] < Labels::unset ? given[i] : Labels::shared;
  }
}

template <class Key>
void get_labels(const HashTable<Key>& table, const Labels& labels, const Key* HWY_RESTRICT keys,
                size_t count, uint32_t* HWY_RESTRICT found) {
  const auto [of_slot, shortcuts, bits] = labels;
  for (size_t i = 0; i < count; ++i) found[i] = quick_hash(keys[i], bits);
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i) found[i] = shortcuts[found[i]];
  const Tag<uint32_t> d;
  constexpr size_t batch = 64;
  size_t begin = 0;
  for (; begin + batch <= count; begin += batch) {
    uint64_t shared = 0;
    for (size_t i = 0; i < batch; i += lanes<uint32_t>) {
      shared |= bits_of(d, Eq(LoadU(d, found + begin + i), Set(d, Labels::shared))) << i;
    }
    for (; shared; shared &= shared - 1) {
      const size_t i = begin + std::countr_zero(shared);
      found[i] = of_slot[slot_of_member(table, keys[i])];
    }
  }
  for (size_t i = begin; i < count; ++i) {
    if (found[i] == Labels::shared) found[i] = of_slot[slot_of_member(table, keys[i])];
  }
}

template <class Key>
size_t sift_keys(const Key* keys, size_t count, uint32_t* recent, int recent_bits, Key* kept,
                 size_t size, uint32_t* places) {
  // A batch is first checked without changing the table, which leaves a mask of the few misses.
  constexpr size_t batch = 64;
  const Tag<Key> d;
  uint32_t slots[batch], unwanted[batch];
  Key candidates[batch];
  for (size_t begin = 0; begin < count; begin += batch) {
    const Key* const next = keys + begin;
    uint32_t* const found = places ? places + begin : unwanted;
    uint64_t misses = 0;
    if (count - begin < batch) {
      for (size_t i = 0; i < count - begin; ++i) slots[i] = quick_hash(next[i], recent_bits);
      misses = (uint64_t{1} << (count - begin)) - 1;
    } else {
      for (size_t i = 0; i < batch; ++i) slots[i] = quick_hash(next[i], recent_bits);
#pragma GCC unroll 8
      for (size_t i = 0; i < batch; ++i) {
        const uint32_t place = recent[slots[i]];
        found[i] = place;
        candidates[i] = kept[place];
      }
      for (size_t i = 0; i < batch; i += lanes<Key>) {
        misses |= bits_of(d, Eq(LoadU(d, candidates + i), LoadU(d, next + i))) << i;
      }
      misses = ~misses;
    }
    // A short batch has not been checked; and where misses abound, many repeat within the batch.
    const bool check_again = count - begin < batch || std::popcount(misses) > 24;
    for (; misses; misses &= misses - 1) {
      const size_t i = std::countr_zero(misses);
      uint32_t& place = recent[slots[i]];
      if (!check_again || kept[place] != next[i]) {
        place = size;
        kept[size++] = next[i];
      }
      found[i] = check_again ? place : size - 1;
    }
  }
  return size;
}

template <class Key>
void rank_in_range(std::span<const RankWord> words, Key low, const Key* keys, size_t count,
                   uint32_t* ranks) {
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) {
    const size_t offset = distance_from(low, keys[i]);
    const RankWord word = words[std::min(offset / 32, words.size() - 1)];
    ranks[i] = word.before + std::popcount(word.present << (31 - offset % 32)) - 1;
  }
}

// Up to so many, comparing all pairs is quicker than sorting.
constexpr size_t most_paired_keys = 192;

// `prints` has room for whole vectors.
HWY_INLINE Repeats repeats_among_pairs(const int32_t* prints, size_t count) {
  const Tag<int32_t> d;
  Repeats repeats{};
  for (size_t first = 0; first < count; first += lanes<int32_t>) {
    const auto own = LoadU(d, prints + first);
    const auto place = Iota(d, first);
    auto earlier = Zero(d);
#pragma GCC unroll 4
    for (size_t i = 0; i < first; ++i)
      earlier = Sub(earlier, VecFromMask(d, Eq(own, Set(d, prints[i]))));
#pragma GCC unroll 16
    for (size_t i = 1; i < lanes<int32_t>; ++i) {
      const auto is_equal = Eq(own, Set(d, prints[first + i - 1]));
      earlier = Sub(earlier, VecFromMask(d, And(is_equal, Gt(Iota(d, 1), Set(d, i)))));
    }
    earlier = IfThenElseZero(Lt(place, Set(d, count)), earlier);
    for (size_t k = 0; k < repeats.size(); ++k) repeats[k] += CountTrue(d, Gt(earlier, Set(d, k)));
  }
  return repeats;
}

// By 32-bit fingerprints, which spread evenly whatever the keys do.
template <class Key>
Repeats count_repeats(const Key* keys, size_t count) {
  const auto make_prints = [=](int32_t* HWY_RESTRICT prints) HWY_ATTR {
    for (size_t i = 0; i < count; ++i) prints[i] = quick_hash(keys[i], 32);
  };
  if (count <= most_paired_keys) {
    int32_t prints[most_paired_keys];
    StoreU(Zero(Tag<int32_t>()), Tag<int32_t>(),
           prints + (count - 1) / lanes<int32_t> * lanes<int32_t>);
    make_prints(prints);
    return repeats_among_pairs(prints, count);
  }
  Buffer space(2 * count * sizeof(int32_t) + sort_workspace_bytes(count));
  auto* const prints = static_cast<int32_t*>(space.data());
  int32_t* const sorted = prints + count;
  make_prints(prints);
  sort_keys(prints, count, sorted, sorted + count);
  Repeats repeats{};
  for (size_t gap = 1; gap <= repeats.size(); ++gap) {
    uint32_t equal = 0;
    for (size_t i = gap; i < count; ++i) equal += sorted[i] == sorted[i - gap];
    repeats[gap - 1] = equal;
  }
  return repeats;
}
