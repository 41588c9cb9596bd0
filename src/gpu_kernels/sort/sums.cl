// Prefix sums within a group. The program defines Position.

enum { PER_THREAD = 8, SCAN_TILE = PER_THREAD * 256 };

#ifdef KERNEL

enum { PARTS = GROUP_SIZE + 16 };

// An array has a gap after each 32 entries, so that threads with 8 or 16 each use different banks.
#define SPREAD(i) ((i) + ((i) >> 5))

// The sum of `mine` over the threads before this one. Every thread of the group must call it.
INLINE Position sum_before(IN_SHARED Position* parts, Position mine) {
  parts[THREAD] = mine;
  BARRIER();
  if (THREAD < 16) {
    Position sum = 0;
    for (int i = 0; i < 16; ++i) sum += parts[16 * THREAD + ((THREAD + i) & 15)];
    parts[GROUP_SIZE + THREAD] = sum;
  }
  BARRIER();
  Position before = 0;
  for (int i = 0; i < THREAD >> 4; ++i) before += parts[GROUP_SIZE + i];
  for (int i = THREAD & ~15; i < THREAD; ++i) before += parts[i];
  BARRIER();
  return before;
}

// Replaces each of `each * GROUP_SIZE` entries by the sum of those before it. Every thread of the
// group must call it; it begins and ends with a barrier.
INLINE void scan_in_group(IN_SHARED Position* entries, int each, IN_SHARED Position* parts) {
  BARRIER();
  Position sum = 0;
  for (int i = THREAD * each; i < (THREAD + 1) * each; ++i) sum += entries[SPREAD(i)];
  sum = sum_before(parts, sum);
  for (int i = THREAD * each; i < (THREAD + 1) * each; ++i) {
    const Position entry = entries[SPREAD(i)];
    entries[SPREAD(i)] = sum;
    sum += entry;
  }
  BARRIER();
}

#endif
