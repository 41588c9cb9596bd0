// Text files as editors save them.
#pragma once

#include <filesystem>
#include <string>

namespace opgauge {

// As UTF-8 with no byte-order mark. The file is UTF-8, or says by its mark that it is UTF-16.
// Throws Error if it is unreadable or empty.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace opgauge
