// Between packed sub-byte elements and a byte for each. A thread takes one packed byte.

typedef struct {
  i64 offset;  // of the packed bytes
  i64 bytes;
  i64 bits;
} PackingJob;

#ifdef KERNEL

GROUP_KERNEL unpack_elements(ARGUMENTS(PackingJob) job, BUFFER packed, BUFFER elements) {
  const int per_byte = 8 / (int)job.bits;
  FOR_EACH_TASK(task, DIVIDE_UP(job.bytes, GROUP_SIZE)) {
    const i64 at = task * GROUP_SIZE + THREAD;
    for (int i = 0; at < job.bytes && i < per_byte; ++i) {
      *AT(u8, elements, at * per_byte + i) = *AT(u8, packed, job.offset + at) >> (i * job.bits);
    }
  }
}

GROUP_KERNEL pack_elements(ARGUMENTS(PackingJob) job, BUFFER packed, BUFFER elements) {
  const int per_byte = 8 / (int)job.bits;
  FOR_EACH_TASK(task, DIVIDE_UP(job.bytes, GROUP_SIZE)) {
    const i64 at = task * GROUP_SIZE + THREAD;
    if (at >= job.bytes) continue;
    u32 byte = 0;
    for (int i = 0; i < per_byte; ++i) {
      byte |= (*AT(u8, elements, at * per_byte + i) & ((1 << job.bits) - 1)) << (i * job.bits);
    }
    *AT(u8, packed, job.offset + at) = (u8)byte;
  }
}

#endif
