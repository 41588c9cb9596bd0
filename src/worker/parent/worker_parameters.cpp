// A Worker's parameters: which are compiled in, and which go with each problem.
#include "core/text.hpp"
#include "worker/parent/fork_servers.hpp"
#include "worker/parent/worker.hpp"

namespace opgauge {

const EngineFile& Worker::file() {
  if (!file_) file_.emplace(source_.location, source_.calls);
  return file_.value();
}

void Worker::choose(const Parameters& chosen) {
  given_ = overridden(source_.parameters, chosen);
  if (!process_ && !responder_) set_defines(given_);
}

Parameters Worker::parameters_for(const Problem& problem) {
  Parameters tunables = problem.parameters;
  if (!tunables.empty()) {
    const std::vector<std::string> names = file().parameter_names();
    std::erase_if(tunables,
                  [&](const auto& one) { return std::ranges::count(names, one.first) == 0; });
  }
  return overridden(std::move(tunables), given_);
}

void Worker::check_parameter(const std::string& name) {
  std::vector<std::string> known = file().parameter_names();
  for (const VariantDescription& variant : description_.variants) {
    for (const auto& declared : variant.parameters) known.push_back(declared.first);
  }
  const bool is_define = file().is_define(name);
  if (is_define && file().takes_define(name, build().files)) return;
  if (!is_define && std::ranges::count(known, name) > 0) return;
  std::ranges::sort(known);
  known.erase(std::unique(known.begin(), known.end()), known.end());
  fail("it has no parameter '{}'{}", name, suggestion(name, known));
}

void Worker::set_defines(const Parameters& values) {
  Parameters defines = values;
  std::erase_if(defines, [this](const auto& one) { return !file().is_define(one.first); });
  if (defines_ && std::ranges::is_permutation(*defines_, defines)) return;
  std::ranges::sort(defines);  // so that the cache knows them in any order
  stop();
  built_.reset();
  defines_ = std::move(defines);
}

// Once, so that a worker that replaces a dead one runs the same code.
const EngineBuild& Worker::build() {
  if (!defines_) set_defines(given_);
  if (!built_) built_ = file().build(defines_.value(), options_.building);
  return built_.value();
}

Problem Worker::load_for(Problem problem) {
  if (options_.fork_servers != nullptr) options_.fork_servers->note_dtypes(problem);
  const Parameters values = parameters_for(problem);
  try {
    set_defines(values);
    describe();
  } catch (const Failure&) {
    throw;
  } catch (const Error& error) {
    throw Failure(Status::error, error.what());
  }
  problem.parameters = overridden(std::move(problem.parameters), given_);
  if (!file().call()) {
    problem.scalars.clear();
    return problem;
  }
  for (const auto& [name, value] : file().text().macro_defaults()) {
    if (const auto number = parameter_number(value)) problem.scalars.try_emplace(name, *number);
  }
  for (const auto& [name, value] : values) {
    problem.scalars[name] = value;
    if (const auto number = parameter_number(value)) problem.scalars[name] = *number;
  }
  return problem;
}

}  // namespace opgauge
