// The sorting method: all keys are sorted, stably, and each run of equal keys is a group.

// Without payloads, `earliest` must start as all ones.
UNIQUE_KERNEL(encode_keys) {
  SHARED Position earliest[2];
  FOR_EACH_TASK(task, DIVIDE_UP(job.input.count, SCAN_TILE)) {
    const i64 first = task * SCAN_TILE + THREAD;
    Word bits[PER_THREAD];
    UNROLLED(i, PER_THREAD) {
      bits[i] = load_element(&job, input, LESSER(first + i * GROUP_SIZE, job.input.count - 1));
    }
    if (THREAD < 2) earliest[THREAD] = NOWHERE;
    BARRIER();
    UNROLLED(i, PER_THREAD) {
      const i64 element = first + i * GROUP_SIZE;
      if (element >= job.input.count) continue;
      const Word key = key_of(&job.codec, bits[i]);
      AT(Key, scratch, job.at.keys)[element] = key;
      if (job.has_payloads) {
        AT(Position, scratch, job.at.payloads)[element] = (Position)element;
      } else if (is_ambiguous(&job.codec, key)) {
        atom_min(&earliest[key != (Word)job.codec.sign], (Position)element);
      }
    }
    BARRIER();
    if (THREAD < 2 && earliest[THREAD] != NOWHERE) {
      atom_min(AT(Position, scratch, job.at.earliest) + THREAD, earliest[THREAD]);
    }
  }
}

// A bit for each of the thread's keys in a tile: whether it begins a run.
INLINE u32 load_heads(const Job* job, BUFFER scratch, i64 first, Key* keys) {
  GLOBAL const Key* sorted = AT(Key, scratch, job->at.keys);
  u32 heads = 0;
  UNROLLED(i, PER_THREAD) {
    const i64 item = first + i * GROUP_SIZE;
    const i64 inside = LESSER(item, job->input.count - 1);
    keys[i] = sorted[inside];
    const bool differs = keys[i] != sorted[inside - (inside > 0)];
    const bool alone = job->splits_nans && is_nan_key(&job->codec, (Word)keys[i]);
    heads |= (u32)((item == inside) & ((item == 0) | differs | alone)) << i;
  }
  return heads;
}

// Scans then turn what this writes into `tile_runs` and `ranks`.
UNIQUE_KERNEL(count_runs) {
  SHARED u32 found;
  const i64 tiles = DIVIDE_UP(job.input.count, SCAN_TILE);
  GLOBAL Position* tile_runs = AT(Position, scratch, job.at.tile_runs);
  if (GROUP == 0 && THREAD == 0) tile_runs[tiles] = 0;
  FOR_EACH_TASK(task, tiles) {
    const i64 first = task * SCAN_TILE + THREAD;
    Key keys[PER_THREAD];
    const u32 heads = load_heads(&job, scratch, first, keys);
    u32 mine = 0;
    UNROLLED(i, PER_THREAD) {
      const i64 item = first + i * GROUP_SIZE;
      mine += heads >> i & 1;
      if (job.is_sorted || item >= job.input.count) continue;
      const Position element = AT(Position, scratch, job.at.payloads)[item];
      AT(Position, scratch, job.at.ranks)[element] = heads >> i & 1;
    }
    if (THREAD == 0) found = 0;
    BARRIER();
    atom_add(&found, mine);
    BARRIER();
    if (THREAD == 0) tile_runs[task] = found;
  }
}

UNIQUE_KERNEL(post_runs) {
  const i64 tiles = DIVIDE_UP(job.input.count, SCAN_TILE);
  if (THREAD != 0) return;
  post(mailbox, (u64)AT(Position, scratch, job.at.tile_runs)[tiles] << FLAG_BITS | POSTED);
}

// Writes the values and the index, and the inverse if the order is the sorted one. For
// finish_runs it leaves each run's start, and among the spare payloads each key's run.
UNIQUE_KERNEL(write_runs) {
  SHARED Position runs_before[SPREAD(SCAN_TILE)];
  SHARED Position parts[PARTS];
  const bool inverts_later = job.wants_inverse && !job.is_sorted;
  FOR_EACH_TASK(task, DIVIDE_UP(job.input.count, SCAN_TILE)) {
    const i64 first = task * SCAN_TILE + THREAD;
    const Position earlier_runs = AT(Position, scratch, job.at.tile_runs)[task];
    Key keys[PER_THREAD];
    Position elements[PER_THREAD];
    const u32 heads = load_heads(&job, scratch, first, keys);
    UNROLLED(i, PER_THREAD) {
      const i64 item = LESSER(first + i * GROUP_SIZE, job.input.count - 1);
      elements[i] = job.has_payloads ? AT(Position, scratch, job.at.payloads)[item] : 0;
      runs_before[SPREAD(i * GROUP_SIZE + THREAD)] = heads >> i & 1;
    }
    scan_in_group(runs_before, PER_THREAD, parts);
    UNROLLED(i, PER_THREAD) {
      const i64 item = first + i * GROUP_SIZE;
      if (item >= job.input.count) continue;
      const u32 is_head = heads >> i & 1;
      const Position run =
          earlier_runs + runs_before[SPREAD(i * GROUP_SIZE + THREAD)] + is_head - 1;
      if (inverts_later) {
        AT(Position, scratch, job.at.spare_payloads)[item] = run;
      } else if (job.wants_inverse) {
        AT(i64, inverse, job.inverse_origin)[elements[i]] = run;
      }
      if (!is_head) continue;
      const Position place = job.is_sorted ? run : AT(Position, scratch, job.at.ranks)[elements[i]];
      write_value(&job, input, scratch, values, place, (Word)keys[i], elements[i]);
      if (job.wants_index) AT(i64, index, job.index_origin)[place] = elements[i];
      if (job.wants_counts || inverts_later) {
        AT(Position, scratch, job.at.starts)[run] = (Position)item;
      }
    }
  }
}

INLINE Position place_of_run(const Job* job, BUFFER scratch, Position run) {
  if (job->is_sorted) return run;
  const Position start = AT(Position, scratch, job->at.starts)[run];
  return AT(Position, scratch, job->at.ranks)[AT(Position, scratch, job->at.payloads)[start]];
}

UNIQUE_KERNEL(finish_runs) {
  GLOBAL const Position* starts = AT(Position, scratch, job.at.starts);
  FOR_EACH_ITEM(run, job.wants_counts ? job.distinct : 0) {
    const i64 end = run + 1 < job.distinct ? (i64)starts[run + 1] : job.input.count;
    const Position place = place_of_run(&job, scratch, (Position)run);
    AT(i64, counts, job.counts_origin)[place] = end - starts[run];
  }
  FOR_EACH_ITEM(item, job.wants_inverse && !job.is_sorted ? job.input.count : 0) {
    const Position element = AT(Position, scratch, job.at.payloads)[item];
    const Position run = AT(Position, scratch, job.at.spare_payloads)[item];
    AT(i64, inverse, job.inverse_origin)[element] = place_of_run(&job, scratch, run);
  }
}
