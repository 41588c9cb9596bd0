// The parent's side of crash_report.hpp.
#include "worker/link/crash_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "core/text.hpp"
#include "worker/installation.hpp"

namespace opgauge {
namespace {

// An element of an array that is NULL; nothing of the worker's own lies so low.
constexpr std::uintptr_t near_null_bytes = 4 << 20;
constexpr std::uintptr_t near_stack_bytes = 64 << 10;
// Within a tensor's guard pages, no other can be meant.
constexpr std::uintptr_t near_tensor_bytes = 64 << 10;
constexpr std::uintptr_t unrelated_bytes = std::uintptr_t{1} << 36;

template <std::size_t Size>
std::string text_in(const std::array<char, Size>& characters) {
  return {characters.data(), strnlen(characters.data(), Size)};
}

std::string address_text(const CrashFacts& facts) {
  const std::uintptr_t address = facts.address;
  if (address < near_null_bytes) return fmt::format("address {:#x}, near NULL", address);
  if (address - facts.stack_pointer + near_stack_bytes < 2 * near_stack_bytes) {
    return "past the end of the stack";
  }
  const auto& [characters, begin, end, element_bytes] = facts.nearest;
  const std::string label = text_in(characters);
  if (address >= begin && address < end) {
    return fmt::format("at byte {} of {}", address - begin, label);
  }
  const bool is_before = address < begin;
  const std::uintptr_t distance = is_before ? begin - address : address - end;
  if (label.empty() || distance > unrelated_bytes) return "an address far from any tensor";
  const char* side = is_before ? "before the start" : "past the end";
  if (distance > near_tensor_bytes) {
    return fmt::format("{} {} of {}, the nearest tensor",
                       format_bytes(static_cast<double>(distance)), side, label);
  }
  std::string text = fmt::format("{} bytes {} of {}", distance, side, label);
  if (element_bytes == 0) return text;
  const auto width = static_cast<std::int64_t>(element_bytes);
  const auto offset = static_cast<std::int64_t>(address - begin);
  return text + fmt::format(" (element {} of {})", (offset - (is_before ? width - 1 : 0)) / width,
                            (end - begin) / element_bytes);
}

// Empty if no tool or no line table is there. Of inlined calls, the innermost that is the user's.
std::string line_of(const std::string& module, std::uintptr_t offset) {
  std::filesystem::path tool = search_path("addr2line");
  if (tool.empty()) tool = search_path("llvm-addr2line");
  if (tool.empty()) return "";
  const std::string command =
      fmt::format("DEBUGINFOD_URLS= {} -i -e {} {:#x} 2>/dev/null </dev/null",
                  shell_quote(tool.string()), shell_quote(module), offset);
  std::FILE* pipe = popen(command.c_str(), "re");
  if (pipe == nullptr) return "";
  std::string said(16 << 10, '\0');
  said.resize(std::fread(said.data(), 1, said.size(), pipe));
  pclose(pipe);
  std::string outermost;
  for (const std::string& line : split(said, '\n')) {
    if (line.starts_with("??") || line.ends_with(":?") || line.ends_with(":0")) continue;
    outermost = line.substr(0, line.find(" (discriminator"));
    if (!line.starts_with("/usr/") && line.find("/lib/gcc/") == std::string::npos) break;
  }
  return outermost;
}

// A fault in these is their caller's.
bool is_runtime_library(const std::string& module) {
  const std::string name = std::filesystem::path(module).filename().string();
  return std::ranges::any_of(
      std::array{"libc.", "libc-", "libm.", "libpthread", "libstdc++", "libgcc", "libgomp",
                 "libomp", "libffi", "_ctypes", "python", "libpython"},
      [&](const char* start) { return name.starts_with(start); });
}

std::string native_line(const CrashFrames& frames) {
  for (const CrashFacts::Frame& frame : frames) {
    const std::string module = text_in(frame.module);
    if (module.empty() || is_runtime_library(module)) continue;
    if (std::string line = line_of(module, frame.offset); !line.empty()) return line;
  }
  return "";
}

// faulthandler's lines are `File "kernel.py", line 7 in add`, the innermost first. The engine's own
// file is the outermost that is not opgauge's.
void read_python_frames(std::string_view written, FailureRecord& record) {
  constexpr std::string_view opening = "File \"";
  constexpr std::string_view middle = "\", line ";
  std::string own_file;
  std::string own_line;
  for (const std::string& line : split(written, '\n')) {
    const std::size_t end = line.rfind(middle);
    if (!line.starts_with(opening) || end == std::string::npos) continue;
    const std::string file = line.substr(opening.size(), end - opening.size());
    if (file.find("/opgauge/_") != std::string::npos || file.starts_with("<frozen")) continue;
    record.traceback.insert(0, "  " + line + "\n");
    if (std::exchange(own_file, file) == file) continue;
    own_line = fmt::format("{}:{}", file, std::atoi(line.c_str() + end + middle.size()));
  }
  if (own_line.empty()) return;
  record.traceback.insert(0, "Traceback (most recent call last):\n");
  if (record.source_line.empty()) record.source_line = own_line;
}

template <class Part>
bool take_crash_part(std::string_view& written, Part& part) {
  if (written.size() < sizeof part) return false;
  std::memcpy(&part, written.data(), sizeof part);
  written.remove_prefix(sizeof part);
  return true;
}

}  // namespace

FailureRecord read_crash_report(std::string_view written, int signal) {
  FailureRecord record;
  CrashFacts facts;
  if (!take_crash_part(written, facts) || facts.signal != signal) return record;
  if (signal == SIGSEGV && facts.code == SI_KERNEL) {
    record.access = "on a misaligned vector access, or through a pointer that is no address";
  } else if ((signal == SIGSEGV || signal == SIGBUS) && facts.code > 0) {
    record.address = facts.address;
    const char* verb = facts.access == CrashFacts::Access::write  ? "writing "
                       : facts.access == CrashFacts::Access::read ? "reading "
                                                                  : "accessing ";
    record.access = verb + address_text(facts);
  }
  if (CrashFrames frames; take_crash_part(written, frames))
    record.source_line = native_line(frames);
  read_python_frames(written, record);
  return record;
}

bool is_near_null(const FailureRecord& record) {
  return record.address && *record.address < near_null_bytes;
}

}  // namespace opgauge
