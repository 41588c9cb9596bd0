#include "run/profile.hpp"

#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <map>
#include <set>

#include "core/text.hpp"
#include "worker/building/shell.hpp"
#include "worker/installation.hpp"

namespace opgauge {
namespace {

constexpr double sampled_s = 0.5;
constexpr double counted_ms = 100;
constexpr double calling_request_ms = 50;
constexpr std::size_t most_entries = 10;
constexpr std::size_t libraries_with_lines = 3;

// A file in memory, under a name that perf can open.
class Recording {
 public:
  std::string path() const { return fmt::format("/proc/{}/fd/{}", getpid(), file_.get()); }

  // Each row has a share and then the `columns`. Rows that differ only in hidden ways are summed.
  std::vector<ProfileEntry> report(const std::string& columns,
                                   const std::string& options = "") const {
    const ShellResult said =
        run_in_shell(fmt::format("DEBUGINFOD_URLS= timeout 30 perf report -i - --stdio -q -t '\t' "
                                 "-F overhead,{0} -s {0} {1} < {2} 2> /dev/null",
                                 columns, options, path()));
    std::map<std::pair<std::string, std::string>, double> shares;
    for (const std::string& line : split(said.output, '\n')) {
      const std::vector<std::string> cells = split(line, '\t');
      if (cells.size() < 2 || !cells[0].ends_with('%')) continue;
      // A symbol follows its privilege level, as "[.] ".
      std::string place =
          cells[1].starts_with('[') ? cells[1].substr(cells[1].find(' ') + 1) : cells[1];
      if (place.starts_with("0x") || place.starts_with("0000")) place = "(unnamed)";
      shares[{place, cells.size() > 2 ? cells[2] : ""}] +=
          std::strtod(cells[0].c_str(), nullptr) / 100;
    }
    std::vector<ProfileEntry> entries;
    entries.reserve(shares.size());
    for (const auto& [key, share] : shares)
      entries.push_back({key.first, key.second, std::round(1e4 * share) / 1e4});
    std::ranges::stable_sort(entries, std::greater(), &ProfileEntry::share);
    return entries;
  }

 private:
  Descriptor file_{memfd_create("opgauge-profile", MFD_CLOEXEC)};
};

// Gives what perf said if it failed.
std::string sample_calls(Worker& worker, const Recording& recording) {
  const std::string command =
      fmt::format("perf record -q -e cpu-clock:u -F 4000 -p {} -o - -- sleep {} > {}",
                  worker.process_id(), sampled_s, recording.path());
  std::future<ShellResult> perf = std::async(std::launch::async, run_in_shell, command);
  while (perf.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    worker.call_for(calling_request_ms);
  const ShellResult ending = perf.get();
  if (ending.status == 0) return "";
  std::vector<std::string> lines = split(ending.output, '\n');
  std::erase(lines, "Error:");
  return lines.empty() ? "it gave no reason" : lines[0];
}

bool is_source_line(const ProfileEntry& entry) {
  const std::size_t colon = entry.place.rfind(':');
  return colon != std::string::npos && colon > 0 && !entry.place.starts_with("??") &&
         std::strtol(&entry.place[colon + 1], nullptr, 10) > 0;
}

CaseProfile sampled_profile(Worker& worker) {
  CaseProfile profile;
  if (search_path("perf").empty()) return {.missing = {"no samples, as perf is not installed"}};
  const Recording recording;
  if (const std::string complaint = sample_calls(worker, recording); !complaint.empty()) {
    return {.missing = {"no samples, as perf failed: " + complaint}};
  }
  profile.functions = recording.report("sym,dso");
  if (profile.functions.size() > most_entries) profile.functions.resize(most_entries);
  // Lines are looked up address by address, which takes long in a large library.
  std::set<std::string> files;  // perf shows nothing if one is named twice
  for (std::size_t i = 0; i < std::min(libraries_with_lines, profile.functions.size()); ++i) {
    files.insert(profile.functions[i].file);
  }
  const std::string libraries = fmt::to_string(fmt::join(files, ","));
  for (ProfileEntry& line :
       recording.report("srcline", "--percentage absolute -d " + shell_quote(libraries))) {
    if (is_source_line(line) && profile.lines.size() < most_entries)
      profile.lines.push_back(std::move(line));
  }
  if (profile.functions.empty()) profile.missing.emplace_back("no samples were taken");
  if (!profile.functions.empty() && profile.lines.empty()) {
    profile.missing.emplace_back("no source lines, as that code was built without -g");
  }
  return profile;
}

}  // namespace

void record_profile(Worker& worker, CaseResult& result) {
  const EventCounts counts = worker.call_for(counted_ms);
  const auto calls = static_cast<double>(counts.calls);
  result.cycles = counts.cycles / calls;
  result.instructions = counts.instructions / calls;
  result.cache_misses = counts.cache_misses / calls;
  CaseProfile& profile = result.profile.emplace(sampled_profile(worker));
  if (counts.cycles == 0) {
    profile.missing.emplace_back(
        "no cycles, instructions or cache misses, as this machine offers no counters");
  }
}

}  // namespace opgauge
