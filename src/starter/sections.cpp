#include "starter/sections.hpp"

#include <sstream>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

std::string indented(const std::string& text, const std::string& margin) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i > 0 && text[i - 1] == '\n' && text[i] != '\n') result += margin;
    result += text[i];
  }
  return result;
}

}  // namespace

void Sections::read(const std::string& name) {
  std::map<std::string, std::string> found;
  std::string* section = nullptr;
  std::istringstream lines(read_file(folder_ / (name + ".txt"), 1 << 20));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("== ")) {
      section = &found[line.substr(3)];
    } else if (section != nullptr) {
      *section += line + "\n";
    }
  }
  const std::string ending = " " + language_;
  for (const auto& [title, text] : found) {
    if (title.ends_with(ending)) sections_.emplace(split(title, ' ').front(), text);
  }
  const std::string like(trim(found["like"]));
  sections_.merge(found);
  if (!like.empty()) read(like);
}

bool Sections::has_file(const std::string& name) const {
  std::error_code ignored;
  return std::filesystem::exists(folder_ / (name + ".txt"), ignored);
}

std::string Sections::expand(const std::string& name) const {
  if (const auto value = values_.find(name); value != values_.end()) return value->second;
  const auto section = sections_.find(name);
  if (section == sections_.end()) fail("{}: no template has '{}'", folder_.string(), name);
  std::string text;
  std::istringstream lines(section->second);
  bool skips_blank = false;
  for (std::string line; std::getline(lines, line);) {
    const std::string whole = expand_line(line);
    // An empty section takes its line with it, and if it was a paragraph, the blank line after it.
    const bool vanishes = !line.empty() && trim(whole).empty();
    if (!vanishes && !(skips_blank && line.empty())) text += whole + "\n";
    skips_blank = vanishes && (text.empty() || text.ends_with("\n\n"));
  }
  if (!text.empty()) text.pop_back();
  return text;
}

std::string Sections::expand_line(const std::string& line) const {
  const std::string margin = line.substr(0, line.find_first_not_of(' '));
  std::string text;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const std::size_t end = line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", i + 1);
    // Any other @ is Python's or make's.
    if (line[i] == '@' && end != std::string::npos && line[end] == '@') {
      text += indented(expand(line.substr(i + 1, end - i - 1)), margin);
      i = end;
    } else {
      text += line[i];
    }
  }
  return text;
}

}  // namespace opgauge
