#include "worker/digest.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "core/large_memory.hpp"
#include "core/parallel.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace opgauge {

std::uint64_t digest_of(const void* data, std::size_t bytes, std::uint64_t seed) {
  if (bytes < large_memory_bytes) return XXH3_64bits_withSeed(data, bytes, seed);
  constexpr std::size_t block = 1 << 20;
  std::vector<std::uint64_t> parts((bytes + block - 1) / block);
  parallel_ranges(std::ssize(parts), 8, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      parts[i] = XXH3_64bits(static_cast<const std::byte*>(data) + i * block,
                             std::min(block, bytes - i * block));
    }
  });
  return XXH3_64bits_withSeed(parts.data(), std::span(parts).size_bytes(), seed);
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
