// One item per element of y. The operands are broadcast to its shape; b may be absent.

enum { COPY, ABS, RELU, ADD, MUL };

typedef struct {
  View a, b, y;
  i64 operation;
} ElementwiseArguments;

#ifdef KERNEL

FUNCTION double apply_to_reals(i64 operation, double a, double b) {
  if (operation == ABS) return fabs(a);
  if (operation == RELU) return a < 0 ? 0 : a;
  return operation == ADD ? a + b : a * b;
}

FUNCTION u64 apply_to_integers(i64 operation, u64 a, u64 b, bool a_is_negative) {
  if (operation == ABS) return a_is_negative ? 0 - a : a;
  if (operation == RELU) return a_is_negative ? 0 : a;
  return operation == ADD ? a + b : a * b;
}

KERNEL run(i64 count, ElementwiseArguments is, BUFFER a, BUFFER b, BUFFER y) {
  FOR_EACH_ITEM(item, count) {
    const i64 a_at = offset_of(&is.a, item);
    const i64 b_at = offset_of(&is.b, item);
    u64 bits;
    if (is.operation == COPY) {
      bits = load_bits(a, &is.a, a_at);
    } else if (is_real(&is.y)) {
      const double right = is_present(&is.b) ? load_real(b, &is.b, b_at) : 0;
      bits = real_to_bits(&is.y, apply_to_reals(is.operation, load_real(a, &is.a, a_at), right));
    } else {
      const i64 left = load_integer(a, &is.a, a_at);
      const i64 right = is_present(&is.b) ? load_integer(b, &is.b, b_at) : 0;
      bits = apply_to_integers(is.operation, left, right, is.a.code == SIGNED && left < 0);
    }
    store_bits(y, &is.y, offset_of(&is.y, item), bits);
  }
}

#endif
