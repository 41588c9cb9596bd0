#include "worker/installation.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "worker/building/shell.hpp"

namespace opgauge {
namespace {

namespace fs = std::filesystem;

// A wheel holds the whole prefix inside the Python package. Elsewhere it is the other way round.
fs::path package_folder() {
  const fs::path& prefix = installation_prefix();
  return fs::exists(prefix / "_bootstrap.py") ? prefix : prefix / "lib/opgauge/python/opgauge";
}

// A wheel's prefix is <environment>/lib/python3.x/site-packages/opgauge.
fs::path environment_folder() {
  const fs::path& prefix = installation_prefix();
  const bool in_site_packages = prefix.parent_path().filename().string().ends_with("-packages");
  return in_site_packages ? (prefix / "../../../..").lexically_normal() : prefix;
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

fs::path search_path(const std::string& program) {
  if (program.find('/') != std::string::npos) return is_program(program) ? program : "";
  const char* path = std::getenv("PATH");
  for (const std::string& folder : split(path != nullptr ? path : "", ':')) {
    if (is_program(fs::path(folder) / program)) return fs::path(folder) / program;
  }
  return {};
}

fs::path find_cuda_tool(const std::string& name) {
  if (fs::path found = search_path(name); !found.empty()) return found;
  for (const fs::path toolkit :
       {environment_variable("CUDA_HOME"), environment_variable("CUDA_PATH"),
        std::string("/usr/local/cuda"), std::string("/opt/cuda")}) {
    if (!toolkit.empty() && is_program(toolkit / "bin" / name)) return toolkit / "bin" / name;
  }
  return {};
}

// This code runs in <prefix>/bin/opgauge, or in a module of the Python package.
const fs::path& installation_prefix() {
  static const fs::path prefix = [] {
    Dl_info info{};
    const bool found = dladdr(reinterpret_cast<void*>(&opgauge_executable), &info) != 0;
    if (found && std::string_view(info.dli_fname).ends_with(".so")) {
      const fs::path package = fs::path(info.dli_fname).parent_path();
      return fs::canonical(fs::exists(package / "bin/opgauge") ? package : package / "../../../..");
    }
    return fs::canonical("/proc/self/exe").parent_path().parent_path();
  }();
  return prefix;
}

fs::path opgauge_executable() {
  const fs::path installed = installation_prefix() / "bin/opgauge";
  return is_program(installed) ? installed : fs::canonical("/proc/self/exe");
}

fs::path data_folder() {
  return installation_prefix() / "share/opgauge";
}

fs::path builtin_cases_folder() {
  return data_folder() / "cases";
}

fs::path include_folder() {
  return installation_prefix() / "include";
}

fs::path find_python(const std::string& chosen) {
  const char* variable = std::getenv("OPGAUGE_PYTHON");
  const std::string named = chosen.empty() && variable != nullptr ? variable : chosen;
  if (!named.empty()) {
    if (fs::path found = search_path(named); !found.empty()) return found;
    fail("{}: '{}' is not a program; name a Python interpreter, such as .venv/bin/python",
         chosen.empty() ? "OPGAUGE_PYTHON" : "--python", named);
  }
  if (fs::path own = environment_folder() / "bin/python"; is_program(own)) return own;
  if (fs::path found = search_path("python3"); !found.empty()) return found;
  fail("no Python interpreter was found; install one, or name it with --python");
}

std::vector<std::string> python_command(const std::string& chosen) {
  const fs::path script = package_folder() / "_bootstrap.py";
  if (!fs::exists(script)) fail("this opgauge was built without its Python package");
  return {find_python(chosen).string(), script.string()};
}

std::vector<std::string> package_folders_of(const std::string& chosen) {
  try {
    const std::string python = shell_quote(find_python(chosen).string());
    return split(ask_shell_once(python + R"( -c 'import sys; print(*sys.path, sep="\n")')").output,
                 '\n');
  } catch (const Error&) {
    return {};
  }
}

void execute_command(const std::vector<std::string>& command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execv(arguments[0], arguments.data());
  fail("cannot run {}: {}", command[0], std::strerror(errno));
}

}  // namespace opgauge
