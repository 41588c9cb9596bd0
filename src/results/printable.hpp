// Text that is safe to show. Results hold names as they were given; reports take these copies.
#pragma once

#include <string>
#include <string_view>

#include "results/result.hpp"

namespace opgauge {

// Control characters, and bytes that are not UTF-8, become visible escapes such as \x1b.
std::string printable(std::string_view text, bool keep_line_breaks = false);

// In characters, which is the width of all but East Asian text.
std::size_t character_count(std::string_view text);

// The bytes that the first `characters` take.
std::size_t prefix_bytes(std::string_view text, std::size_t characters);

// Ends in "..." if it had to be cut.
std::string clipped(std::string_view text, std::size_t width);

// Every string becomes printable UTF-8, and only reasons and warnings keep their line breaks.
CaseResult printable_case(CaseResult result);
RunResult printable_run(RunResult run);

}  // namespace opgauge
