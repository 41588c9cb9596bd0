#include "worker/parent/strays.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "worker/parent/process.hpp"

namespace opgauge {
namespace {

std::vector<pid_t> child_processes() {
  std::vector<pid_t> children;
  siginfo_t info{};
  if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    const pid_t pid = std::atoi(entry->path().filename().c_str());
    std::string line;
    if (pid > 0) std::getline(std::ifstream(entry->path() / "stat"), line);
    // "PID (NAME) S PARENT ..."
    const std::size_t name_end = line.rfind(") ");
    if (name_end == std::string::npos || name_end + 4 >= line.size()) continue;
    if (std::atoi(&line[name_end + 4]) == getpid()) children.push_back(pid);
  }
  return children;
}

}  // namespace

Strays::Strays() : inherited_(child_processes()) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Strays::~Strays() {
  remove();
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

void Strays::remove() const {
  // Each that ends may leave orphans of its own.
  for (bool found = true; std::exchange(found, false);) {
    for (const pid_t child : child_processes()) {
      if (is_worker_process(child) || std::ranges::count(inherited_, child) > 0) continue;
      if (kill(child, SIGKILL) == 0 && waitpid(child, nullptr, 0) == child) found = true;
    }
  }
}

}  // namespace opgauge
