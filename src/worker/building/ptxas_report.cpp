#include "worker/building/ptxas_report.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <sstream>

namespace opgauge {
namespace {

std::optional<std::uint64_t> number_before(const std::string& line, const char* words) {
  const std::size_t end = line.find(words);
  if (end == std::string::npos || end == 0) return std::nullopt;
  return std::strtoull(&line[line.find_last_not_of("0123456789", end - 1) + 1], nullptr, 10);
}

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

}  // namespace

std::vector<KernelResources> kernels_in_ptxas_report(const std::string& output) {
  std::vector<KernelResources> kernels;
  KernelResources kernel;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("Compiling entry function '") != std::string::npos) {
      const std::size_t begin = line.find('\'') + 1;
      kernel = {demangled(line.substr(begin, line.find('\'', begin) - begin))};
    } else if (const auto stack = number_before(line, " bytes stack frame")) {
      kernel.local_bytes = stack;
      kernel.spill_bytes = number_before(line, " bytes spill stores");
    } else if (line.starts_with("ptxas info") && line.find(": Used ") != std::string::npos) {
      kernel.registers = number_before(line, " registers");
      kernel.shared_bytes = number_before(line, " bytes smem").value_or(0);
      std::erase_if(kernels,
                    [&](const KernelResources& other) { return other.name == kernel.name; });
      kernels.push_back(kernel);
    }
  }
  return kernels;
}

std::string without_ptxas_report(const std::string& output) {
  std::string rest;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    // ptxas gives a lost optimisation as information too, with its code in brackets.
    const bool is_report = line.starts_with("ptxas info") && line.find(": (C") == std::string::npos;
    if (!is_report && !number_before(line, " bytes stack frame")) rest += line + "\n";
  }
  return rest;
}

}  // namespace opgauge
