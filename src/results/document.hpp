// Results as the JSON of docs/results.md, and back.
#pragma once

#include <filesystem>

#include "results/result.hpp"

namespace opgauge {

Json run_to_json(const RunResult& run);
Json heading_to_json(const RunHeading& heading);  // a document with no cases
Json case_to_json(const CaseResult& result);
// A value that is spelled as JSON's numbers or booleans are becomes one.
Json parameters_to_json(const Parameters& parameters);

// Readers throw Error with the place of a key that is missing or of the wrong type.

// These keep the JSON as `source`, so the keys that they do not know are written again.
RunResult run_from_json(const Json& document);
CaseResult case_from_json(const Json& the_case);

// For reports: it is quick on a large file, and keeps no `source`.
RunResult read_result_file(const std::filesystem::path& path);

}  // namespace opgauge
