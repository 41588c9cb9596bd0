// How a single C, C++ or CUDA file is compiled: the compiler and flags, as the shell reads them.
#pragma once

#include <string>
#include <vector>

namespace opgauge {

struct Compiler {
  std::string program;
  std::string variable;  // the one that chooses the program
  std::string flags;
  std::string link_flags;
  std::string dry_run;  // arguments that print what "native" means on this machine
};

inline constexpr std::size_t max_source_bytes = std::size_t{1} << 30;

// One that a compiler makes a library of.
bool is_source_file(const std::string& location);
bool is_opencl_file(const std::string& location);

bool uses_openmp(const std::string& code);

// `code` is the source's. The user's variables come last, so that they overrule the defaults.
Compiler compiler_for(const std::string& source, const std::string& code);

// The environment variables that bear on how this source is built.
std::vector<std::string> compiler_variables(const std::string& source);

}  // namespace opgauge
