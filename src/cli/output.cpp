#include "cli/output.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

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

TextStyle style_for(const std::string& path) {
  return path == "-" ? standard_output_style() : TextStyle{};
}

void add_output_options(CLI::App& command, std::string& path, std::string& format,
                        const std::vector<std::string>& formats) {
  command.add_option("--format", format, "Default: by the output's extension, else text")
      ->check(CLI::IsMember(formats));
  command.add_option("-o,--output", path, "Where to write; default: standard output")
      ->type_name("FILE");
}

std::string format_for(const std::string& path, const std::string& chosen) {
  if (!chosen.empty()) return chosen;
  const std::map<std::string, std::string> by_extension = {
      {".md", "markdown"}, {".csv", "csv"}, {".xml", "junit"}, {".html", "html"}, {".htm", "html"}};
  const auto found =
      by_extension.find(lower_case(std::filesystem::path(path).extension().string()));
  return found != by_extension.end() ? found->second : "text";
}

}  // namespace opgauge
