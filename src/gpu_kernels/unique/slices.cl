// Unique along an axis. The table groups the slices by their hashes; these kernels make the hashes,
// confirm the groups element by element, order them, and gather the values. A Key has 64 bits.

#define NO_DIFFERENCE (~0u)

// A position in a slice. It moves without a division.
typedef struct {
  i64 offset;
  i64 in_run;
} Cursor;

INLINE Cursor cursor_at(const Slices* slices, i64 position) {
  const i64 run = slices->run == slices->length ? 0 : position / slices->run;
  Cursor cursor;
  cursor.in_run = position - run * slices->run;
  cursor.offset =
      slices->origin + run * slices->run_stride + cursor.in_run * slices->element_stride;
  return cursor;
}

// Gives the offset, and moves on to the lane's next position.
INLINE i64 advance(const Slices* slices, Cursor* cursor) {
  const i64 offset = cursor->offset;
  cursor->offset += slices->lane_stride;
  cursor->in_run += slices->lane_rest;
  if (cursor->in_run >= slices->run) {
    cursor->in_run -= slices->run;
    cursor->offset += slices->run_stride - slices->run * slices->element_stride;
  }
  return offset;
}

INLINE Word key_at(const Job* job, BUFFER input, i64 slice, i64 offset) {
  return key_of(&job->codec, load_word(&job->codec, input + slice * job->input.stride + offset));
}

// What one thread reads of a slice: `steps` positions, from `begin` and `lanes` apart.
typedef struct {
  i64 slice;
  i64 begin;
  int steps;
  int team;
  int lane;
  int lanes;
} Share;

INLINE void share_chunk(const Job* job, Share* share, i64 begin) {
  const int size = (int)LESSER(job->walk.chunk, job->input.length - begin);
  share->begin = begin + share->lane;
  share->steps = (size - share->lane + share->lanes - 1) >> job->walk.lane_shift;
}

INLINE i64 task_count(const Job* job) {
  const i64 chunks = job->input.length == 0 ? 1 : DIVIDE_UP(job->input.length, job->walk.chunk);
  return DIVIDE_UP(job->walk.count, GROUP_SIZE >> job->walk.lane_shift) * chunks;
}

INLINE Share share_of(const Job* job, i64 task) {
  const Walk* walk = &job->walk;
  const int teams = GROUP_SIZE >> walk->lane_shift;
  const i64 groups = DIVIDE_UP(walk->count, teams);
  const i64 chunk = task / groups;
  Share share;
  share.lanes = 1 << walk->lane_shift;
  share.team = walk->lanes_are_adjacent ? THREAD >> walk->lane_shift : THREAD & (teams - 1);
  share.lane = walk->lanes_are_adjacent ? THREAD & (share.lanes - 1) : THREAD / teams;
  share.slice = (task - chunk * groups) * teams + share.team;
  share_chunk(job, &share, chunk * walk->chunk);
  if (share.slice >= walk->count) share.steps = 0;
  return share;
}

// The next `count` elements, up to a batch, and then zeros.
INLINE void load_batch(const Job* job, BUFFER input, i64 slice, Cursor* cursor, int count,
                       Word* bits) {
  BUFFER start = input + slice * job->input.stride;
  UNROLLED(i, BATCH) {
    const i64 offset = advance(&job->input, cursor);
    bits[i] = i < count ? load_word(&job->codec, start + offset) : 0;
  }
}

// The first of the share's positions at which two slices differ, counted from the chunk's start and
// doubled; plus 1 if `other` is the smaller there. With `parts_nans`, NaNs differ from each other.
INLINE u32 first_difference(const Job* job, BUFFER input, const Share* share, i64 other,
                            bool parts_nans) {
  Cursor cursor = cursor_at(&job->input, share->begin);
  u32 found = NO_DIFFERENCE;
  for (int done = 0; done < share->steps && found == NO_DIFFERENCE; done += BATCH) {
    Word ours[BATCH], theirs[BATCH];
    Cursor same = cursor;
    load_batch(job, input, share->slice, &cursor, share->steps - done, ours);
    load_batch(job, input, other, &same, share->steps - done, theirs);
    UNROLLED(i, BATCH) {
      const Word our_key = key_of(&job->codec, ours[i]);
      const Word their_key = key_of(&job->codec, theirs[i]);
      if (our_key != their_key || (parts_nans && is_nan_key(&job->codec, our_key))) {
        const u32 here = 2 * (share->lane + (done + i) * share->lanes) + (their_key < our_key);
        found = LESSER(found, here);
      }
    }
  }
  return found;
}

// A hash is a sum over the elements, so any threads can make its parts in any order. Its halves are
// summed apart, for atomics of 32 bits. Also finds where the slices' common prefix ends.
UNIQUE_KERNEL(hash_slices) {
  SHARED u32 sums[2][GROUP_SIZE];
  SHARED u32 earliest;
  GLOBAL u64* common = AT(u64, scratch, job.at.common);
  FOR_EACH_TASK(task, task_count(&job)) {
    const Share share = share_of(&job, task);
    sums[0][THREAD] = sums[1][THREAD] = 0;
    if (THREAD == 0) earliest = NO_DIFFERENCE;
    BARRIER();
    u64 sum = 0;
    bool alone = false;
    const Cursor start = cursor_at(&job.input, share.begin);
    Cursor cursor = start;
    u64 salt = (u64)(share.begin + 1) * job.seed;
    for (int done = 0; done < share.steps; done += BATCH) {
      Word bits[BATCH];
      load_batch(&job, input, share.slice, &cursor, share.steps - done, bits);
      UNROLLED(i, BATCH) {
        const Word key = key_of(&job.codec, bits[i]);
        if (done + i < share.steps) sum += scramble(key + salt);
        alone |= job.splits_nans && is_nan_key(&job.codec, key);
        salt += share.lanes * job.seed;
      }
    }
    if (alone) sum += scramble(scramble(share.slice) + (u64)(share.begin + 1) * job.seed);
    atom_add(&sums[0][share.team], (u32)sum);
    atom_add(&sums[1][share.team], (u32)(sum >> 32));
    if (job.is_sorted && share.steps > 0 && share.slice != 0) {
      // Most slices differ from the first at once, which spares reading a batch of both again.
      const bool at_once =
          key_at(&job, input, 0, start.offset) != key_at(&job, input, share.slice, start.offset);
      const u32 found = at_once ? 2 * share.lane : first_difference(&job, input, &share, 0, false);
      if (found != NO_DIFFERENCE) atom_min(&earliest, found);
    }
    BARRIER();
    if (share.lane == 0 && share.slice < job.walk.count) {
      GLOBAL u32* halves = AT(u32, scratch, job.at.hashes) + 2 * share.slice;
      atom_add(halves, sums[0][share.team]);
      atom_add(halves + 1, sums[1][share.team]);
    }
    if (THREAD == 0 && earliest != NO_DIFFERENCE) atom_min(common, (u64)share.begin + earliest / 2);
    BARRIER();
  }
}

INLINE i64 common_prefix(const Job* job, BUFFER scratch) {
  return (i64)LESSER(*AT(u64, scratch, job->at.common), (u64)job->input.length);
}

// As many elements as fit into a key, from `begin`.
INLINE Key pack_elements(const Job* job, BUFFER input, i64 slice, i64 begin) {
  const int width = WIDTH(&job->codec);
  Key packed = 0;
  const int count = (int)LESSER(8 / width, job->input.length);
  for (int i = 0; i < count; ++i) {
    packed = packed << 4 * width << 4 * width;  // a shift by 64 is undefined
    if (begin + i >= job->input.length) continue;
    packed |= key_at(job, input, slice, cursor_at(&job->input, begin + i).offset);
  }
  return packed;
}

// Adds a lead to the set of fingerprints. False if one like it is there, which may be by chance.
INLINE bool is_new_lead(const Job* job, BUFFER scratch, Key lead) {
  const u64 hash = scramble(lead ^ job->seed);
  const u32 print = (u32)(hash >> 32) | 1;
  Position slot = (Position)hash & (Position)(job->slots - 1);
  for (Position probes = 1;; ++probes) {
    const u32 held = atom_cmpxchg(AT(u32, scratch, job->at.prints) + slot, 0u, print);
    if (held == 0 || held == print) return held == 0;
    slot = next_slot(job, slot, probes);
  }
}

// Compares each slice with the first of its hash. A first slice gets its lead instead.
UNIQUE_KERNEL(confirm_slices) {
  SHARED u32 raised;
  FOR_EACH_TASK(task, task_count(&job)) {
    const Share share = share_of(&job, task);
    if (THREAD == 0) raised = 0;
    BARRIER();
    if (share.slice < job.walk.count) {
      const Position slot = slot_of(&job, scratch, AT(u64, scratch, job.at.hashes)[share.slice]);
      const i64 first = AT(Position, scratch, job.at.firsts)[slot];
      if (first != share.slice) {
        if (first_difference(&job, input, &share, first, job.splits_nans) != NO_DIFFERENCE) {
          atom_or(&raised, (u32)HASHES_COLLIDE);
        }
      } else if (job.is_sorted && share.begin == 0) {
        const Key lead = pack_elements(&job, input, first, common_prefix(&job, scratch));
        AT(Key, scratch, job.at.leads)[slot] = lead;
        if (!is_new_lead(&job, scratch, lead)) atom_or(&raised, (u32)LEADS_TIE);
      }
    }
    BARRIER();
    if (THREAD == 0 && raised != 0) atom_or(AT(u32, scratch, job.at.flags), raised);
  }
}

INLINE i64 listed_slice(const Job* job, BUFFER scratch, i64 item) {
  return AT(Position, scratch, job->at.firsts)[AT(Position, scratch, job->at.payloads)[item]];
}

// The next digit of a radix sort of short slices.
UNIQUE_KERNEL(key_slices) {
  FOR_EACH_ITEM(item, job.distinct) {
    AT(Key, scratch, job.at.keys)[item] =
        pack_elements(&job, input, listed_slice(&job, scratch, item), job.position);
  }
}

// For a list too short to fill the device by merging: a group compares a chunk of a pair whose
// leads tie. Each pair keeps its earliest difference, in first_difference's form.
UNIQUE_KERNEL(compare_pairs) {
  GLOBAL const Key* leads = AT(Key, scratch, job.at.keys);
  const i64 pairs = job.distinct * job.distinct;
  FOR_EACH_TASK(task, pairs * DIVIDE_UP(job.input.length, job.walk.chunk)) {
    const i64 pair = task % pairs;
    const i64 item = pair / job.distinct;
    const i64 other = pair % job.distinct;
    const u64 begin = task / pairs * job.walk.chunk;
    GLOBAL u64* verdict = AT(u64, scratch, job.at.pairs) + pair;
    if (item >= other || leads[item] != leads[other] || PEEK(u64, verdict) < 2 * begin) continue;
    Share share;
    share.slice = listed_slice(&job, scratch, item);
    share.lane = THREAD;
    share.lanes = GROUP_SIZE;
    share_chunk(&job, &share, (i64)begin);
    const u32 found =
        first_difference(&job, input, &share, listed_slice(&job, scratch, other), false);
    if (found != NO_DIFFERENCE) atom_min(verdict, 2 * begin + found);
  }
}

// Puts the payloads in order, among the spares.
UNIQUE_KERNEL(rank_pairs) {
  GLOBAL const Key* leads = AT(Key, scratch, job.at.keys);
  FOR_EACH_ITEM(item, job.distinct) {
    int place = 0;
    for (i64 other = 0; other < job.distinct; ++other) {
      const i64 pair = item < other ? item * job.distinct + other : other * job.distinct + item;
      const u64 verdict = AT(u64, scratch, job.at.pairs)[pair];
      if (leads[other] != leads[item]) {
        place += leads[other] < leads[item];
      } else if (verdict != ~(u64)0) {
        place += (item < other) == (int)(verdict & 1);
      } else {
        place += listed_slice(&job, scratch, other) < listed_slice(&job, scratch, item);
      }
    }
    AT(Position, scratch, job.at.spare_payloads)[place] =
        AT(Position, scratch, job.at.payloads)[item];
  }
}

// One pass of a merge sort of the list, into the spare arrays. A team seeks its item's place in the
// neighbouring run by bisection, and where leads tie its lanes compare the slices chunk by chunk.
UNIQUE_KERNEL(merge_slices) {
  SHARED u32 verdicts[GROUP_SIZE];
  SHARED u32 any_tie;
  GLOBAL const Key* leads = AT(Key, scratch, job.at.keys);
  const i64 common = common_prefix(&job, scratch);
  const i64 run = (i64)1 << job.merged_shift;
  FOR_EACH_TASK(task, DIVIDE_UP(job.distinct, GROUP_SIZE >> job.walk.lane_shift)) {
    Share share = share_of(&job, task);
    const i64 item = share.slice;
    const bool is_listed = item < job.distinct;
    const Key lead = is_listed ? leads[item] : 0;
    const i64 neighbours = (item & -run) ^ run;
    i64 low = neighbours;
    i64 high = is_listed ? LESSER(neighbours + run, job.distinct) : 0;
    i64 position = common;
    share.slice = is_listed ? listed_slice(&job, scratch, item) : 0;
    for (bool busy = true; busy;) {
      i64 middle = (low + high) >> 1;
      for (; low < high && leads[middle] != lead; middle = (low + high) >> 1) {
        if (leads[middle] < lead) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      verdicts[THREAD] = NO_DIFFERENCE;
      if (THREAD == 0) any_tie = 0;
      BARRIER();
      const i64 other = low < high ? listed_slice(&job, scratch, middle) : 0;
      if (low < high) {
        share_chunk(&job, &share, position);
        const u32 found = first_difference(&job, input, &share, other, false);
        if (found != NO_DIFFERENCE) atom_min(&verdicts[share.team], found);
        if (share.lane == 0) atom_or(&any_tie, 1u);
      }
      BARRIER();
      const u32 verdict = verdicts[share.team];
      busy = any_tie != 0;
      BARRIER();
      if (low < high) {
        position += job.walk.chunk;
        // Only slices that NaNs keep apart are equal to their end. They stay in the input's order.
        if (verdict != NO_DIFFERENCE || position >= job.input.length) {
          if (verdict != NO_DIFFERENCE ? verdict & 1 : other < share.slice) {
            low = middle + 1;
          } else {
            high = middle;
          }
          position = common;
        }
      }
    }
    if (is_listed && share.lane == 0) {
      const i64 place = (item & ~run) + low - neighbours;
      AT(Key, scratch, job.at.spare_keys)[place] = lead;
      AT(Position, scratch, job.at.spare_payloads)[place] =
          AT(Position, scratch, job.at.payloads)[item];
    }
  }
}

UNIQUE_KERNEL(gather_slices) {
  FOR_EACH_TASK(task, task_count(&job)) {
    const Share share = share_of(&job, task);
    if (share.steps == 0) continue;
    const i64 first = AT(Position, scratch, job.at.chosen)[share.slice];
    BUFFER gathered = values + share.slice * job.output.stride;
    Cursor from = cursor_at(&job.input, share.begin);
    Cursor to = cursor_at(&job.output, share.begin);
    for (int done = 0; done < share.steps; done += BATCH) {
      Word bits[BATCH];
      load_batch(&job, input, first, &from, share.steps - done, bits);
      UNROLLED(i, BATCH) {
        const i64 offset = advance(&job.output, &to);
        if (done + i < share.steps) store_word(&job.codec, gathered + offset, bits[i]);
      }
    }
  }
}
