// Fingerprints of memory, to see whether it changed without keeping a copy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor.hpp"

namespace opgauge {

std::uint64_t digest_of(const void* data, std::size_t bytes, std::uint64_t seed = 0);
inline std::uint64_t digest_of(const std::string& text, std::uint64_t seed = 0) {
  return digest_of(text.data(), text.size(), seed);
}
// Covers dtypes and shapes too.
std::uint64_t digest_of(const Tensors& tensors);

// Eight hexadecimal digits; empty if there is no such regular file.
std::string file_fingerprint(const std::string& path);

}  // namespace opgauge
