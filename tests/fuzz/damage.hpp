// Changing bytes at random mostly breaks a file's syntax. This keeps it, to reach the checks
// behind.
#pragma once

#include <array>
#include <string>

#include "core/random.hpp"

namespace opgauge {

// The text, which must not be empty, with an awkward word for one number, or with a few bytes cut.
inline std::string damaged(std::string text, std::uint64_t seed) {
  const std::array words = {"0",
                            "1",
                            "-1",
                            "3",
                            "0.5",
                            "1e308",
                            "4294967296",
                            "[]",
                            "{}",
                            "null",
                            "NaN",
                            "[[1, 2]]",
                            "\"x\"",
                            "9223372036854775807",
                            "-9223372036854775808"};
  const std::size_t at = random_bits(seed, 0) % text.size();
  const std::uint64_t choice = random_bits(seed, 1);
  if (choice % 8 == 0) return text.erase(at, 1 + choice / 8 % 12);
  const std::size_t start = text.find_first_of("0123456789", at);
  if (start == std::string::npos) return text.substr(0, at);
  const std::size_t length = text.find_first_not_of("0123456789.", start) - start;
  return text.replace(start, length, words[choice / 8 % words.size()]);
}

}  // namespace opgauge
