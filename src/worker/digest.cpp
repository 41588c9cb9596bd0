#include "worker/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace opgauge {

std::uint64_t digest_of(const void* data, std::size_t bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(data, bytes, seed);
}

std::uint64_t digest_of(const Tensors& tensors) {
  std::uint64_t digest = 0;
  for (const auto& tensor : tensors) {
    ++digest;
    if (!tensor) continue;
    digest = digest_of(tensor->shape().data(), tensor->shape().size() * sizeof(std::int64_t),
                       digest + static_cast<std::uint64_t>(tensor->dtype()));
    digest = digest_of(tensor->data(), tensor->bytes(), digest);
  }
  return digest;
}

}  // namespace opgauge
