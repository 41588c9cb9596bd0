#include "report/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/printable.hpp"

namespace opgauge::report {

std::string inked(std::string_view text, Ink ink, const TextStyle& style) {
  if (!style.colour || ink == Ink::plain || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(ink), text);
}

std::string wrapped(std::string_view text, std::size_t indent, Ink ink, const TextStyle& style) {
  std::string lines;
  while (!text.empty()) {
    const std::size_t margin = lines.empty() ? indent : indent + 2;
    const std::size_t fits = prefix_bytes(text, std::max(style.width, 40) - margin);
    std::size_t end = std::min(text.find('\n'), text.size());
    if (end > fits) {
      const std::size_t space = text.rfind(' ', fits);
      end = std::min(end, space != std::string_view::npos ? space : text.find(' '));
    }
    lines += std::string(margin, ' ') + inked(text.substr(0, end), ink, style) + '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::size_t name_width(const TextStyle& style) {
  return std::clamp(style.width - 56, 24, 56);
}

std::string name_column(std::string_view name, std::size_t width) {
  const std::size_t length = character_count(name);
  if (length > width) return std::string(name) + '\n' + std::string(width, ' ');
  return std::string(name) + std::string(width - length, ' ');
}

}  // namespace opgauge::report
