#include "worker/building/git_commit.hpp"

#include <filesystem>

#include "core/text.hpp"
#include "worker/building/shell.hpp"

namespace opgauge {

GitCommit git_commit_of(const std::vector<std::string>& files) {
  if (files.empty()) return {};
  std::error_code ignored;
  std::filesystem::path root = std::filesystem::weakly_canonical(files[0], ignored).parent_path();
  while (root.has_relative_path() && !exists(root / ".git", ignored)) root = root.parent_path();
  if (!root.has_relative_path()) return {};

  std::string command = "git --no-optional-locks --literal-pathspecs -C " +
                        shell_quote(root.string()) +
                        " status --porcelain=v2 --branch --no-ahead-behind --";
  for (const std::string& file : files) {
    if (file.starts_with("/usr/include/") || file.starts_with("/usr/lib/")) continue;
    const std::string path = std::filesystem::weakly_canonical(file, ignored).string();
    if (path.starts_with(root.string() + "/")) command += " " + shell_quote(path);
  }
  const ShellResult status = run_in_shell(command + " 2>/dev/null");
  constexpr std::string_view mark = "# branch.oid ";
  GitCommit commit;
  for (const std::string& line : split(status.status == 0 ? status.output : "", '\n')) {
    if (line.starts_with(mark) && !line.ends_with("(initial)"))
      commit.hash = line.substr(mark.size());
    commit.is_modified = commit.is_modified || !line.starts_with('#');
  }
  return commit;
}

}  // namespace opgauge
