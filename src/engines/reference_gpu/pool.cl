// One item per element of y. Follows window.cl.

typedef struct {
  View x, y, indices;
  SlidingWindow window;
  i64 averages;
  i64 counts_padding;
  i64 column_major_indices;
  i64 input_plane;
} PoolArguments;

#ifdef KERNEL

KERNEL run(i64 count, PoolArguments is, BUFFER x, BUFFER y, BUFFER indices) {
  FOR_EACH_ITEM(item, count) {
    const i64 plane = item / is.window.positions;
    const i64 plane_at = offset_among(&is.x, 0, 2, plane);
    double sum = 0;
    i64 terms = 0;
    double best = is_real(&is.x) ? -UNBOUNDED : is.x.code == SIGNED ? -128 : 0;
    i64 where = -1;
    for (i64 index = 0; index < is.window.taps; ++index) {
      const Tap tap = find_tap(&is.window, &is.x, &is.y, item % is.window.positions, index);
      if (tap.region == IN_PADDING && is.counts_padding) ++terms;
      if (tap.region != IN_INPUT) continue;
      const double value = load_number(x, &is.x, plane_at + tap.offset);
      sum += value;
      ++terms;
      // The first of equal values wins, or else the first NaN.
      if (where < 0 || (best == best && !(value <= best))) {
        best = value;
        where = plane * is.input_plane +
                (is.column_major_indices ? tap.column_major_index : tap.row_major_index);
      }
    }
    const double result = !is.averages ? best : terms > 0 ? sum / terms : 0;
    store_bits(y, &is.y, offset_of(&is.y, item),
               is_real(&is.y) ? real_to_bits(&is.y, result) : (u64)(i64)result);
    if (is_present(&is.indices)) {
      store_bits(indices, &is.indices, offset_of(&is.indices, item), where);
    }
  }
}

#endif
