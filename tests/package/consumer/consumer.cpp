#include <cstdint>
#include <iostream>
#include <opgauge/kernels.hpp>

int main() {
  const std::int32_t values[] = {8, 2, 8, 5};
  const std::int64_t shape[] = {4};
  const opgauge::UniqueResult result = opgauge::unique({values, opgauge::DType::int32, shape, {}});
  const auto* distinct = static_cast<const std::int32_t*>(result.values.data());
  for (std::int64_t i = 0; i < result.count; ++i) {
    std::cout << distinct[i] << (i + 1 < result.count ? ' ' : '\n');
  }
}
