// One pass of a stable radix sort, where CUB is not at hand. It follows sums.cl, and the program
// defines Key.

enum { DIGIT_BITS = 4, DIGITS = 1 << DIGIT_BITS };

// Where the arrays begin, in bytes. A pass goes from [0] to [1].
typedef struct {
  i64 keys[2];
  i64 payloads[2];  // of Position
  i64 count;
  int has_payloads;
  int shift;
} RadixJob;

#ifdef KERNEL

INLINE int digit_of(const RadixJob* job, Key key) {
  return (int)(key >> job->shift) & (DIGITS - 1);
}

// Gives starts[digit][tile] the number of such keys; a scan then turns it into their first place.
GROUP_KERNEL count_digits(ARGUMENTS(RadixJob) job, BUFFER memory, BUFFER starts) {
  SHARED u32 counts[DIGITS];
  const i64 tiles = DIVIDE_UP(job.count, SCAN_TILE);
  FOR_EACH_TASK(task, tiles) {
    if (THREAD < DIGITS) counts[THREAD] = 0;
    BARRIER();
    const i64 end = LESSER((task + 1) * SCAN_TILE, job.count);
    for (i64 i = task * SCAN_TILE + THREAD; i < end; i += GROUP_SIZE) {
      atom_add(&counts[digit_of(&job, AT(Key, memory, job.keys[0])[i])], 1u);
    }
    BARRIER();
    if (THREAD < DIGITS) AT(Position, starts, 0)[THREAD * tiles + task] = counts[THREAD];
  }
}

// Each thread takes consecutive keys, and has its own counter for each digit.
GROUP_KERNEL deal_digits(ARGUMENTS(RadixJob) job, BUFFER memory, BUFFER starts) {
  SHARED Position places[SPREAD(DIGITS * GROUP_SIZE)];
  SHARED Position parts[PARTS];
  SHARED Position shifts[DIGITS];
  const i64 tiles = DIVIDE_UP(job.count, SCAN_TILE);
  GLOBAL const Key* keys = AT(Key, memory, job.keys[0]);
  FOR_EACH_TASK(task, tiles) {
    const i64 begin = task * SCAN_TILE + THREAD * PER_THREAD;
    const i64 end = LESSER(begin + PER_THREAD, job.count);
    for (int digit = 0; digit < DIGITS; ++digit) places[SPREAD(digit * GROUP_SIZE + THREAD)] = 0;
    for (i64 i = begin; i < end; ++i) {
      ++places[SPREAD(digit_of(&job, keys[i]) * GROUP_SIZE + THREAD)];
    }
    scan_in_group(places, DIGITS, parts);
    if (THREAD < DIGITS) {
      shifts[THREAD] =
          AT(Position, starts, 0)[THREAD * tiles + task] - places[SPREAD(THREAD * GROUP_SIZE)];
    }
    BARRIER();
    for (i64 i = begin; i < end; ++i) {
      const Key key = keys[i];
      const int digit = digit_of(&job, key);
      const Position place = shifts[digit] + places[SPREAD(digit * GROUP_SIZE + THREAD)]++;
      AT(Key, memory, job.keys[1])[place] = key;
      if (job.has_payloads) {
        AT(Position, memory, job.payloads[1])[place] = AT(Position, memory, job.payloads[0])[i];
      }
    }
  }
}

#endif
