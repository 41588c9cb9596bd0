// One item per element of y. All three have the same rank and batch axes: a is [..., rows, terms],
// b is [..., terms, columns] and y is [..., rows, columns].

typedef struct {
  View a, b, y;
} MatMulArguments;

#ifdef KERNEL

KERNEL run(i64 count, MatMulArguments is, BUFFER a, BUFFER b, BUFFER y) {
  const int down = is.y.rank - 2;
  const int across = is.y.rank - 1;
  FOR_EACH_ITEM(item, count) {
    const i64 column = item % is.y.shape[across];
    const i64 row = item / is.y.shape[across];  // counted through the batch
    i64 a_at = offset_among(&is.a, 0, across, row);
    i64 b_at = offset_among(&is.b, 0, down, row / is.y.shape[down]) + column * is.b.strides[across];
    double real = 0;
    u64 integer = 0;
    for (int term = 0; term < is.a.shape[across]; ++term) {
      if (is_real(&is.y)) {
        real += load_real(a, &is.a, a_at) * load_real(b, &is.b, b_at);
      } else {
        integer += (u64)load_integer(a, &is.a, a_at) * (u64)load_integer(b, &is.b, b_at);
      }
      a_at += is.a.strides[across];
      b_at += is.b.strides[down];
    }
    store_bits(y, &is.y, offset_of(&is.y, item),
               is_real(&is.y) ? real_to_bits(&is.y, real) : integer);
  }
}

#endif
