#include "worker/building/sanitizers.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "machine/host.hpp"
#include "worker/building/plugin_cache.hpp"
#include "worker/building/shell.hpp"
#include "worker/installation.hpp"

namespace opgauge {
namespace {

constexpr std::size_t longest_report = 6000;

// The worker is not built with it, so it is loaded ahead of all else there.
std::string sanitizer_runtime(const std::string& tool, const Compiler& compiler, bool is_clang) {
  const std::string short_name = tool == "address" ? "asan" : tool == "thread" ? "tsan" : "ubsan";
  const std::string clang_name =
      "libclang_rt." + short_name + (tool == "undefined" ? "_standalone" : "");
  const std::vector<std::string> names =
      is_clang ? std::vector{clang_name + "-" + host().architecture + ".so", clang_name + ".so"}
               : std::vector{"lib" + short_name + ".so"};
  for (const std::string& name : names) {
    std::string path(trim(ask_shell_once(compiler.program + " -print-file-name=" + name).output));
    if (path.starts_with('/')) return path;
  }
  fail("--sanitize {}: {} has no {}; install its sanitizer libraries", tool, compiler.program,
       names[0]);
}

void order_openmp(const SourceText& text, Compiler& compiler) {
  for (const char* word :
       {"task", "taskloop", "copyprivate", "omp_set_lock", "omp_set_nest_lock"}) {
    for (const std::string& line : split(text.code(), '\n')) {
      if (line.find("omp") == std::string::npos || find_word(line, word) == std::string::npos)
        continue;
      fail("--sanitize thread cannot follow OpenMP's {} with GCC; set CC or CXX to clang", word);
    }
  }
  const std::string header =
#include "openmp_order.h.inc"
      ;
  compiler.flags += " -include " + shell_quote(cached_source(header, ".h"));
  for (const std::string& line : split(header, '\n')) {
    if (!line.starts_with("OPGAUGE_")) continue;
    const std::size_t start = line.find('(') + 1;
    compiler.link_flags += " -Wl,--wrap=" + line.substr(start, line.find_first_of(",)") - start);
  }
}

std::size_t start_of_line(const std::string& text, std::size_t place) {
  return text.rfind('\n', place) + 1;
}

std::string line_at(const std::string& text, std::size_t place) {
  return text.substr(place, text.find('\n', place) - place);
}

}  // namespace

std::vector<std::string> sanitizer_names() {
  return {"address", "undefined", "thread", "memcheck", "racecheck", "initcheck", "synccheck"};
}

bool is_cuda_sanitizer(const std::string& tool) {
  return tool.ends_with("check");
}

std::vector<std::string> add_sanitizer(const std::string& tool, const SourceText& text,
                                       Compiler& compiler) {
  const bool is_clang =
      ask_shell_once(compiler.program + " --version").output.find("clang") != std::string::npos;
  compiler.flags += " -fsanitize=" + tool + " -fno-sanitize-recover=all -fno-omit-frame-pointer";
  if (is_clang) compiler.link_flags += " -shared-libsan";
  if (tool == "thread" && !is_clang && uses_openmp(text.code())) order_openmp(text, compiler);
  // The worker's own handler says more of a fault at a guard page.
  const std::string common =
      "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:halt_on_error=1:color=never";
  return {"LD_PRELOAD=" + sanitizer_runtime(tool, compiler, is_clang),
          "ASAN_OPTIONS=" + common + ":detect_leaks=0:print_legend=0:alloc_dealloc_mismatch=0",
          "UBSAN_OPTIONS=" + common + ":print_stacktrace=1",
          "TSAN_OPTIONS=" + common + ":ignore_noninstrumented_modules=" + (is_clang ? "1" : "0")};
}

std::optional<Failure> sanitizer_report_in(const std::string& output) {
  constexpr std::string_view summary_mark = "SUMMARY: ";
  const std::size_t summary = output.rfind(summary_mark);
  const std::size_t undefined = output.find(": runtime error: ");
  const std::size_t heading = std::min(output.find("Sanitizer: "), undefined);
  if (heading == std::string::npos || (summary == std::string::npos && heading != undefined)) {
    return std::nullopt;
  }
  const std::size_t start = start_of_line(output, heading);
  const std::string reason = heading == undefined
                                 ? "UndefinedBehaviorSanitizer: " + line_at(output, start)
                                 : line_at(output, summary + summary_mark.size());
  const std::size_t length = summary > start ? summary - start : std::string::npos;
  return Failure(Status::crashed, reason,
                 {.traceback = output.substr(start, std::min(length, longest_report))});
}

std::vector<std::string> cuda_sanitizer_command(const std::string& tool, const std::string& log) {
  const std::filesystem::path program = find_cuda_tool("compute-sanitizer");
  if (program.empty()) fail("--sanitize {} needs the CUDA toolkit's compute-sanitizer", tool);
  // The worker asks for devices that may not be there, and a Python one may idle for long first.
  return {program.string(),   "--tool", tool, "--log-file", log, "--report-api-errors", "no",
          "--launch-timeout", "0"};
}

std::optional<Failure> cuda_sanitizer_report_in(const std::string& log) {
  std::vector<std::string> lines;
  for (const std::string& line : split(log, '\n')) {
    const std::string text(trim(line.substr(std::min(line.find_first_not_of('='), line.size()))));
    if (!text.empty() && text != "COMPUTE-SANITIZER") lines.push_back(text);
  }
  const auto summary = std::ranges::find_if(
      lines, [](const std::string& line) { return line.find("SUMMARY: ") != std::string::npos; });
  if (summary == lines.end()) {
    return Failure(Status::skipped,
                   "compute-sanitizer gave no verdict" + (lines.empty() ? "" : ": " + lines[0]));
  }
  // "ERROR SUMMARY: 0 errors", or "RACECHECK SUMMARY: 2 hazards displayed (0 errors, 2 warnings)".
  if (summary->find(" 0 errors") != std::string::npos ||
      summary->find("(0 errors") != std::string::npos) {
    return std::nullopt;
  }
  const bool has_place = lines.size() > 1 && lines[1].starts_with("at ");
  return Failure(Status::wrong,
                 "compute-sanitizer: " + lines[0] + (has_place ? " " + lines[1] : ""),
                 {.traceback = log.substr(0, longest_report)});
}

}  // namespace opgauge
