#include "worker/building/source_text.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/text.hpp"
#include "worker/building/compiler.hpp"

namespace opgauge {
namespace {

// Also joins continued lines.
std::string without_comments(std::string_view text) {
  std::string code;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with("\\\n") || rest.starts_with("\\\r\n")) {
      i = text.find('\n', i);
    } else if (quote != 0) {
      code += text[i];
      if (text[i] == quote || text[i] == '\n') quote = 0;
      if (text[i] == '\\' && rest.size() > 1) code += text[++i];
    } else if (rest.starts_with("//")) {
      i = std::min(text.find('\n', i), text.size()) - 1;
    } else if (rest.starts_with("/*")) {
      i = std::min(text.find("*/", i + 2), text.size()) + 1;
      code += ' ';
    } else {
      code += text[i];
      if (text[i] == '"' || text[i] == '\'') quote = text[i];
    }
  }
  return code;
}

// Takes it, and the blanks after it, off the text.
std::string take_word(std::string_view& text) {
  const auto length = std::ranges::find_if_not(text, is_identifier_character) - text.begin();
  std::string word(text.substr(0, length));
  text = trim(text.substr(length));
  return word;
}

std::string call_in_comment(std::string_view text) {
  constexpr std::string_view mark = "opgauge call:";
  const std::size_t start = text.find(mark);
  if (start == std::string_view::npos) return "";
  text.remove_prefix(start + mark.size());
  std::string call;
  for (const std::string& whole : split(text, '\n')) {
    std::string_view line = whole;
    // A further line belongs to it if it is indented.
    if (!call.empty() && !line.starts_with("//  ")) break;
    if (line.starts_with("//")) line.remove_prefix(2);
    call += " " + std::string(trim(line.substr(0, line.find("*/"))));
  }
  return std::string(trim(call));
}

std::vector<std::string> packages_imported_in(std::string_view line) {
  const std::string keyword = take_word(line);
  if (keyword == "from") return {take_word(line)};
  std::vector<std::string> packages;
  if (keyword != "import") return packages;
  for (const std::string& item : split(line, ',')) {
    std::string_view rest = item;
    packages.push_back(take_word(rest));
  }
  return packages;
}

}  // namespace

std::size_t find_word(std::string_view text, std::string_view word, std::size_t start) {
  for (std::size_t at = start; (at = text.find(word, at)) != std::string_view::npos; ++at) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !is_identifier_character(text[at - 1])) &&
        (end == text.size() || !is_identifier_character(text[end]))) {
      return at;
    }
  }
  return std::string_view::npos;
}

SourceText::SourceText(const std::string& location) {
  if (is_source_file(location) || is_opencl_file(location)) read_c(location);
  if (!location.ends_with(".py")) return;
  std::error_code ignored;
  read_python(location, std::filesystem::weakly_canonical(location, ignored).parent_path());
}

std::string SourceText::take_file(const std::filesystem::path& file) {
  std::error_code ignored;
  const std::string name = std::filesystem::weakly_canonical(file, ignored).string();
  if (std::ranges::count(files_, name) > 0 || !std::filesystem::is_regular_file(file, ignored)) {
    return "";
  }
  files_.push_back(name);
  const std::string text = read_file(file, max_source_bytes);
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

void SourceText::read_c(const std::filesystem::path& file) {
  const std::string text = take_file(file);
  if (stated_call_.empty()) stated_call_ = call_in_comment(text);
  const std::string code = without_comments(text);
  code_ += code + "\n";
  std::vector<std::string> conditions;
  for (const std::string& line : split(code, '\n')) {
    if (line[0] != '#') continue;
    std::string_view rest = trim(std::string_view(line).substr(1));
    const std::string directive = take_word(rest);
    if (directive.starts_with("if")) conditions.emplace_back(rest);
    if (directive == "endif" && !conditions.empty()) conditions.pop_back();
    if (directive == "include" && rest.starts_with('"')) {
      read_c(file.parent_path() / rest.substr(1, rest.find('"', 1) - 1));
    }
    if (directive != "define") continue;
    const std::string_view definition = rest;
    const std::string name = take_word(rest);
    const bool has_value = !rest.empty() && definition[name.size()] != '(';
    const auto tests_it = [&](const std::string& condition) {
      return find_word(condition, name) != std::string::npos;
    };
    if (std::ranges::none_of(conditions, tests_it)) {
      fixed_macros_.insert(name);
    } else if (has_value && find_named(macro_defaults_, name) == nullptr) {
      macro_defaults_.emplace_back(name, rest);
    }
  }
}

void SourceText::read_python(const std::filesystem::path& file,
                             const std::filesystem::path& folder) {
  const std::string text = take_file(file);
  code_ += text + "\n";
  for (const std::string& line : split(text, '\n')) {
    for (const std::string& package : packages_imported_in(line)) {
      if (package.empty() || !imports_.insert(package).second) continue;
      read_python(folder / (package + ".py"), folder);
      std::error_code error;
      std::set<std::filesystem::path> modules;
      for (std::filesystem::recursive_directory_iterator entry(folder / package, error), end;
           !error && entry != end; entry.increment(error)) {
        if (entry->path().extension() == ".py") modules.insert(entry->path());
      }
      for (const auto& module : modules) read_python(module, folder);
    }
  }
}

}  // namespace opgauge
