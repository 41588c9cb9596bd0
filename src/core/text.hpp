// Small string helpers for readers and messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opgauge {

std::string lower_case(std::string_view text);
std::string_view trim(std::string_view text);

// As C has them.
bool is_identifier_character(char c);
bool is_identifier(std::string_view text);
// The identifier or number with which the text begins, or else its first character.
std::string_view first_token(std::string_view text);

// The trimmed, non-empty parts.
std::vector<std::string> split(std::string_view text, char separator);

// Shell-style: * and ? match any character, and [ ] a set.
bool matches_glob(const std::string& pattern, const std::string& text);

// The end of a message about an unknown word: "; did you mean 'x'?" if a known one is near,
// else "; known: a, b, c".
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

// "512 B", "3.5 MiB".
std::string format_bytes(double bytes);

// Quoted for a POSIX shell, if it needs to be.
std::string shell_quote(std::string_view word);

}  // namespace opgauge
