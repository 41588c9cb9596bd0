#include "worker/child/engine.hpp"

#include <algorithm>
#include <filesystem>

#include "core/error.hpp"
#include "core/text.hpp"
#include "engines/builtin.hpp"
#include "worker/child/plugin.hpp"

namespace opgauge {
namespace {

bool is_python_module(const std::string& name) {
  return std::ranges::count(framework_names(), name) > 0 || name == onnx_reference_engine ||
         name == aten_reference_engine;
}

}  // namespace

std::vector<std::string> framework_names() {
  return {"numpy", "onnxruntime", "torch"};
}

bool EngineSource::is_python() const {
  return location.ends_with(".py") || is_python_module(location);
}

bool EngineSource::is_builtin() const {
  return builtin_engine(location) != nullptr || is_python_module(location);
}

EngineSource parse_engine(const std::string& text) {
  std::size_t colon = text.find(':');
  while (colon != std::string::npos && !is_assignment(text.substr(colon + 1))) {
    colon = text.find(':', colon + 1);
  }
  std::error_code ignored;
  if (colon == std::string::npos || std::filesystem::exists(text, ignored)) return {text};
  try {
    return {.location = text.substr(0, colon),
            .parameters = parse_parameters(text.substr(colon + 1))};
  } catch (const Error& error) {
    fail("engine '{}': {}", text, error.what());
  }
}

void check_engine_source(const EngineSource& source) {
  const std::string& location = source.location;
  std::error_code ignored;
  if (source.is_builtin() || std::filesystem::is_regular_file(location, ignored)) return;
  if (location.find_first_of("./") != std::string::npos) {
    fail("engine '{}': no such file", location);
  }
  std::vector<std::string> names = builtin_engine_names();
  for (const std::string& name : framework_names()) names.push_back(name);
  fail("'{}' is neither a built-in engine nor a file{}", location, suggestion(location, names));
}

PythonLoader& python_loader() {
  static PythonLoader loader;
  return loader;
}

std::unique_ptr<Engine> load_engine(const EngineSource& source) {
  if (source.is_python()) {
    if (!python_loader()) fail("'{}' needs a Python interpreter", source.location);
    return python_loader()(source);
  }
  const opgauge_engine* builtin = builtin_engine(source.location);
  return make_native_engine(builtin != nullptr ? *builtin : open_plugin(source.location), source);
}

}  // namespace opgauge
