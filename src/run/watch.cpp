#include "run/watch.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <thread>

#include "run/chosen_suite.hpp"
#include "run/run.hpp"
#include "worker/interrupt.hpp"

namespace opgauge {
namespace {

// Asking works on every file system, shared ones too, and follows an editor that saves by renaming.
constexpr std::chrono::milliseconds time_between_looks{10};

std::int64_t nanoseconds_of(const timespec& time) {
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::int64_t file_clock_ns() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return nanoseconds_of(now);
}

}  // namespace

Watch::Watch(const RunOptions& options, std::vector<std::string> written)
    : named_(named_files(options)), written_(std::move(written)) {
  written_.insert(written_.end(),
                  {options.dump_folder, options.capture_folder, "opgauge-failures"});
  std::erase(written_, "");
  for (std::string& path : written_) path = std::filesystem::absolute(path).lexically_normal();
  add_named_files();
  before_run_ = look();
  run_began_ns_ = file_clock_ns();
}

// From their text, since a source that does not compile has told of no files.
void Watch::add_named_files() {
  for (const std::string& name : named_) {
    files_.insert(name);
    try {
      const SourceText text(name);
      files_.insert(text.files().begin(), text.files().end());
    } catch (const Error&) {
      continue;  // The run will say what is wrong with it.
    }
  }
}

bool Watch::is_written(const std::filesystem::path& path) const {
  const std::string name = std::filesystem::absolute(path).lexically_normal();
  return name.ends_with(".support.json") ||
         std::ranges::any_of(written_, [&](const std::string& own) {
           return name == own || name.starts_with(own + "/");
         });
}

Watch::Stamps Watch::look() const {
  Stamps stamps;
  const auto add = [&](const std::string& file) {
    struct stat status {};
    const bool is_file = stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    if (is_file) stamps[file] = {nanoseconds_of(status.st_ctim), status.st_size};
    return S_ISDIR(status.st_mode);
  };
  for (const std::string& file : files_) {
    if (!add(file)) continue;
    std::error_code error;
    for (std::filesystem::recursive_directory_iterator entry(file, error), end;
         !error && entry != end; entry.increment(error)) {
      const std::filesystem::path& path = entry->path();
      if (path.filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (path.extension().string().starts_with(".json") && !is_written(path)) {
        add(path);
      }
    }
  }
  return stamps;
}

std::string Watch::wait_for_change(const std::set<std::string>& files_read) {
  for (const std::string& file : files_read) {
    const bool is_systems = file.starts_with("/usr/include/") || file.starts_with("/usr/lib/");
    if (!file.empty() && !is_systems && !is_written(file)) files_.insert(file);
  }
  // Those that the run has only now made known have changed if they are younger than it.
  for (const auto& [file, stamp] : look()) {
    if (stamp[0] <= run_began_ns_) before_run_.try_emplace(file, stamp);
  }
  Stamps last = before_run_;
  // Until they hold still, since an editor may write in several steps.
  for (Stamps now = look(); now == before_run_ || now != last; now = look()) {
    throw_if_interrupted();
    last = std::move(now);
    std::this_thread::sleep_for(time_between_looks);
  }
  const auto [was, is] = std::ranges::mismatch(before_run_, last);
  const bool is_gone = is == last.end() || (was != before_run_.end() && was->first < is->first);
  std::string changed = std::filesystem::path(is_gone ? was->first : is->first).filename();
  add_named_files();
  before_run_ = look();
  run_began_ns_ = file_clock_ns();
  return changed;
}

}  // namespace opgauge
