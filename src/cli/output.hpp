// Where a command's output goes, and how it looks there.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/terminal.hpp"

namespace opgauge {

// Atomically to a file, or to standard output for "-".
void write_output(const std::string& path, std::string_view contents);

// Throws Error if `output` is one of the files that it is made from.
void refuse_to_overwrite(const std::string& output, const std::vector<std::string>& inputs);

// Colour and the real width on a terminal; plain lines of 100 columns in a pipe.
TextStyle standard_output_style();

}  // namespace opgauge
