#include "worker/digest.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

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

std::string file_fingerprint(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return "";
  std::ifstream file(path, std::ios::binary);
  std::vector<char> block(1 << 16);
  std::uint64_t digest = 0;
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
    digest = digest_of(block.data(), file.gcount(), digest);
  }
  return fmt::format("{:08x}", digest >> 32);
}

}  // namespace opgauge
