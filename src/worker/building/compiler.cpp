#include "worker/building/compiler.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/environment.hpp"
#include "core/text.hpp"
#include "machine/host.hpp"
#include "worker/building/shell.hpp"
#include "worker/installation.hpp"

namespace opgauge {
namespace {

// Those that are set, each after a space.
std::string values_of(std::initializer_list<const char*> variables) {
  std::string words;
  for (const char* variable : variables) {
    const std::string value = environment_variable(variable);
    if (!trim(value).empty()) words += " " + std::string(trim(value));
  }
  return words;
}

std::string program_or(const char* variable, const std::string& otherwise) {
  const std::string chosen = values_of({variable});
  return chosen.empty() ? otherwise : chosen.substr(1);
}

std::string default_nvcc() {
  const std::filesystem::path found = find_cuda_tool("nvcc");
  return found.empty() ? "nvcc" : shell_quote(found.string());
}

constexpr const char* nvcc_dry_run = "--dryrun -E -x cu /dev/null";

// From Hopper on, a GPU's own instructions, such as wgmma, need a target that "native" leaves out.
std::string native_gpu_flags(const std::string& nvcc) {
  constexpr std::string_view mark = "-D__CUDA_ARCH_LIST__=";
  constexpr int hopper = 90;
  const std::string steps = ask_shell_once(nvcc + " -arch=native " + nvcc_dry_run).output;
  const std::size_t at = steps.find(mark);
  if (at == std::string::npos) return " -arch=native";
  const std::size_t begin = at + mark.size();
  std::string flags;
  bool has_own_instructions = false;
  for (const std::string& listed :
       split(steps.substr(begin, steps.find(' ', begin) - begin), ',')) {
    const long capability = std::strtol(listed.c_str(), nullptr, 10) / 10;
    has_own_instructions = has_own_instructions || capability >= hopper;
    flags += fmt::format(" -gencode=arch=compute_{0}{1},code=sm_{0}{1}", capability,
                         capability >= hopper ? "a" : "");
  }
  return has_own_instructions ? flags : " -arch=native";
}

// CPPFLAGS and LDFLAGS are left out: they hold the host compiler's flags, which nvcc refuses.
Compiler cuda_compiler(const std::string& include) {
  const std::string own = values_of({"CUDAFLAGS", "NVCCFLAGS"});
  bool names_a_gpu = false;
  for (const std::string& word : split(own, ' ')) {
    for (const char* flag : {"-arch", "--gpu-architecture", "-gencode", "--generate-code"}) {
      names_a_gpu = names_a_gpu || word.starts_with(flag);
    }
  }
  const std::string nvcc = program_or("NVCC", program_or("CUDACXX", default_nvcc()));
  return {.program = nvcc,
          .variable = "NVCC",
          .flags = "-O3" + (names_a_gpu ? "" : native_gpu_flags(nvcc)) +
                   " -lineinfo -Xptxas=-v -Xcompiler -fPIC,-fvisibility=hidden " + include + own,
          .link_flags = "-shared" + values_of({"LDLIBS"}),
          .dry_run = nvcc_dry_run};
}

}  // namespace

bool uses_openmp(const std::string& code) {
  return code.find("pragma omp") != std::string::npos || code.find("<omp.h>") != std::string::npos;
}

bool is_opencl_file(const std::string& location) {
  return location.ends_with(".cl");
}

bool is_source_file(const std::string& location) {
  const std::filesystem::path ending = std::filesystem::path(location).extension();
  return ending == ".c" || ending == ".cpp" || ending == ".cc" || ending == ".cxx" ||
         ending == ".cu";
}

std::vector<std::string> compiler_variables(const std::string& source) {
  std::vector<std::string> names = {"CXX", "CPPFLAGS", "CXXFLAGS", "LDFLAGS", "CPLUS_INCLUDE_PATH"};
  if (source.ends_with(".c")) names = {"CC", "CPPFLAGS", "CFLAGS", "LDFLAGS", "C_INCLUDE_PATH"};
  if (source.ends_with(".cu")) {
    names = {"NVCC", "CUDACXX", "CUDA_HOME", "CUDA_PATH", "CUDAFLAGS", "NVCCFLAGS"};
  }
  names.insert(names.end(), {"LDLIBS", "CPATH"});
  // Many systems set this one, and it bears only on libraries that are named.
  if (!values_of({"LDLIBS"}).empty()) names.emplace_back("LIBRARY_PATH");
  return names;
}

Compiler compiler_for(const std::string& source, const std::string& code) {
  const std::string include = "-I" + shell_quote(include_folder().string());
  if (source.ends_with(".cu")) return cuda_compiler(include);
  const bool is_c = source.ends_with(".c");
  std::string flags = host().architecture == "aarch64" ? "-O3 -mcpu=native" : "-O3 -march=native";
  // With DWARF 5, addr2line 2.40 takes the first included file with code for the main one.
  flags += " -fno-math-errno -gdwarf-4 -Wall -fPIC -fvisibility=hidden -pthread ";
  if (!is_c) flags += "-std=gnu++20 ";
  // Without the flag its pragmas would do nothing; with it always, a Clang without libomp fails.
  if (uses_openmp(code)) flags += "-fopenmp ";
  const char* variable = is_c ? "CC" : "CXX";
  return {.program = program_or(variable, is_c ? "cc" : "c++"),
          .variable = variable,
          .flags = flags + include + values_of({"CPPFLAGS", is_c ? "CFLAGS" : "CXXFLAGS"}),
          .link_flags = "-shared -Wl,-z,defs" + values_of({"LDFLAGS", "LDLIBS"}) + " -lm",
          .dry_run = "'-###' -E -x c /dev/null"};
}

}  // namespace opgauge
