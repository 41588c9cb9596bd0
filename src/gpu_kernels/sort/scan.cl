// An exclusive scan in place, where CUB is not at hand. It follows sums.cl.

typedef struct {
  i64 entries;  // where they begin, in bytes
  i64 count;
} ScanJob;

#ifdef KERNEL

// Scans each tile by itself, and keeps its total.
GROUP_KERNEL scan_tiles(ARGUMENTS(ScanJob) job, BUFFER memory, BUFFER totals) {
  SHARED Position tile[SPREAD(SCAN_TILE)];
  SHARED Position parts[PARTS];
  GLOBAL Position* entries = AT(Position, memory, job.entries);
  FOR_EACH_TASK(task, DIVIDE_UP(job.count, SCAN_TILE)) {
    const i64 begin = task * SCAN_TILE;
    Position last = 0;
    for (int i = THREAD; i < SCAN_TILE; i += GROUP_SIZE) {
      last = begin + i < job.count ? entries[begin + i] : 0;
      tile[SPREAD(i)] = last;
    }
    scan_in_group(tile, PER_THREAD, parts);
    for (int i = THREAD; i < SCAN_TILE; i += GROUP_SIZE) {
      if (begin + i < job.count) entries[begin + i] = tile[SPREAD(i)];
      if (i == SCAN_TILE - 1) AT(Position, totals, 0)[task] = tile[SPREAD(i)] + last;
    }
  }
}

GROUP_KERNEL add_totals(ARGUMENTS(ScanJob) job, BUFFER memory, BUFFER totals) {
  FOR_EACH_ITEM(i, job.count) {
    AT(Position, memory, job.entries)[i] += AT(Position, totals, 0)[i / SCAN_TILE];
  }
}

#endif
