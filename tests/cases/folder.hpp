// A temporary folder to write suites in, and short ways to load them.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "cases/suite.hpp"
#include "core/error.hpp"

namespace opgauge {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

class Folder {
 public:
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "opgauge-cases-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("no temporary folder");
    path_ = name;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

  std::filesystem::path write(const std::string& name, std::string_view contents) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << contents;
    return path_ / name;
  }

  Suite load(const SuiteOptions& options = {}) const { return load_suite({path_}, options); }

 private:
  std::filesystem::path path_;
};

inline Suite load_text(std::string_view text) {
  const Folder folder;
  return load_suite({folder.write("suite.json", text)});
}

// `cases` is what stands between the brackets of the file's list.
inline Suite load_cases(const std::string& cases, const std::string& op = "Unique") {
  return load_text(R"({"op": ")" + op + R"(", "cases": [)" + cases + "]}");
}

// `keys` is what stands between the braces of a Unique case's input.
inline Case case_with_input(const std::string& keys) {
  return load_cases(R"({"inputs": {"x": {)" + keys + "}}}").cases.at(0);
}

inline Tensor first_input(const Case& the_case, std::uint64_t seed = 1) {
  if (!the_case.invalid_reason.empty()) throw std::runtime_error(the_case.invalid_reason);
  return make_inputs(the_case, seed).at(0).value();
}

inline std::vector<std::string> names_of(const std::vector<Case>& cases) {
  std::vector<std::string> names;
  names.reserve(cases.size());
  for (const Case& the_case : cases) names.push_back(the_case.name);
  return names;
}

inline std::string_view bytes_of(const Tensor& tensor) {
  return {tensor.data<char>(), tensor.bytes()};
}

}  // namespace opgauge
