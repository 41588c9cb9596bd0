// Plugins that are built from single source files, and kept in the user's cache folder.
#pragma once

#include <string>

namespace opgauge {

struct BuiltPlugin {
  std::string path;
  std::string fingerprint;  // of the source, every header that it reads, the compiler and flags
};

// Compiles `source` unless the cache has it. What the compiler says goes to standard error.
// Throws Error with its first complaint.
BuiltPlugin build_plugin(const std::string& source);

// As file_fingerprint, but for a source file that of its BuiltPlugin. Compiles nothing.
std::string input_fingerprint(const std::string& path);

}  // namespace opgauge
