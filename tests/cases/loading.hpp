// Short ways to load a suite from text.
#pragma once

#include <gmock/gmock.h>

#include "cases/folder.hpp"
#include "core/error.hpp"

namespace opgauge {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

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
