#include "starter/formulas.hpp"

#include "core/dtype.hpp"
#include "core/problem.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

// A bar in a formula has no more than one space beside it.
std::vector<std::string> columns_of(std::string_view row) {
  constexpr std::string_view border = "  | ";
  std::vector<std::string> columns;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = row.find(border);
    columns.emplace_back(trim(row.substr(0, end)));
    if (end != std::string_view::npos) row.remove_prefix(end + border.size());
  }
  return columns;
}

std::string c_type_of(DType dtype) {
  if (dtype == DType::boolean) return "uint8_t";
  return dtype == DType::float32 ? "float" : std::string(name_of(dtype)) + "_t";
}

std::string c_code_of(DType dtype) {
  if (dtype == DType::boolean) return "OPGAUGE_BOOL";
  if (is_floating(dtype)) return "OPGAUGE_FLOAT";
  return is_signed_integer(dtype) ? "OPGAUGE_INT" : "OPGAUGE_UINT";
}

void set_dtypes(Sections& sections, DType input, DType result) {
  const auto for_numpy = [](DType dtype) {
    return dtype == DType::boolean ? "bool_" : std::string(name_of(dtype));
  };
  sections.set("dtype", std::string(name_of(input)));
  sections.set("numpy_dtype", for_numpy(input));
  sections.set("type", c_type_of(input));
  sections.set("dtype_code", c_code_of(input));
  sections.set("dtype_bits", std::to_string(8 * size_of(input)));
  sections.set("result_dtype", std::string(name_of(result)));
  sections.set("numpy_result_dtype", for_numpy(result));
  sections.set("result_type", c_type_of(result));
  // The op decides the result's dtype, so only its layout is in question.
  if (result != input) sections.set("result_is_supported", "opgauge_is_dense(y)");
  if (result == DType::boolean && is_floating(input)) sections.define("values", "@tested_values@");
}

}  // namespace

bool read_formula(Sections& sections, const std::filesystem::path& templates,
                  const std::string& op) {
  for (const std::string family : {"unary", "binary", "reduction", "global_pool", "arg"}) {
    Sections table(templates, "");
    table.read("formulas/" + family);
    for (const std::string& row : split(table.expand("rows"), '\n')) {
      const std::vector<std::string> columns = columns_of(row);
      if (!names_op(columns.front(), op)) continue;
      sections.read("formulas/" + family);
      // A reduction's is in three parts: its start, its step and its result.
      const std::vector<std::string> parts = split(columns.at(1), ';');
      sections.define("formula", parts.at(parts.size() / 2));
      sections.define("start", parts.front());
      sections.define("result", parts.back());
      sections.define("python_formula", columns.at(2));
      if (columns[2].find("math.") != std::string::npos) {
        sections.set("python_imports", "import math\n\nimport numpy as np");
      }
      const auto dtypes = split(columns.size() > 3 ? columns[3] : "float32", ' ');
      set_dtypes(sections, parse_dtype(dtypes.front()), parse_dtype(dtypes.back()));
      if (columns.size() > 4) sections.set("case_attributes", "\"attrs\": {" + columns[4] + "},");
      return true;
    }
  }
  return false;
}

}  // namespace opgauge
