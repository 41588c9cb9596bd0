#include "cases/native/case_source.hpp"

#include <nlohmann/json.hpp>

#include "cases/native/case_file.hpp"
#include "cases/native/dims_reader.hpp"

namespace opgauge {
namespace {

Json file_of(const CaseSource::File& file, Json entry) {
  Json root = *file.heading;
  root["cases"].push_back(std::move(entry));
  return root;
}

}  // namespace

Case CaseSource::read_with(const DimValues& dims, const std::string& name) const {
  Json changed = *entry;
  changed["name"] = name;
  for (const auto& [dim, value] : dims) set_dim(changed, dim, value);
  Document document(file->path, file_of(*file, std::move(changed)), {});
  return read_case_file(document, file->suite_folder, file->options).at(0);
}

std::string CaseSource::text() const {
  return file_of(*file, *entry).dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace opgauge
