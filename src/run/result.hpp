// From what the runner has measured on a case to the case's whole result.
#pragma once

#include "cases/case.hpp"
#include "ops/graph.hpp"
#include "results/result.hpp"
#include "worker/link/failure.hpp"

namespace opgauge {

void record_metrics(const std::vector<MetricAmount>& metrics, CaseResult& result);

// Adds which case it is and all that follows from the samples, and rounds the figures.
CaseResult completed_result(const Case& the_case, CaseResult result);

// The completed result, as a case of the document.
Json result_to_json(const Case& the_case, const CaseResult& result);

}  // namespace opgauge
