// A strided tensor inside a buffer, and reading and writing its elements. The dtype is a run-time
// value, so that a kernel is compiled once for all of them.

enum { MAX_RANK = 8 };
enum { SIGNED = 0, UNSIGNED = 1, FLOAT = 2, BFLOAT = 4, BOOLEAN = 6 };

// Kept small, because OpenCL promises room for only 1,024 bytes of arguments.
typedef struct {
  short code;   // SIGNED, ...
  short width;  // in bytes; 0 marks an absent operand
  int rank;
  i64 origin;  // the byte offset of element [0, ..., 0]
  int shape[MAX_RANK];
  i64 strides[MAX_RANK];  // in elements, as every `offset` below
} View;

#ifdef KERNEL

FUNCTION bool is_present(const View* view) { return view->width != 0; }
FUNCTION bool is_real(const View* view) { return view->code == FLOAT || view->code == BFLOAT; }

// The offset of the row-major position `index` among the axes [first, end).
FUNCTION i64 offset_among(const View* view, i64 first, i64 end, i64 index) {
  i64 offset = 0;
  for (i64 axis = end - 1; axis >= first; --axis) {
    offset += index % view->shape[axis] * view->strides[axis];
    index /= view->shape[axis];
  }
  return offset;
}

FUNCTION i64 offset_of(const View* view, i64 index) {
  return offset_among(view, 0, view->rank, index);
}

FUNCTION u64 load_bits(BUFFER buffer, const View* view, i64 offset) {
  BUFFER address = buffer + view->origin + offset * view->width;
  if (view->width == 4) return *(GLOBAL u32*)address;
  if (view->width == 2) return *(GLOBAL u16*)address;
  if (view->width == 8) return *(GLOBAL u64*)address;
  return *address;
}

// Keeps the low bits, so integers wrap.
FUNCTION void store_bits(BUFFER buffer, const View* view, i64 offset, u64 bits) {
  BUFFER address = buffer + view->origin + offset * view->width;
  if (view->width == 4) {
    *(GLOBAL u32*)address = (u32)bits;
  } else if (view->width == 2) {
    *(GLOBAL u16*)address = (u16)bits;
  } else if (view->width == 8) {
    *(GLOBAL u64*)address = bits;
  } else {
    *address = (u8)bits;
  }
}

// A uint64 keeps its bits.
FUNCTION i64 load_integer(BUFFER buffer, const View* view, i64 offset) {
  const u64 bits = load_bits(buffer, view, offset);
  const int spare = 64 - 8 * view->width;
  return view->code == SIGNED ? (i64)(bits << spare) >> spare : (i64)bits;
}

FUNCTION double power_of_two(i64 exponent) { return as_double((exponent + 1023) << 52); }

// The formats narrower than float64 are converted by arithmetic on their fields, because devices
// may lack float16 and may flush float32's subnormals.
FUNCTION int fraction_bits(const View* view) {
  return view->width == 4 ? 23 : view->code == BFLOAT ? 7 : 10;
}
FUNCTION int exponent_bias(const View* view) {
  return view->width == 2 && view->code == FLOAT ? 15 : 127;
}

// For floating-point dtypes.
FUNCTION double load_real(BUFFER buffer, const View* view, i64 offset) {
  const u64 bits = load_bits(buffer, view, offset);
  if (view->width == 8) return as_double((i64)bits);
  const int point = fraction_bits(view);
  const int bias = exponent_bias(view);
  const i64 fraction = (i64)(bits & (((u64)1 << point) - 1));
  const i64 exponent = (i64)(bits >> point) & (2 * bias + 1);
  const i64 widened = exponent == 2 * bias + 1 ? 2047 : exponent - bias + 1023;
  const double size = exponent == 0 ? (double)fraction * power_of_two(1 - bias - point)
                                    : as_double(widened << 52 | fraction << (52 - point));
  return bits >> (8 * view->width - 1) ? -size : size;
}

FUNCTION double load_number(BUFFER buffer, const View* view, i64 offset) {
  if (is_real(view)) return load_real(buffer, view, offset);
  const i64 value = load_integer(buffer, view, offset);
  return view->code == SIGNED ? (double)value : (double)(u64)value;
}

// For floating-point dtypes. Rounds once, to nearest even.
FUNCTION u64 real_to_bits(const View* view, double value) {
  if (view->width == 8) return (u64)as_long(value);
  const int point = fraction_bits(view);
  const int bias = exponent_bias(view);
  const u64 sign = (u64)as_long(value) >> 63 << (8 * view->width - 1);
  const u64 infinity = (u64)(2 * bias + 1) << point;
  if (value != value) return sign | infinity | (u64)1 << (point - 1);
  i64 exponent = (as_long(value) >> 52 & 2047) - 1023;
  if (exponent > bias) return sign | infinity;
  if (exponent < 1 - bias) exponent = 1 - bias;
  // The leading bit, and any carry from rounding, add themselves to the exponent's field.
  const u64 significand = (u64)rint(fabs(value) * power_of_two(point - exponent));
  return sign | (((u64)(exponent + bias - 1) << point) + significand);
}

FUNCTION void store_real(BUFFER buffer, const View* view, i64 offset, double value) {
  store_bits(buffer, view, offset, real_to_bits(view, value));
}

#endif
