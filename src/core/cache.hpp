// What has been compiled, kept in the user's cache folder. Failures throw Error.
#pragma once

#include <filesystem>
#include <string>

namespace opgauge {

// Makes it if it is missing.
std::filesystem::path cache_folder(const char* name);

// Also marks it as used.
bool is_cached(const std::filesystem::path& file);

// Whole or not at all, so that runs at the same time need no lock. Removes files long unused.
void add_to_cache(const std::filesystem::path& file, const std::string& contents);

}  // namespace opgauge
