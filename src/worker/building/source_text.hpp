// What can be told of an engine's source by reading it: the file, and those beside it that it
// includes or imports.
#pragma once

#include <filesystem>
#include <set>

#include "core/parameters.hpp"

namespace opgauge {

// The first place from `start` on at which the word stands by itself, or npos.
std::size_t find_word(std::string_view text, std::string_view word, std::size_t start = 0);

class SourceText {
 public:
  // Empty for anything but a C, C++, CUDA, OpenCL or Python file.
  explicit SourceText(const std::string& location);

  const std::vector<std::string>& files() const { return files_; }
  // Of all the files. C's comments are left out.
  const std::string& code() const { return code_; }
  bool mentions(std::string_view word) const { return find_word(code_, word) != std::string::npos; }

  // The macros that have a value unless they are defined already.
  const Parameters& macro_defaults() const { return macro_defaults_; }
  // Whether its own #define would overrule the compiler's -D.
  bool fixes_macro(const std::string& name) const { return fixed_macros_.contains(name); }
  // From a comment "opgauge call: ...", which may go on over further // lines.
  const std::string& stated_call() const { return stated_call_; }

  // Of a Python file: whether it imports this top-level package.
  bool imports(const std::string& package) const { return imports_.contains(package); }

 private:
  // Empty if it was read before, or is no file.
  std::string take_file(const std::filesystem::path& file);
  void read_c(const std::filesystem::path& file);
  void read_python(const std::filesystem::path& file, const std::filesystem::path& folder);

  std::vector<std::string> files_;
  std::string code_;
  Parameters macro_defaults_;
  std::set<std::string> fixed_macros_;
  std::string stated_call_;
  std::set<std::string> imports_;
};

}  // namespace opgauge
