#include "core/cache.hpp"

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/files.hpp"

namespace opgauge {

std::filesystem::path cache_folder(const char* name) {
  std::filesystem::path folder = environment_variable("XDG_CACHE_HOME");
  if (!folder.is_absolute())
    folder = std::filesystem::path(environment_variable("HOME")) / ".cache";
  if (!folder.is_absolute()) fail("there is no folder for compiled engines; set XDG_CACHE_HOME");
  folder = folder / "opgauge" / name;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    fail("{}: cannot hold compiled engines: {}; set XDG_CACHE_HOME to another folder",
         folder.string(), error.message());
  }
  return folder;
}

bool is_cached(const std::filesystem::path& file) {
  std::error_code ignored;
  std::filesystem::last_write_time(file, std::filesystem::file_time_type::clock::now(), ignored);
  return std::filesystem::exists(file, ignored);
}

void add_to_cache(const std::filesystem::path& file, const std::string& contents) {
  constexpr std::chrono::days unused_lifetime{30};
  write_file_atomically(file, contents);
  const auto oldest = std::filesystem::file_time_type::clock::now() - unused_lifetime;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(file.parent_path(), error)) {
    if (entry.last_write_time(error) < oldest && !error) std::filesystem::remove(entry, error);
  }
}

}  // namespace opgauge
