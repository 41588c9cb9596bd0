// Text files as editors save them.
#pragma once

#include <filesystem>
#include <string>

namespace opgauge {

inline constexpr std::size_t max_text_bytes = std::size_t{256} << 20;

// As UTF-8 with no byte-order mark. The file is UTF-8, or says by its mark that it is UTF-16.
// Throws Error if it is unreadable or empty.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace opgauge
