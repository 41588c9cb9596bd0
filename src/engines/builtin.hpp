// The native engines that are part of opgauge.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "opgauge/engine.h"

namespace opgauge {

// Null if there is none of that name.
const opgauge_engine* builtin_engine(std::string_view name);
std::vector<std::string> builtin_engine_names();

// Each is defined in the file of its name.
std::vector<opgauge_variant> tuned_unique_variants();
std::vector<opgauge_variant> tuned_copy_variants();
std::vector<opgauge_variant> tuned_gpu_variants();
std::vector<opgauge_variant> reference_cpu_variants();
std::vector<opgauge_variant> reference_gpu_variants();

}  // namespace opgauge
