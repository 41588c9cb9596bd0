// The files under templates/: named pieces of text that refer to each other. project.txt has the
// rules.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace opgauge {

class Sections {
 public:
  Sections(std::filesystem::path folder, std::string language)
      : folder_(std::move(folder)), language_(std::move(language)) {}

  // Reads NAME.txt and those that it is like. A section that is known already stays as it is.
  void read(const std::string& name);

  bool has(const std::string& name) const { return sections_.contains(name); }
  bool has_file(const std::string& name) const;

  // `text` is taken as it stands: it refers to no section.
  void set(const std::string& name, std::string text) { values_[name] = std::move(text); }

  // `text` may refer to sections, and goes before any that a file gives.
  void define(const std::string& name, const std::string& text) { sections_[name] = text; }

  // With every @NAME@ replaced, and no final newline.
  std::string expand(const std::string& name) const;

 private:
  std::string expand_line(const std::string& line) const;

  std::filesystem::path folder_;
  std::string language_;
  std::map<std::string, std::string> values_;
  std::map<std::string, std::string> sections_;
};

}  // namespace opgauge
