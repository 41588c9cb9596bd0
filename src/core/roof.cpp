#include "core/roof.hpp"

#include <algorithm>

namespace opgauge {
namespace {

// Integers of 32 and 64 bits multiply no faster than floats of their width.
ProductKind product_kind_on(DType dtype) {
  const DType part = part_of(dtype);
  if (bit_size_of(part) >= 32)
    return bit_size_of(part) == 64 ? ProductKind::float64 : ProductKind::float32;
  if (!is_floating(part)) return ProductKind::int8;
  if (is_narrow_float(part)) return ProductKind::float8;
  return part == DType::float16 ? ProductKind::float16 : ProductKind::bfloat16;
}

}  // namespace

std::string_view name_of(ProductKind arithmetic) {
  constexpr std::array names = {"float64",  "float32", "tf32", "float16",
                                "bfloat16", "float8",  "int8"};
  return names.at(static_cast<std::size_t>(arithmetic));
}

ProductKind product_kind_of(const Problem& problem) {
  constexpr std::array of_precisions = {ProductKind::float32, ProductKind::tf32,
                                        ProductKind::float16, ProductKind::bfloat16};
  std::optional<ProductKind> fastest;
  if (problem.precision) fastest = of_precisions.at(static_cast<std::size_t>(*problem.precision));
  for (const auto& input : problem.inputs) {
    if (!input || input->layout.dtype == DType::boolean) continue;
    fastest = std::max(fastest, std::optional(product_kind_on(input->layout.dtype)));
  }
  return fastest.value_or(ProductKind::float32);
}

}  // namespace opgauge
