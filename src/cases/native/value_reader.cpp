#include "cases/native/value_reader.hpp"

#include "cases/fill/value_range.hpp"

namespace opgauge {

std::pair<__int128_t, __int128_t> integer_limits(DType dtype) {
  const __int128_t count = static_cast<__int128_t>(ValueRange::whole(dtype).last()) + 1;
  const __int128_t low = is_signed_integer(dtype) ? -count / 2 : 0;
  return {low, low + count - 1};
}

__int128_t read_integer_element(const Field& field, DType dtype) {
  const auto [low, high] = integer_limits(dtype);
  const __int128_t value = field.wide_integer();
  if (value >= low && value <= high) return value;
  // JavaScript, which has only doubles, writes the largest 64-bit integers rounded up.
  if (static_cast<double>(value) == static_cast<double>(high)) return high;
  field.fail("{} does not fit {}, which holds {} to {}", field.excerpt(), name_of(dtype), low,
             high);
}

Tensor read_values(const Field& field, DType dtype) {
  const auto count = static_cast<std::int64_t>(field.is_list() ? field.size() : 1);
  Tensor tensor = Tensor::uninitialized(dtype, {count});
  for (std::int64_t i = 0; i < count; ++i) {
    const Field item = field.is_list() ? field.item(i) : field;
    if (is_complex(dtype) && item.is_list()) {
      if (item.size() != 2) item.fail("a complex number is written as [real, imaginary]");
      for (const int part : {0, 1}) tensor.parts().set(2 * i + part, item.item(part).number());
    } else if (is_inexact(dtype)) {
      tensor.set(i, item.number());
    } else if (dtype == DType::boolean) {
      tensor.set_integer(i, item.wide_integer() != 0 ? 1 : 0);
    } else {
      tensor.set_integer(i, static_cast<std::int64_t>(read_integer_element(item, dtype)));
    }
  }
  return tensor;
}

}  // namespace opgauge
