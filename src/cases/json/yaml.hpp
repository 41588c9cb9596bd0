// YAML as a JSON document with the same lines, so that both share their checks and messages.
#pragma once

#include "cases/json/document.hpp"

namespace opgauge {

// By the file's ending. The keys of several YAML documents in one file are joined.
std::unique_ptr<Document> read_yaml_or_json(const std::filesystem::path& file);

}  // namespace opgauge
