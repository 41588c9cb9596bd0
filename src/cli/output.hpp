// Where a command's output goes, and how it looks there.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>

#include "report/terminal.hpp"

namespace opgauge {

// Atomically to a file, or to standard output for "-".
void write_output(const std::string& path, std::string_view contents);

// Colour and the real width on a terminal; plain lines of 100 columns in a pipe.
TextStyle standard_output_style();
// That for "-", and plain for a file.
TextStyle style_for(const std::string& path);

// --format, which is one of `formats`, and -o.
void add_output_options(CLI::App& command, std::string& path, std::string& format,
                        const std::vector<std::string>& formats);

// `chosen`, or else the format that the path's ending stands for, or "text".
std::string format_for(const std::string& path, const std::string& chosen);

}  // namespace opgauge
