// The hash method: a table finds the distinct keys, and only those are sorted.

enum { FILTER_SLOTS = 2 * TILE, FILTER_PROBES = 8 };

UNIQUE_KERNEL(clear_scratch) {
  FOR_EACH_ITEM(i, job.cleared_bytes / 16) {
    uint4 words;
    words.x = words.y = words.z = words.w = 16 * i < job.ones_bytes ? ~0u : 0u;
    AT(uint4, scratch, 0)[i] = words;
  }
}

// Keys on their way into the table, each with the first and the number of some of its occurrences.
typedef struct {
  u32 pending;  // a bit for each
  Key keys[ITEMS];
  Position firsts[ITEMS];
  u32 counts[ITEMS];
} Entries;

typedef struct {
  u32 added;
  bool gave_up;
} Progress;

INLINE void record(const Job* job, BUFFER scratch, Position slot, Key key, Position first,
                   u32 count) {
  if (job->tracks_firsts) {
    atom_min(AT(Position, scratch, job->at.firsts) + slot, first);
  } else if (is_ambiguous(&job->codec, (Word)key)) {
    atom_min(earliest_of(job, scratch, (Word)key), first);
  }
  if (job->wants_counts) atom_add(AT(Position, scratch, job->at.counts) + slot, (Position)count);
}

// The keys probe together, so that their latencies overlap. No thread ever waits for another.
INLINE void enter(const Job* job, BUFFER scratch, const Entries* entries, Progress* progress) {
  GLOBAL Key* table = AT(Key, scratch, job->at.table);
  GLOBAL u32* flags = AT(u32, scratch, job->at.flags);
  u32 pending = progress->gave_up ? 0 : entries->pending;
  if (pending == 0) return;
  bool hopeless = false;
  Position slots[ITEMS];
  Key stored[ITEMS];
  UNROLLED(i, ITEMS) {
    const Key key = entries->keys[i];
    slots[i] = home_slot(job, key);
    stored[i] = key == FREE ? 0 : key;
    hopeless |= (pending >> i & 1) && job->splits_nans && is_nan_key(&job->codec, (Word)key);
  }
  for (Position probes = 1; pending != 0 && !hopeless; ++probes) {
    Key held[ITEMS];
    UNROLLED(i, ITEMS) held[i] = pending >> i & 1 ? PEEK(Key, table + slots[i]) : 0;
    UNROLLED(i, ITEMS) {
      if (held[i] == FREE) held[i] = atom_cmpxchg(table + slots[i], FREE, stored[i]);
    }
    UNROLLED(i, ITEMS) {
      if (!(pending >> i & 1)) continue;
      if (held[i] == FREE || held[i] == stored[i]) {
        progress->added += held[i] == FREE;
        record(job, scratch, slots[i], entries->keys[i], entries->firsts[i], entries->counts[i]);
        pending &= ~(1u << i);
      } else {
        slots[i] = next_slot(job, slots[i], probes);
      }
    }
    if (pending != 0 && job->probe_limit != 0 && probes % 8 == 0) {
      hopeless = probes >= (Position)job->probe_limit || (PEEK(u32, flags) & GAVE_UP);
    }
  }
  if (!hopeless) return;
  progress->gave_up = true;
  if (!(PEEK(u32, flags) & GAVE_UP)) atom_or(flags, (u32)GAVE_UP);
}

// Probes never wrap, and never reach the last slot, which is for the key that marks a free one.
INLINE int filter_home(const Job* job, Key key) {
  const u32 top = (u32)(hash_of(job, key) >> (8 * sizeof(Key) - 16));
  return key == FREE ? FILTER_SLOTS - 1 : (int)(top * (FILTER_SLOTS - FILTER_PROBES) >> 16);
}

// A group takes consecutive tiles. It gathers the keys that it sees first in a filter in shared
// memory, which goes to the table at the end; keys that find no room there go to the table at once.
// Barriers part the plain reads of the filter from the atomic writes.
UNIQUE_KERNEL(build_table) {
  SHARED Key seen[FILTER_SLOTS];
  SHARED Position seen_first[FILTER_SLOTS];
  SHARED u32 seen_count[FILTER_SLOTS];
  SHARED u32 added;
  const i64 span = job.tiles_per_task * TILE;
  FOR_EACH_TASK(task, DIVIDE_UP(job.input.count, span)) {
    for (int spot = THREAD; spot < FILTER_SLOTS; spot += GROUP_SIZE) {
      seen[spot] = FREE;
      seen_first[spot] = NOWHERE;
      seen_count[spot] = 0;
    }
    if (THREAD == 0) added = 0;
    const i64 end = LESSER((task + 1) * span, job.input.count);
    Word ahead[ITEMS];
    UNROLLED(i, ITEMS) {
      const i64 element = task * span + i * GROUP_SIZE + THREAD;
      ahead[i] = element < end ? load_element(&job, input, element) : 0;
    }
    Progress progress;
    progress.added = 0;
    progress.gave_up = PEEK(u32, scratch + job.at.flags) & GAVE_UP;
    int misses = 0;  // less hits; when there are many, long searches of the filter do not pay
    BARRIER();

    for (i64 tile = task * span; tile < end; tile += TILE) {
      const int probes = misses < 8 ? FILTER_PROBES : 1;
      Entries entries;
      entries.pending = 0;
      u32 fresh = 0;
      UNROLLED(i, ITEMS) {
        const i64 element = tile + i * GROUP_SIZE + THREAD;
        entries.keys[i] = key_of(&job.codec, ahead[i]);
        entries.firsts[i] = (Position)element;
        entries.counts[i] = 1;
      }
      UNROLLED(i, ITEMS) {
        const i64 element = tile + TILE + i * GROUP_SIZE + THREAD;
        if (element < end && !progress.gave_up) ahead[i] = load_element(&job, input, element);
      }
      UNROLLED(i, ITEMS) {
        if (tile + i * GROUP_SIZE + THREAD >= end || progress.gave_up) continue;
        const Key key = entries.keys[i];
        int spot = filter_home(&job, key);
        Key held = seen[spot];
        for (int probe = 1; probe < probes && held != key && held != FREE; ++probe) {
          held = seen[++spot];
        }
        if (held == FREE) {
          fresh |= 1u << i;
        } else if (held == key) {
          // An earlier tile put it there, so its first occurrence stands.
          if (job.wants_counts) atom_add(&seen_count[spot], 1u);
          --misses;
        } else {
          entries.pending |= 1u << i;
          ++misses;
        }
      }
      BARRIER();
      UNROLLED(i, ITEMS) {
        if (!(fresh >> i & 1)) continue;
        const Key key = entries.keys[i];
        int spot = filter_home(&job, key);
        bool placed = key == FREE;
        for (int probe = 0; probe < FILTER_PROBES && !placed; ++probe) {
          const Key held = atom_cmpxchg(&seen[spot], FREE, key);
          placed = held == FREE || held == key;
          spot += !placed;
        }
        if (placed) {
          atom_min(&seen_first[spot], entries.firsts[i]);
          if (job.wants_counts) atom_add(&seen_count[spot], 1u);
        } else {
          entries.pending |= 1u << i;
        }
      }
      BARRIER();
      enter(&job, scratch, &entries, &progress);
    }

    for (int first = THREAD; first < FILTER_SLOTS; first += TILE) {
      Entries entries;
      entries.pending = 0;
      UNROLLED(i, ITEMS) {
        entries.keys[i] = seen[first + i * GROUP_SIZE];
        entries.firsts[i] = seen_first[first + i * GROUP_SIZE];
        entries.counts[i] = seen_count[first + i * GROUP_SIZE];
        entries.pending |= (u32)(entries.firsts[i] != NOWHERE) << i;
      }
      enter(&job, scratch, &entries, &progress);
    }
    if (progress.added != 0) atom_add(&added, progress.added);
    BARRIER();
    if (THREAD == 0 && added != 0) atom_add(AT(Position, scratch, job.at.totals), (Position)added);
  }
}

// Posts the count, and lists the table's keys, in any order, while the host reads it.
UNIQUE_KERNEL(collect_keys) {
  SHARED u32 found;
  SHARED Position listed;
  GLOBAL Position* totals = AT(Position, scratch, job.at.totals);
  const u32 flags = *AT(u32, scratch, job.at.flags);
  if (GROUP == 0 && THREAD == 0) post(mailbox, (u64)totals[0] << FLAG_BITS | flags | POSTED);
  FOR_EACH_TASK(task, flags & GAVE_UP ? 0 : job.slots / TILE + 1) {
    Key held[ITEMS];
    u32 mine = 0;
    UNROLLED(i, ITEMS) {
      const i64 slot = task * TILE + i * GROUP_SIZE + THREAD;
      held[i] = slot <= job.slots ? AT(Key, scratch, job.at.table)[slot] : FREE;
      mine += held[i] != FREE;
    }
    if (THREAD == 0) found = 0;
    BARRIER();
    const u32 before = mine != 0 ? atom_add(&found, mine) : 0;
    BARRIER();
    if (THREAD == 0) listed = found != 0 ? atom_add(totals + 1, (Position)found) : 0;
    BARRIER();
    Position item = listed + before;
    UNROLLED(i, ITEMS) {
      if (held[i] == FREE) continue;
      const i64 slot = task * TILE + i * GROUP_SIZE + THREAD;
      Key key = slot == job.slots ? FREE : held[i];
      if (!job.is_sorted) {
        key = AT(Position, scratch, job.at.firsts)[slot];
      } else if (job.of_slices) {
        key = AT(Key, scratch, job.at.leads)[slot];
      }
      AT(Key, scratch, job.at.keys)[item] = key;
      if (job.has_payloads) AT(Position, scratch, job.at.payloads)[item] = (Position)slot;
      ++item;
    }
  }
}

// Writes the outputs of the list's `item`, but for the values of slices and the inverse.
INLINE void write_group(const Job* job, BUFFER input, BUFFER scratch, BUFFER values, BUFFER index,
                        BUFFER counts, i64 item, i64 place) {
  if (!job->has_payloads) {
    write_value(job, input, scratch, values, place, (Word)AT(Key, scratch, job->at.keys)[item], 0);
    return;
  }
  const Position slot = AT(Position, scratch, job->at.payloads)[item];
  const Position first = job->tracks_firsts ? AT(Position, scratch, job->at.firsts)[slot] : 0;
  if (job->of_slices) {
    AT(Position, scratch, job->at.chosen)[place] = first;
  } else {
    const Key key = slot == (Position)job->slots ? FREE : AT(Key, scratch, job->at.table)[slot];
    write_value(job, input, scratch, values, place, (Word)key, first);
  }
  if (job->wants_index) AT(i64, index, job->index_origin)[place] = first;
  if (job->wants_inverse) AT(Position, scratch, job->at.places)[slot] = (Position)place;
  if (job->wants_counts) {
    AT(i64, counts, job->counts_origin)[place] = AT(Position, scratch, job->at.counts)[slot];
  }
}

// For a list that is sorted.
UNIQUE_KERNEL(write_groups) {
  FOR_EACH_ITEM(item, job.distinct) {
    write_group(&job, input, scratch, values, index, counts, item, item);
  }
}

// For a short list whose keys differ: a key's place is the number of smaller ones. That is more
// work than a sort, but it is one launch, and it fills the device.
UNIQUE_KERNEL(rank_groups) {
  SHARED u32 sums[RANKED_PER_GROUP][33];
  GLOBAL const Key* keys = AT(Key, scratch, job.at.keys);
  const int distinct = (int)job.distinct;
  FOR_EACH_TASK(task, DIVIDE_UP(distinct, RANKED_PER_GROUP)) {
    const int first = (int)task * RANKED_PER_GROUP;
    Key ranked[RANKED_PER_GROUP];
    u32 smaller[RANKED_PER_GROUP];
    UNROLLED(i, RANKED_PER_GROUP) {
      ranked[i] = keys[LESSER(first + i, distinct - 1)];
      smaller[i] = 0;
    }
    for (int begin = THREAD; begin < distinct; begin += TILE) {
      Key others[ITEMS];
      UNROLLED(j, ITEMS) {
        others[j] = begin + j * GROUP_SIZE < distinct ? keys[begin + j * GROUP_SIZE] : FREE;
      }
      UNROLLED(j, ITEMS) UNROLLED(i, RANKED_PER_GROUP) smaller[i] += others[j] < ranked[i];
    }
    sums[THREAD / 32][THREAD % 32] = 0;
    BARRIER();
    UNROLLED(i, RANKED_PER_GROUP) atom_add(&sums[i][THREAD % 32], smaller[i]);
    BARRIER();
    if (THREAD < RANKED_PER_GROUP && first + THREAD < distinct) {
      u32 place = 0;
      for (int i = 0; i < 32; ++i) place += sums[THREAD][i];
      write_group(&job, input, scratch, values, index, counts, first + THREAD, place);
    }
    BARRIER();
  }
}

UNIQUE_KERNEL(look_up_inverse) {
  FOR_EACH_TASK(task, DIVIDE_UP(job.input.count, TILE)) {
    const i64 first = task * TILE + THREAD;
    Word bits[ITEMS];
    Position places[ITEMS];
    UNROLLED(i, ITEMS) {
      bits[i] = load_element(&job, input, LESSER(first + i * GROUP_SIZE, job.input.count - 1));
    }
    UNROLLED(i, ITEMS) {
      const Position slot = slot_of(&job, scratch, key_of(&job.codec, bits[i]));
      places[i] = AT(Position, scratch, job.at.places)[slot];
    }
    UNROLLED(i, ITEMS) {
      const i64 element = first + i * GROUP_SIZE;
      if (element < job.input.count) AT(i64, inverse, job.inverse_origin)[element] = places[i];
    }
  }
}
