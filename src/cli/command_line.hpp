// The opgauge command, callable from the executable and from inside Python.
#pragma once

#include <string>
#include <vector>

namespace opgauge {

// `arguments` leave out the program's name. Returns the exit status.
int run_command_line(const std::vector<std::string>& arguments);

// Those of the running command.
const std::vector<std::string>& command_arguments();

}  // namespace opgauge
