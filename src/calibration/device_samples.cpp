// The CSV file of a device's measurements.
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "calibration/device_fit.hpp"
#include "core/dtype.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace opgauge::calibration {
namespace {

const std::vector<std::string> sample_columns = {"dtype", "dims",   "src_strides", "dst_strides",
                                                 "cores", "cycles", "full",        "tile"};
constexpr std::size_t required_columns = 6;

// A separator does not count between quotes or brackets, which are dropped.
std::vector<std::string> cells_of(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  bool bracketed = false;
  for (const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == '[' || c == '(' || c == ']' || c == ')') {
      bracketed = c == '[' || c == '(';
    } else if (c == separator && !quoted && !bracketed) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

class SampleRow {
 public:
  SampleRow(const std::vector<std::string>& header, const std::vector<std::string>& cells) {
    if (cells.size() != header.size()) {
      fail("there are {} cells under {} headings; quote a list, or separate its numbers by spaces",
           cells.size(), header.size());
    }
    for (std::size_t i = 0; i < cells.size(); ++i) cells_[header[i]] = cells[i];
  }

  DeviceSample sample(std::size_t line) {
    // Field by field: GCC 12 destroys a nested aggregate twice if a later initialiser throws.
    DeviceSample sample;
    sample.line = line;
    const std::string dtype = lower_case(cells_["dtype"]);
    const std::optional<DType> known = find_dtype(dtype);
    sample.copy.dtype = known ? name_of(*known) : dtype;
    sample.copy.dims = list("dims");
    sample.copy.src_strides = list("src_strides");
    sample.copy.dst_strides = list("dst_strides");
    sample.copy.full = list("full");
    sample.copy.cores = number<std::int64_t>("cores", cells_["cores"]);
    sample.cycles = number<double>("cycles", cells_["cycles"]);
    for (const model::Quantity& flag : list("tile")) {
      sample.copy.tile.push_back(std::get<std::int64_t>(flag) != 0);
    }
    if (!std::isfinite(sample.cycles) || sample.cycles <= 0) {
      fail("cycles: {} is not a positive number", sample.cycles);
    }
    return sample;
  }

 private:
  template <class Number>
  static Number number(std::string_view column, std::string_view text) {
    Number value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size()) {
      fail("{}: '{}' is not a {}number", column, text, std::is_integral_v<Number> ? "whole " : "");
    }
    return value;
  }

  std::vector<model::Quantity> list(const std::string& column) {
    std::string text = cells_[column];
    std::replace_if(
        text.begin(), text.end(), [](char c) { return c == ',' || c == ';' || c == 'x'; }, ' ');
    std::vector<model::Quantity> numbers;
    for (const std::string& word : split(text, ' ')) {
      numbers.emplace_back(number<std::int64_t>(column, word));
    }
    return numbers;
  }

  std::map<std::string, std::string> cells_;
};

void check_sample_header(const std::vector<std::string>& header) {
  for (std::size_t i = 0; i < sample_columns.size(); ++i) {
    const auto count = std::count(header.begin(), header.end(), sample_columns[i]);
    if (count > 1) fail("the column '{}' occurs {} times", sample_columns[i], count);
    if (count == 0 && i < required_columns) {
      fail("there is no column '{}'; the first line must name {}", sample_columns[i],
           fmt::join(sample_columns.begin(), sample_columns.begin() + required_columns, ", "));
    }
  }
}

}  // namespace

std::vector<DeviceSample> read_device_samples(const std::filesystem::path& path) {
  const std::string contents = read_text_file(path);
  std::string_view text = contents;
  if (text.find('\0') != std::string_view::npos) {
    fail("{}: this is not UTF-8 text; save it as a UTF-8 CSV file", path.string());
  }
  std::vector<DeviceSample> samples;
  std::vector<std::string> header;
  char separator = ',';
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::string_view line = trim(text.substr(0, end));
    text.remove_prefix(end);
    if (line.find_first_not_of(",;\t \"") == std::string_view::npos || line.starts_with('#'))
      continue;
    try {
      if (header.empty()) {
        const std::size_t found = line.find_first_of(",;\t");
        if (found != std::string_view::npos) separator = line[found];
        check_sample_header(header = cells_of(lower_case(line), separator));
      } else {
        samples.push_back(SampleRow(header, cells_of(line, separator)).sample(number));
      }
    } catch (const Error& error) {
      fail("{}: line {}: {}", path.string(), number, error.what());
    }
  }
  if (samples.empty()) fail("{}: there are no samples", path.string());
  return samples;
}

}  // namespace opgauge::calibration
