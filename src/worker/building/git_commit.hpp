// Which commit an engine's files are from.
#pragma once

#include <string>
#include <vector>

namespace opgauge {

struct GitCommit {
  std::string hash;  // empty outside a repository, or without git
  bool is_modified = false;
};

// Of the repository that holds the first file. Files outside it do not count.
GitCommit git_commit_of(const std::vector<std::string>& files);

}  // namespace opgauge
