#include "worker/building/shell.hpp"

#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>

#include "core/error.hpp"
#include "worker/interrupt.hpp"

namespace opgauge {

ShellResult run_in_shell(const std::string& command) {
  std::FILE* pipe = popen(("exec 2>&1 </dev/null; " + command).c_str(), "re");
  if (pipe == nullptr) fail("cannot start a shell: {}", std::strerror(errno));
  ShellResult result;
  std::array<char, 4096> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), pipe)) {
    result.output.append(block.data(), count);
  }
  const int ending = pclose(pipe);
  throw_if_interrupted();
  result.status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 1;
  return result;
}

ShellResult ask_shell_once(const std::string& command) {
  static std::mutex mutex;
  static std::map<std::string, ShellResult> answers;
  const std::scoped_lock lock(mutex);
  if (const auto known = answers.find(command); known != answers.end()) return known->second;
  ShellResult answer = run_in_shell(command);
  if (answer.status == 0) answers[command] = answer;
  return answer;
}

}  // namespace opgauge
