// The loops with which a device's roofs are measured. REAL is float or double.

typedef struct {
  i64 read;     // 16-byte words, at the start of the memory
  i64 written;  // those after them
  i64 steps;    // passes over the words, or rounds of products
  i64 groups;
} RoofArguments;

enum { ROOF_CHAINS = 16 };

#ifdef KERNEL

GROUP_KERNEL nothing(ARGUMENTS(RoofArguments) is, BUFFER memory) {}

GROUP_KERNEL traffic(ARGUMENTS(RoofArguments) is, BUFFER memory) {
  const i64 words = is.read > is.written ? is.read : is.written;
  const i64 stride = is.groups * GROUP_SIZE;
  u32 seen = 0;
  FOR_EACH_TASK(task, is.groups) {
    for (i64 pass = 0; pass < is.steps; ++pass) {
      // Each pass takes another group's words, which this multiprocessor's own cache cannot hold.
      for (i64 i = (task + pass) % is.groups * GROUP_SIZE + THREAD; i < words; i += 4 * stride) {
        uint4 held[4];
        UNROLLED(j, 4) {
          held[j].x = held[j].y = held[j].z = held[j].w = seen;
          if (i + j * stride < is.read) held[j] = AT(uint4, memory, 0)[i + j * stride];
        }
        UNROLLED(j, 4) {
          if (i + j * stride < is.written) AT(uint4, memory, 0)[is.read + i + j * stride] = held[j];
          seen += held[j].x ^ held[j].y ^ held[j].z ^ held[j].w;
        }
      }
    }
  }
  // Keeps the compiler from dropping the loads.
  if (seen == 0x9e3779b9) *AT(u32, memory, 0) = seen;
}

GROUP_KERNEL products(ARGUMENTS(RoofArguments) is, BUFFER memory) {
  const REAL factor = *AT(REAL, memory, 0);
  REAL sum = 0;
  FOR_EACH_TASK(task, is.groups) {
    REAL chains[ROOF_CHAINS];
    UNROLLED(i, ROOF_CHAINS) chains[i] = (REAL)(task + THREAD + i);
    for (int step = 0; step < (int)is.steps; ++step) {
      UNROLLED(repeat, ROOF_CHAINS) {
        UNROLLED(i, ROOF_CHAINS) chains[i] = fma(chains[i], factor, chains[i]);
      }
    }
    UNROLLED(i, ROOF_CHAINS) sum += chains[i];
  }
  if (sum < 0) *AT(REAL, memory, 0) = sum;
}

#endif
