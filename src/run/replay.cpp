#include "run/replay.hpp"

#include <algorithm>

#include "core/environment.hpp"
#include "core/text.hpp"
#include "worker/building/compiler.hpp"

namespace opgauge {
namespace {

// The variables that decide what is built and run, as a shell takes them before a command.
std::string replay_variables(const RunOptions& options) {
  std::vector<std::string> names = {"OPGAUGE_DISABLE_CPU_FEATURES", "OPGAUGE_OPENCL_DEVICE"};
  for (const std::string& engine : {options.engine.location, options.reference}) {
    if (!is_source_file(engine)) continue;
    for (const std::string& name : compiler_variables(engine)) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  std::string settings;
  for (const std::string& name : names) {
    const std::string value = environment_variable(name.c_str());
    if (!value.empty()) settings += fmt::format("{}={} ", name, shell_quote(value));
  }
  return settings;
}

// The Python API sets the variable, so the shell that replays may not have it.
std::string replay_python(const RunOptions& options) {
  const std::string python = environment_variable("OPGAUGE_PYTHON");
  const bool needs_it = options.engine.is_python() || EngineSource{options.reference}.is_python();
  if (python.empty() || !needs_it || !options.worker.python.empty()) return "";
  return " --python " + shell_quote(python);
}

}  // namespace

std::string replay_line(const Case& the_case, const RunOptions& options,
                        const Parameters& parameters) {
  std::string glob;
  for (const char c : the_case.full_name()) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) glob += '\\';
    glob += c;
  }
  const bool from_shapes = the_case.file == options.suite.reading.shape_file;
  std::string paths = shell_quote(the_case.file.string());
  if (the_case.needs_its_suite) {
    paths.clear();
    for (const auto& path : options.suite.paths) paths += shell_quote(path.string()) + " ";
    if (from_shapes) paths.insert(0, shell_quote(the_case.file.string()) + " ");
    paths = trim(paths);
  }
  std::string flags = options.replay_flags;
  for (const auto& [name, value] : parameters)
    flags += " -D " + shell_quote(fmt::format("{}={}", name, value));
  return fmt::format("{}opgauge {} {}{} --filter {}{}{} --seed {} --draw-seed {}",
                     replay_variables(options), options.benchmark ? "bench" : "test",
                     from_shapes ? "--shape-file " : "", paths, shell_quote(glob), flags,
                     replay_python(options), options.seed, options.draw_seed);
}

}  // namespace opgauge
