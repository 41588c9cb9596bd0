#include "report/insight.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "report/wording.hpp"

namespace opgauge::report {
namespace {

constexpr std::size_t most_kernels_shown = 2;
constexpr std::size_t most_places_shown = 5;
constexpr double least_share_shown = 0.01;

// Without the types of its parameters.
std::string short_name(const std::string& function) {
  return clipped(function.substr(0, function.find('(', 1 + function.rfind("(anonymous"))), 60);
}

std::string kernel_line(const KernelResources& kernel) {
  std::vector<std::string> uses;
  const auto add = [&uses](std::optional<std::uint64_t> bytes, std::string_view what) {
    if (bytes > 0U)
      uses.push_back(fmt::format("{} {}", format_bytes(static_cast<double>(*bytes)), what));
  };
  if (kernel.registers) uses.push_back(counted(*kernel.registers, "register"));
  add(kernel.spill_bytes, "spilled");
  add(kernel.local_bytes, "of stack");
  add(kernel.shared_bytes, "shared");
  return uses.empty()
             ? ""
             : fmt::format("kernel {}: {}", short_name(kernel.name), fmt::join(uses, ", "));
}

void add_kernel_lines(std::vector<KernelResources> kernels, std::vector<std::string>& lines) {
  std::erase_if(kernels, [](const KernelResources& kernel) { return !kernel.registers; });
  std::ranges::stable_sort(kernels, std::greater(), [](const KernelResources& kernel) {
    return std::pair(kernel.local_bytes, kernel.registers);
  });
  for (std::size_t i = 0; i < std::min(kernels.size(), most_kernels_shown); ++i)
    lines.push_back(kernel_line(kernels[i]));
}

void add_place_lines(const std::vector<ProfileEntry>& entries, bool are_functions,
                     std::vector<std::string>& lines) {
  for (std::size_t i = 0; i < std::min(entries.size(), most_places_shown); ++i) {
    const ProfileEntry& entry = entries[i];
    if (entry.share < least_share_shown) return;
    const std::string share = percent_text(entry.share);
    lines.push_back(are_functions
                        ? fmt::format("{} in {} ({})", share, clipped(entry.place, 60), entry.file)
                        : fmt::format("{} at {}", share, entry.place));
  }
}

}  // namespace

std::vector<std::string> insight_lines(const CaseResult& one) {
  std::vector<std::string> lines;
  add_kernel_lines(one.kernels, lines);
  if (!one.profile) return lines;
  add_place_lines(one.profile->functions, true, lines);
  add_place_lines(one.profile->lines, false, lines);
  if (one.cycles && one.instructions) {
    lines.push_back(fmt::format(
        "a call takes {} cycles and {} instructions ({} a cycle){}", std::llround(*one.cycles),
        std::llround(*one.instructions), three_digits(*one.instructions / *one.cycles),
        one.cache_misses ? fmt::format(", with {:.1f} cache misses", *one.cache_misses) : ""));
  }
  for (const std::string& lack : one.profile->missing) lines.push_back("profile: " + lack);
  return lines;
}

}  // namespace opgauge::report
