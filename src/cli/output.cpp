#include "cli/output.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "core/files.hpp"

namespace opgauge {

void write_output(const std::string& path, std::string_view contents) {
  if (path != "-") return write_file_atomically(path, contents);
  if (std::fwrite(contents.data(), 1, contents.size(), stdout) != contents.size() ||
      std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::strerror(errno));
  }
}

TextStyle standard_output_style() {
  TextStyle style;
  if (isatty(STDOUT_FILENO) == 0) return style;
  const char* terminal = std::getenv("TERM");
  style.colour = std::getenv("NO_COLOR") == nullptr &&
                 (terminal == nullptr || std::string_view(terminal) != "dumb");
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
    style.width = std::clamp<int>(size.ws_col, 100, 140);
  return style;
}

}  // namespace opgauge
