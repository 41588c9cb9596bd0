// The text of a case with dims, kept so that it can be read again with other values for them.
#pragma once

#include "cases/json/document.hpp"
#include "cases/suite.hpp"

namespace opgauge {

struct CaseSource {
  // What the cases of one file share.
  struct File {
    std::filesystem::path path;
    std::filesystem::path suite_folder;
    SuiteOptions options;
    std::shared_ptr<const Json> heading;  // all but its cases
  };

  // The case is invalid if these values break its rules, or its op's.
  Case read_with(const DimValues& dims, const std::string& name) const;
  // A case file that holds this case alone.
  std::string text() const;

  std::shared_ptr<const File> file;
  std::shared_ptr<const Json> entry;  // after its sweep, and before its formulas
};

}  // namespace opgauge
