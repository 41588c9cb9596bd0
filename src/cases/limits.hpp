// What every reader checks before anything is allocated or opened. Failures throw Error.
#pragma once

#include <filesystem>

#include "core/layout.hpp"
#include "core/text_file.hpp"

namespace opgauge {

inline constexpr std::size_t max_json_depth = 64;
inline constexpr std::int64_t max_tensor_bytes = std::int64_t{256} << 30;
inline constexpr std::size_t max_sweep_cases = 100'000;
// Of all the sweeps of one run: their cases, and the text that they stand for.
inline constexpr std::size_t max_swept_cases = 1'000'000;
inline constexpr std::size_t max_swept_bytes = std::size_t{1} << 30;
inline constexpr std::size_t max_toml_key_parts = 32;

// What a file's aliases and long keys may grow to, when each value is stored with its whole path.
constexpr std::size_t max_unfolded_bytes(std::size_t text_bytes) {
  return (std::size_t{128} << 20) + 64 * text_bytes;
}

// The rank, the number of strides, and the size. The layout must be known.
void check_tensor_limits(const Layout& layout);

// True if the shapes agree wherever `pattern` has a known extent.
bool shape_fits(const Shape& shape, const Shape& pattern);

// With links resolved. The file need not exist.
bool lies_below(const std::filesystem::path& folder, const std::filesystem::path& file);
// The file with its links resolved, if it lies below the folder.
std::filesystem::path confined_to(const std::filesystem::path& folder,
                                  const std::filesystem::path& file);

}  // namespace opgauge
