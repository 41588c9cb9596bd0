// Runs the compiler and other tools.
#pragma once

#include <string>

namespace opgauge {

struct ShellResult {
  int status = 0;
  std::string output;  // with standard error
};

// Through the shell, so that CC and CFLAGS are read as make reads them.
ShellResult run_in_shell(const std::string& command);

// For a question whose answer lasts: each is asked once in a process.
ShellResult ask_shell_once(const std::string& command);

}  // namespace opgauge
