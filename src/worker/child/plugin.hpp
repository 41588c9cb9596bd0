// Engines that come as an opgauge_engine table.
#pragma once

#include "worker/child/engine.hpp"

namespace opgauge {

// The library stays loaded for good: its threads and destructors may outlive any use.
const opgauge_engine& open_plugin(const std::string& path);

// See Engine::empty_kernel.
std::unique_ptr<Kernel> empty_native_kernel();

// Takes the engine that `source` names from the list that starts at `first`, and checks its table.
std::unique_ptr<Engine> make_native_engine(const opgauge_engine& first, const EngineSource& source);

}  // namespace opgauge
