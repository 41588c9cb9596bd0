#include "machine/host.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>

#include "core/parallel.hpp"
#include "core/text.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace opgauge {
namespace {

// The number at the start of the file, or after `key` at the start of a line.
std::optional<std::size_t> system_number(const std::filesystem::path& path,
                                         std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    const char* start = line.c_str() + key.size();
    char* end = nullptr;
    const std::size_t number = std::strtoull(start, &end, 0);
    if (end != start) return number;
  }
  return std::nullopt;
}

#if defined(__x86_64__)

void identify_cpu(Host& found) {
  std::array<unsigned, 13> words{};
  __get_cpuid(0, &words[4], &words[0], &words[2], &words[1]);
  const std::string_view maker(reinterpret_cast<const char*>(words.data()), 12);
  if (maker == "GenuineIntel") found.vendor = "intel";
  if (maker == "AuthenticAMD") found.vendor = "amd";
  words = {};
  for (unsigned leaf = 0; leaf < 3; ++leaf) {
    unsigned* part = &words[4 * leaf];
    __get_cpuid(0x80000002 + leaf, part, part + 1, part + 2, part + 3);
  }
  const std::string_view brand = trim(reinterpret_cast<const char*>(words.data()));
  if (!brand.empty()) found.cpu = brand;
}

#elif defined(__aarch64__)

void identify_cpu(Host& found) {
  found.vendor = "arm";
  const auto id = system_number("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
  if (!id) return;
  const std::size_t implementer = *id >> 24 & 0xff;
  if (implementer == 0x61) found.vendor = "apple";
  if (implementer == 0x4e) found.vendor = "nvidia";
  found.cpu = fmt::format("AArch64 implementer {:#x} part {:#x}", implementer, *id >> 4 & 0xfff);
}

#else

void identify_cpu(Host& /*found*/) {}

#endif

void find_caches(Host& found) {
  std::array<std::size_t, 5> bytes{};
  for (int index = 0; index < 8; ++index) {
    const std::filesystem::path cache =
        fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}", index);
    const std::size_t level = system_number(cache / "level").value_or(0);
    // A level's data cache comes before its instruction cache. Sizes are in KiB.
    if (level > 0 && level < bytes.size() && bytes[level] == 0) {
      bytes[level] = system_number(cache / "size").value_or(0) << 10;
    }
  }
  found.l1_bytes = bytes[1] > 0 ? bytes[1] : 32 << 10;
  found.l2_bytes = bytes[2] > 0 ? bytes[2] : 512 << 10;
  found.last_level_bytes = bytes[2] > 0 ? *std::max_element(bytes.begin(), bytes.end()) : 16 << 20;
}

struct ControlGroupFiles {
  const char* line;  // what precedes our group in /proc/self/cgroup
  const char* root;
  const char* limit;
  const char* usage;
  const char* reclaimable;  // the key in memory.stat
};

// The room under the tightest limit of our control group and its ancestors.
std::size_t room_in_control_group(const ControlGroupFiles& files) {
  std::filesystem::path group = "/";
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::size_t at = line.find(files.line);
    if (at != std::string::npos) group = line.substr(at + std::string_view(files.line).size());
  }
  std::size_t room = SIZE_MAX;
  for (group = group.relative_path();; group = group.parent_path()) {
    const std::filesystem::path folder = files.root / group;
    if (const auto limit = system_number(folder / files.limit)) {
      std::size_t used = system_number(folder / files.usage).value_or(0);
      used -= std::min(used, system_number(folder / "memory.stat", files.reclaimable).value_or(0));
      room = std::min(room, *limit - std::min(*limit, used));
    }
    if (group.empty()) return room;
  }
}

}  // namespace

const Host& host() {
  static const Host found = [] {
    utsname system{};
    ::uname(&system);
    Host result{"unknown", "unknown", system.machine, available_threads()};
    identify_cpu(result);
    find_caches(result);
    return result;
  }();
  return found;
}

std::size_t available_memory_bytes() {
  const std::optional<std::size_t> kibibytes = system_number("/proc/meminfo", "MemAvailable:");
  const std::size_t free =
      kibibytes ? *kibibytes << 10 : ::sysconf(_SC_AVPHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  return std::min(
      {free,
       room_in_control_group(
           {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file "}),
       room_in_control_group({":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                              "memory.usage_in_bytes", "total_inactive_file "})});
}

}  // namespace opgauge
