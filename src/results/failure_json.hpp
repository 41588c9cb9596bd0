// The `failure` key of a case, for the document's reader and writer.
#pragma once

#include "results/result.hpp"

namespace opgauge {

class JsonPlace;

Json failure_to_json(const FailureRecord& record);
FailureRecord read_failure(const JsonPlace& at);

}  // namespace opgauge
