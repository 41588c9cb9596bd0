// The evidence for a failure. docs/failures.md describes each member under its key.
// An empty string stands for the document's null.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace opgauge {

// Values are text, since JSON has no NaN, and many of its readers no 64-bit integers.
struct WrongElement {
  std::vector<std::int64_t> index;
  std::string got;
  std::string expected;
  std::vector<std::pair<std::string, std::string>> inputs;  // by name
};

// An output as a matrix, cut into cells.
struct ErrorMap {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t cell_rows = 1;
  std::int64_t cell_columns = 1;
  // A digit for each cell: the ninths of its elements that are wrong, rounded up.
  std::vector<std::string> cells;
};

struct FailureRecord {
  std::string stage;
  std::string guard;
  std::string regime;
  std::string cause;
  std::string accepted_by;

  std::string output;
  std::vector<std::int64_t> shape;
  std::optional<std::uint64_t> count;
  std::optional<double> max_absolute_error;
  std::optional<double> max_relative_error;
  std::optional<double> max_ulp_error;
  std::vector<WrongElement> worst;
  std::string pattern;
  std::optional<ErrorMap> map;

  std::optional<std::uint64_t> address;
  std::string access;
  std::string source_line;
  std::string traceback;
};

}  // namespace opgauge
