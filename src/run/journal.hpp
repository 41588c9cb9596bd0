// Finished cases, appended one line each as a run goes, so that a killed run can be resumed.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/descriptor.hpp"
#include "core/json.hpp"

namespace opgauge {

class Journal {
 public:
  // `identity` holds all that the results depend on. With `resume`, keeps the cases in the file,
  // and throws Error if they come from a run of another identity. An empty path keeps nothing.
  Journal(std::filesystem::path path, const Json& identity, bool resume);

  // The JSON text of a case that an earlier run finished, or null.
  const std::string* find(const std::string& full_name) const;
  void append(const Json& the_case);

 private:
  std::string read_earlier(const std::string& heading);

  std::filesystem::path path_;
  Descriptor file_;
  std::map<std::string, std::string> earlier_;
};

}  // namespace opgauge
