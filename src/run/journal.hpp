// Finished cases, appended one line each as a run goes, so that a killed run can be resumed.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/descriptor.hpp"
#include "results/result.hpp"

namespace opgauge {

class Journal {
 public:
  // `identity` holds all that the results depend on. With `resume`, keeps the cases in the file,
  // and throws Error if they come from a run of another identity. An empty path keeps nothing.
  Journal(std::filesystem::path path, const Json& identity, bool resume);

  // A case that an earlier run finished, or null.
  const CaseResult* find(const std::string& full_name) const;
  void append(const CaseResult& result);
  // For work within a case. The first gives what an earlier run noted under the key, in order.
  std::vector<std::shared_ptr<const Json>> notes(const std::string& key) const;
  void note(const std::string& key, const Json& contents);

 private:
  std::string read_earlier(const std::string& heading);
  void write_line(const Json& entry);

  std::filesystem::path path_;
  Descriptor file_;
  std::map<std::string, CaseResult> earlier_;
  std::map<std::string, std::vector<std::shared_ptr<const Json>>> notes_;
};

}  // namespace opgauge
