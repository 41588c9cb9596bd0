// A run that takes its cases one by one from another process, python/opgauge/_serving.py.
#pragma once

#include "run/options.hpp"

namespace opgauge {

// Writes a line of JSON with the heading and the cases' full names. Then answers each position on
// standard input with that case's result, and the end of the input with the final heading.
void serve_cases(const RunOptions& options);

}  // namespace opgauge
