// --sanitize: how an engine is built and started under a sanitizer, and what that reports.
#pragma once

#include <optional>

#include "results/status.hpp"
#include "worker/building/compiler.hpp"
#include "worker/building/source_text.hpp"

namespace opgauge {

std::vector<std::string> sanitizer_names();
// One of compute-sanitizer's tools, which need no other build.
bool is_cuda_sanitizer(const std::string& tool);

// For the compiler's sanitizers. Gives the NAME=value settings that the worker needs. Throws Error
// if the tool cannot judge this source.
std::vector<std::string> add_sanitizer(const std::string& tool, const SourceText& text,
                                       Compiler& compiler);
// From the last output of a worker that has died.
std::optional<Failure> sanitizer_report_in(const std::string& output);

// What goes before a worker's command. Throws Error if compute-sanitizer is not installed.
std::vector<std::string> cuda_sanitizer_command(const std::string& tool, const std::string& log);
// From the log of a worker that has ended. Without a summary there, the status is `skipped`.
std::optional<Failure> cuda_sanitizer_report_in(const std::string& log);

}  // namespace opgauge
