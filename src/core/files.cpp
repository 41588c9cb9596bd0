#include "core/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "core/descriptor.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const fs::path& path, int error) {
  fail("{}: cannot write: {}", path.string(), std::strerror(error));
}

// Returns errno, or 0.
int write_contents(const fs::path& path, std::string_view contents, bool sync) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return errno;
  while (!contents.empty()) {
    const ssize_t written = ::write(file.get(), contents.data(), contents.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) contents.remove_prefix(written);
  }
  return sync && ::fsync(file.get()) != 0 ? errno : 0;
}

bool is_device_or_pipe(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(fs::status(path, ignored));
}

// Writes a file beside the target, and renames it over the target if `replace` is set.
void write_beside(const fs::path& path, std::string_view contents, bool replace) {
  std::error_code error;
  if (fs::is_directory(path, error)) fail_to_write(path, EISDIR);
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  if (!error) fs::create_directories(target.parent_path(), error);
  if (error) fail_to_write(path, error.value());
  const fs::path temporary = target.parent_path() / fmt::format(".opgauge-{}.tmp", ::gettid());
  int failure = write_contents(temporary, contents, replace);
  if (failure == 0 && replace && ::rename(temporary.c_str(), target.c_str()) != 0) failure = errno;
  ::unlink(temporary.c_str());
  if (failure != 0) fail_to_write(path, failure);
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail("{}: cannot read: {}", path.string(), std::strerror(errno));
  std::error_code unsized;
  const std::uintmax_t size = fs::file_size(path, unsized);
  std::string contents;
  std::array<char, 1 << 16> block;
  while ((unsized || size <= max_bytes) && contents.size() <= max_bytes) {
    const ssize_t count = ::read(file.get(), block.data(), block.size());
    if (count == 0) return contents;
    if (count > 0) contents.append(block.data(), count);
    if (count < 0 && errno != EINTR) {
      fail("{}: cannot read: {}", path.string(), std::strerror(errno));
    }
  }
  fail("{}: the file is larger than the limit of {}", path.string(),
       format_bytes(static_cast<double>(max_bytes)));
}

void write_file_atomically(const fs::path& path, std::string_view contents) {
  if (!is_device_or_pipe(path)) return write_beside(path, contents, true);
  if (const int failure = write_contents(path, contents, false)) fail_to_write(path, failure);
}

void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code missing;
    if (std::filesystem::equivalent(output, input, missing)) {
      fail("{}: is also an input; write to another file", output);
    }
  }
}

void check_writable(const fs::path& path) {
  if (!is_device_or_pipe(path)) write_beside(path, std::string(1 << 16, ' '), false);
}

}  // namespace opgauge
