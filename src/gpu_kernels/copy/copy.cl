// The strided copy. The program defines Element, of 1 to 16 bytes, and WIDTH, its size.

// Each axis has an extent of 2 or more, and a launch moves fewer than 2^31 elements.
enum { MOST_COPY_AXES = 31, RUN_ITEMS = 4, TILE_BYTES = 16384, LONGEST_SIDE = 256 };

typedef struct {
  u32 extent;
  u32 magic;  // divides by the extent with a multiplication
  i64 from;   // strides, in bytes
  i64 to;
} CopyAxis;

// A matrix. Its row number runs through the first `row_axes` axes, the first of them fastest, and
// its column number through the others.
typedef struct {
  i64 from;  // the origins, in bytes
  i64 to;
  u32 rows;
  u32 columns;
  int row_axes;
  int rank;
  int row_shift;  // a tile has 2^row_shift rows
  int column_shift;
  int wide_loads;  // whether 16 bytes of a row can be read at once
  int wide_stores;
  CopyAxis axes[MOST_COPY_AXES];
} CopyJob;

#ifdef KERNEL

enum {
  PER_PACKET = 16 / WIDTH,
  PACKET_SHIFT = (WIDTH < 16) + (WIDTH < 8) + (WIDTH < 4) + (WIDTH < 2),
};

typedef union {
  uint4 whole;
  Element items[PER_PACKET];
} Packet;

// Takes one axis's digit off `number`, which is below 2^31, and follows its strides.
INLINE u32 follow_axis(const CopyAxis* axis, u32 number, i64* from, i64* to) {
  const u32 rest = (mul_hi(number, axis->magic) + number) >> (32 - clz(axis->extent - 1));
  const u32 digit = number - rest * axis->extent;
  *from += digit * axis->from;
  *to += digit * axis->to;
  return rest;
}

// For a matrix of one column: neighbouring threads take neighbouring elements.
GROUP_KERNEL copy_runs(ARGUMENTS(CopyJob) job, BUFFER source, BUFFER destination) {
  FOR_EACH_TASK(task, DIVIDE_UP(job.rows, RUN_ITEMS * GROUP_SIZE)) {
    const u32 first = (u32)task * (RUN_ITEMS * GROUP_SIZE) + THREAD;
    u32 number[RUN_ITEMS];
    i64 from[RUN_ITEMS], to[RUN_ITEMS];
    UNROLLED(i, RUN_ITEMS) {
      number[i] = LESSER(first + i * GROUP_SIZE, job.rows - 1);
      from[i] = job.from;
      to[i] = job.to;
    }
    for (int axis = 0; axis < job.rank; ++axis) {
      UNROLLED(i, RUN_ITEMS) number[i] = follow_axis(&job.axes[axis], number[i], &from[i], &to[i]);
    }
    Element held[RUN_ITEMS];
    UNROLLED(i, RUN_ITEMS) held[i] = *AT(Element, source, from[i]);
    UNROLLED(i, RUN_ITEMS) {
      if (first + i * GROUP_SIZE < job.rows) *AT(Element, destination, to[i]) = held[i];
    }
  }
}

// A tile in shared memory. An odd pitch spreads a column over the banks.
typedef struct {
  IN_SHARED Element* elements;
  int pitch;
  int rows;  // that lie inside the matrix
  int columns;
} Tile;

// Threads run along the rows, and each keeps its column. `offsets` has the tile's rows, and then
// its columns.
INLINE void load_tile(const CopyJob* job, Tile tile, BUFFER source, IN_SHARED const i64* offsets,
                      bool wide) {
  const int packet_shift = wide ? PACKET_SHIFT : 0;
  const int shift = job->column_shift - packet_shift;
  const int column = (THREAD & ((1 << shift) - 1)) << packet_shift;
  if (column >= tile.columns) return;
  const int apart = GROUP_SIZE >> shift;
  const int batch = wide || WIDTH >= 8 ? 4 : 8;  // loads in flight
  BUFFER top = source + offsets[(1 << job->row_shift) + column];
  _Pragma("unroll 1")
  for (int first = THREAD >> shift; first < tile.rows; first += batch * apart) {
    Packet held[8];
    UNROLLED(i, batch) {
      // Past the end it repeats the last row, which costs less than branches between the loads.
      BUFFER address = top + offsets[LESSER(first + i * apart, tile.rows - 1)];
      if (wide) {
        held[i].whole = *AT(uint4, address, 0);
      } else {
        held[i].items[0] = *AT(Element, address, 0);
      }
    }
    UNROLLED(i, batch) {
      const int row = first + i * apart;
      if (row >= tile.rows) continue;
      UNROLLED(j, PER_PACKET) {
        if (wide || j == 0) tile.elements[row * tile.pitch + column + j] = held[i].items[j];
      }
    }
  }
}

// Threads run down the columns.
INLINE void store_tile(const CopyJob* job, Tile tile, BUFFER destination,
                       IN_SHARED const i64* offsets, bool wide) {
  const int packet_shift = wide ? PACKET_SHIFT : 0;
  const int shift = job->row_shift - packet_shift;
  const int row = (THREAD & ((1 << shift) - 1)) << packet_shift;
  if (row >= tile.rows) return;
  IN_SHARED const i64* column_offsets = offsets + (1 << job->row_shift);
  BUFFER left = destination + offsets[row];
  _Pragma("unroll 2")
  for (int column = THREAD >> shift; column < tile.columns; column += GROUP_SIZE >> shift) {
    Packet held;
    UNROLLED(j, PER_PACKET) {
      if (wide || j == 0) held.items[j] = tile.elements[(row + j) * tile.pitch + column];
    }
    if (wide) {
      *AT(uint4, left, column_offsets[column]) = held.whole;
    } else {
      *AT(Element, left, column_offsets[column]) = held.items[0];
    }
  }
}

// For a matrix whose rows are close to dense in the source, and columns in the destination.
GROUP_KERNEL copy_tiles(ARGUMENTS(CopyJob) job, BUFFER source, BUFFER destination) {
  enum { MOST_OFFSETS = LONGEST_SIDE + TILE_BYTES / WIDTH / LONGEST_SIDE };
  SHARED Element elements[TILE_BYTES / WIDTH + LONGEST_SIDE];
  SHARED i64 from_offsets[MOST_OFFSETS];
  SHARED i64 to_offsets[MOST_OFFSETS];
  const u32 height = 1 << job.row_shift;
  const u32 width = 1 << job.column_shift;
  const u32 tiles_down = (job.rows + height - 1) >> job.row_shift;
  const u32 tiles_across = (job.columns + width - 1) >> job.column_shift;
  FOR_EACH_TASK(task, tiles_down * tiles_across) {
    const u32 top = (u32)task % tiles_down << job.row_shift;
    const u32 left = (u32)task / tiles_down << job.column_shift;
    for (u32 line = THREAD; line < height + width; line += GROUP_SIZE) {
      const bool is_row = line < height;
      u32 number = is_row ? top + line : left + line - height;
      i64 from = is_row ? job.from : 0;
      i64 to = is_row ? job.to : 0;
      const int end = is_row ? job.row_axes : job.rank;
      for (int axis = is_row ? 0 : job.row_axes; axis < end; ++axis) {
        number = follow_axis(&job.axes[axis], number, &from, &to);
      }
      from_offsets[line] = from;
      to_offsets[line] = to;
    }
    Tile tile;
    tile.elements = elements;
    tile.pitch = width + 1;
    tile.rows = LESSER(height, job.rows - top);
    tile.columns = LESSER(width, job.columns - left);
    BARRIER();
    if (job.wide_loads) {
      load_tile(&job, tile, source, from_offsets, true);
    } else {
      load_tile(&job, tile, source, from_offsets, false);
    }
    BARRIER();
    if (job.wide_stores) {
      store_tile(&job, tile, destination, to_offsets, true);
    } else {
      store_tile(&job, tile, destination, to_offsets, false);
    }
    BARRIER();
  }
}

#endif
