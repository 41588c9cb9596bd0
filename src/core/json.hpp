// The JSON type, declared only: the full header costs seconds per file, so headers leave it out.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace opgauge {

using Json = nlohmann::ordered_json;

}  // namespace opgauge
