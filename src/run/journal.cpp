#include "run/journal.hpp"

#include <fcntl.h>

#include <cstring>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "results/document.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {

Journal::Journal(std::filesystem::path path, const Json& identity, bool resume)
    : path_(std::move(path)) {
  if (path_.empty()) return;
  const std::string heading = to_text({{"journal", 1}, {"run", identity}});
  const bool continued = resume && std::filesystem::exists(path_);
  write_file_atomically(path_, heading + "\n" + (continued ? read_earlier(heading) : ""));
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
}

// Returns the lines that are whole: a kill may have cut the last one.
std::string Journal::read_earlier(const std::string& heading) {
  const std::vector<std::string> lines = split(read_file(path_, std::size_t{4} << 30), '\n');
  if (lines.empty() || lines[0] != heading) {
    fail(
        "{}: written by a run with other settings, or its engine or cases have changed since; "
        "repeat those, or leave out "
        "--resume to start again",
        path_.string());
  }
  std::string kept;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const Json the_case = Json::parse(lines[i], nullptr, false);
    if (the_case.contains("note") && the_case["note"].is_string() && the_case.contains("holds")) {
      notes_[the_case["note"]].push_back(std::make_shared<const Json>(the_case["holds"]));
      kept += lines[i] + "\n";
    }
    if (!the_case.contains("full_name")) continue;
    try {
      earlier_[the_case["full_name"]] = case_from_json(the_case);
    } catch (const Error& error) {
      fail("{}:{}: {}", path_.string(), i + 1, error.what());
    }
    kept += lines[i] + "\n";
  }
  return kept;
}

const CaseResult* Journal::find(const std::string& full_name) const {
  const auto found = earlier_.find(full_name);
  return found == earlier_.end() ? nullptr : &found->second;
}

std::vector<std::shared_ptr<const Json>> Journal::notes(const std::string& key) const {
  const auto found = notes_.find(key);
  return found == notes_.end() ? std::vector<std::shared_ptr<const Json>>() : found->second;
}

void Journal::note(const std::string& key, const Json& contents) {
  if (!path_.empty()) write_line({{"note", key}, {"holds", contents}});
}

void Journal::append(const CaseResult& result) {
  if (!path_.empty()) write_line(case_to_json(result));
}

void Journal::write_line(const Json& entry) {
  const std::string line = to_text(entry) + "\n";
  errno = ENOSPC;  // what a short write means
  if (write(file_.get(), line.data(), line.size()) != std::ssize(line)) {
    fail("{}: cannot write: {}; make room and continue with --resume", path_.string(),
         std::strerror(errno));
  }
}

}  // namespace opgauge
