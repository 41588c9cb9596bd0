// The reader of case files.
#pragma once

#include "cases/json/document.hpp"
#include "cases/suite.hpp"

namespace opgauge {

// A bad case comes back invalid. Throws Error if the fault is the whole file's.
std::vector<Case> read_case_file(Document& document, const std::filesystem::path& suite_folder,
                                 const SuiteOptions& options);

}  // namespace opgauge
