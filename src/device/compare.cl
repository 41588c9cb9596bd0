// The device's form of the element test in verify/compare.cpp, which it must match. Item i takes
// every count-th element from i on, and stores the largest share of the allowed error among them.

typedef struct {
  View got, want, allowed, shares;  // all dense; `allowed` may be absent
  i64 size;
  i64 by_bits;
  double absolute;
  double relative;
} CompareArguments;

#ifdef KERNEL

FUNCTION bool same_integer(const CompareArguments* is, BUFFER got, BUFFER want, i64 at) {
  const i64 a = load_integer(got, &is->got, at);
  const i64 b = load_integer(want, &is->want, at);
  if (is->want.code == BOOLEAN) return a > 1 ? a == b : a == (b != 0);
  return a == b && (a >= 0 || is->got.code == is->want.code);
}

FUNCTION double error_share(const CompareArguments* is, BUFFER got, BUFFER want, BUFFER allowed,
                            i64 at) {
  if (!is_real(&is->want)) return same_integer(is, got, want, at) ? 0 : UNBOUNDED;
  if (is->by_bits) {
    return load_bits(got, &is->got, at) == load_bits(want, &is->want, at) ? 0 : UNBOUNDED;
  }
  const double a = load_real(got, &is->got, at);
  const double b = load_real(want, &is->want, at);
  if (a == b || (a != a && b != b)) return 0;
  if (!(fabs(a) < UNBOUNDED && fabs(b) < UNBOUNDED)) return UNBOUNDED;
  const double limit = is_present(&is->allowed) ? load_real(allowed, &is->allowed, at)
                                                : is->absolute + is->relative * fabs(b);
  const double share = limit > 0 ? fabs(a - b) / limit : UNBOUNDED;
  return share == share ? share : UNBOUNDED;
}

KERNEL run(i64 count, CompareArguments is, BUFFER got, BUFFER want, BUFFER allowed, BUFFER shares) {
  FOR_EACH_ITEM(item, count) {
    double largest = 0;
    for (i64 at = item; at < is.size; at += count) {
      largest = fmax(largest, error_share(&is, got, want, allowed, at));
    }
    store_real(shares, &is.shares, item, largest);
  }
}

#endif
