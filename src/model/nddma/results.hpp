// The NDDMA model's results, for programs and for people.
#pragma once

#include "opgauge/model.hpp"

namespace opgauge::model {

std::string json_text(const Prediction& prediction);
std::string json_text(const Tiling& tiling);

std::string plain_text(const Prediction& prediction);
std::string plain_text(const Tiling& tiling);

}  // namespace opgauge::model
