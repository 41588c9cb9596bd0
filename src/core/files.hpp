// Whole files in and out. Failures throw Error with the path and the system's reason.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace opgauge {

std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

// The file holds either its old contents or all of the new ones, whatever happens.
// Missing folders are made. A device or a pipe, such as /dev/stdout, is written in place.
void write_file_atomically(const std::filesystem::path& path, std::string_view contents);

// Throws now what writing `path` would throw later, as far as that can be known.
void check_writable(const std::filesystem::path& path);

// Throws Error if `output` is one of the files that it is made from.
void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace opgauge
