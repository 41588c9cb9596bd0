// Libraries that are built from single source files, and kept in the user's cache folder.
#pragma once

#include "core/kernel_resources.hpp"
#include "worker/building/compiler.hpp"

namespace opgauge {

struct Compilation {
  std::string source;  // the file that the compiler gets
  Compiler compiler;
  bool is_quiet = false;  // else what the compiler says goes to standard error
};

struct BuiltPlugin {
  std::string path;
  std::string fingerprint;  // of the source, every header that it reads, the compiler and flags
  std::string compiler_version;
  std::vector<std::string> files;        // that the compiler read
  std::vector<KernelResources> kernels;  // of a CUDA source
};

// Compiles unless the cache has it; several threads may. Throws Error with the first complaint.
BuiltPlugin build_plugin(const Compilation& compilation);

// That of its BuiltPlugin. Compiles nothing.
std::string fingerprint_of(const Compilation& compilation);

// The path of a file in the cache that holds this text, and whose name has this ending.
std::string cached_source(const std::string& text, const std::string& ending);

// The line of a compiler's output that says most.
std::string first_complaint(const std::string& output);

}  // namespace opgauge
