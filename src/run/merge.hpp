// One result document from the parts of a run: its shards, or the workers of a cluster.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "core/json.hpp"

namespace opgauge {

struct ResultPart {
  std::string label;  // for messages: its file or its worker
  Json results;
};

// The host, CPU and device, as a case's `ran_on` gives them.
Json place_of_run(const Json& results);

// The cases follow each other as the parts do, and each gains `ran_on`. Throws Error if the parts
// differ in engine or settings, if a case is there twice, or if a shard is missing.
Json merge_results(std::vector<ResultPart> parts);

// The labels of those that had cases to verify and verified none, though another part did. A case
// does not count if its engine declined it, or if such a part skipped one for the same reason.
std::vector<std::string> parts_that_verified_nothing(const std::vector<ResultPart>& parts);

}  // namespace opgauge
