// Laying out text for a terminal.
#pragma once

#include <string>
#include <string_view>

namespace opgauge {

struct TextStyle {
  bool colour = false;
  int width = 100;
};

}  // namespace opgauge

namespace opgauge::report {

// The values are those of the terminal's escape codes.
enum class Ink { plain = 0, bold = 1, faint = 2, red = 31, green = 32, yellow = 33 };

std::string inked(std::string_view text, Ink ink, const TextStyle& style);

// Whole lines, broken at spaces; a word longer than a line stays whole. Lines after the first are
// indented by two more.
std::string wrapped(std::string_view text, std::size_t indent, Ink ink, const TextStyle& style);

// What a row's figures leave for its name.
std::size_t name_width(const TextStyle& style);

// `name` padded to `width`, for a row's first column. A longer name is never cut: it takes a line
// of its own, so that it can be read, searched for and pasted into --filter.
std::string name_column(std::string_view name, std::size_t width);

}  // namespace opgauge::report
