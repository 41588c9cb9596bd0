// Where the parts of this copy of opgauge are. Build trees and install trees look alike.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace opgauge {

// Holds bin, include, lib/cmake and share.
const std::filesystem::path& installation_prefix();
std::filesystem::path opgauge_executable();
std::filesystem::path data_folder();  // holds cases, schemas and templates
std::filesystem::path builtin_cases_folder();
std::filesystem::path include_folder();

// As a shell finds it; empty if there is none.
std::filesystem::path search_path(const std::string& program);

// On the PATH, or where the toolkit's installer leaves it; empty if there is none.
std::filesystem::path find_cuda_tool(const std::string& name);

// `chosen` (from --python), else OPGAUGE_PYTHON, else that of the environment that holds opgauge,
// else python3 on the PATH. Throws Error if the one that is named, or any, is missing.
std::filesystem::path find_python(const std::string& chosen);

// The start of a command that runs opgauge's command line inside that interpreter, with only the
// opgauge package added to its environment.
std::vector<std::string> python_command(const std::string& chosen);
// That interpreter's sys.path; empty if there is none.
std::vector<std::string> package_folders_of(const std::string& chosen);

// Replaces this process. Throws Error if it cannot.
[[noreturn]] void execute_command(const std::vector<std::string>& command);

}  // namespace opgauge
