// --watch: waits until a file that a run depends on is saved.
#pragma once

#include <map>
#include <set>

#include "run/options.hpp"

namespace opgauge {

class Watch {
 public:
  // Before the first run, so that a save during it counts. `written` are the run's own outputs.
  Watch(const RunOptions& options, std::vector<std::string> written);

  // Gives the first that differs from how the last run found it. Throws Interrupted.
  std::string wait_for_change(const std::set<std::string>& files_read);

 private:
  // When it last changed, and its size.
  using Stamp = std::array<std::int64_t, 2>;
  using Stamps = std::map<std::string, Stamp>;

  void add_named_files();
  Stamps look() const;
  bool is_written(const std::filesystem::path& path) const;

  std::vector<std::string> named_;
  std::vector<std::string> written_;
  std::set<std::string> files_;
  Stamps before_run_;
  std::int64_t run_began_ns_ = 0;
};

}  // namespace opgauge
