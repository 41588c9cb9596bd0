// Each word is mixed with its place, so the sum may be taken in any order.

typedef struct {
  i64 offset;
  i64 head;   // bytes before the first aligned word
  i64 words;
  i64 tail;   // bytes after the last
  i64 seed;
} DigestArguments;

#ifdef KERNEL

INLINE u64 mixed(u64 bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9UL;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebUL;
  return bits ^ bits >> 31;
}

GROUP_KERNEL digest(ARGUMENTS(DigestArguments) is, BUFFER memory, BUFFER sums) {
  SHARED u64 of_threads[GROUP_SIZE];
  const u64 seed = (u64)is.seed;
  u64 sum = 0;
  for (i64 i = GROUP * GROUP_SIZE + THREAD; i < is.words; i += GROUP_COUNT * GROUP_SIZE) {
    sum += mixed(AT(u64, memory, is.offset + is.head)[i] ^ mixed(seed + (u64)i));
  }
  if (GROUP == 0 && THREAD < is.head + is.tail) {
    const i64 at = THREAD < is.head ? THREAD : THREAD + 8 * is.words;
    sum += mixed(memory[is.offset + at] ^ mixed(seed - 1 - (u64)THREAD));
  }
  of_threads[THREAD] = sum;
  BARRIER();
  if (THREAD == 0) {
    for (int thread = 1; thread < GROUP_SIZE; ++thread) sum += of_threads[thread];
    AT(u64, sums, 0)[GROUP] = sum;
  }
}

#endif
