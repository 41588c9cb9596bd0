// The files of hipDNN's test bundles.
#pragma once

#include "cases/case.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

// If the file is named like a template, metadata or support claims: the file that it goes with,
// which need not exist.
std::optional<std::filesystem::path> owner_of_companion(const std::filesystem::path& file);

// An invalid case that stands for the owner that a companion lacks.
Case report_orphan(const std::filesystem::path& companion, const std::filesystem::path& owner,
                   const std::filesystem::path& suite_folder);

// True for a graph, and for the list of a sweep.
bool is_bundle(Document& document);

// A bad case comes back invalid. Throws Error if the fault is the whole file's.
std::vector<Case> read_bundle(Document& document, const std::filesystem::path& suite_folder);

}  // namespace opgauge
