// The types of a function's parameters, as C, CUDA and OpenCL spell them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/dtype.hpp"

namespace opgauge {

struct LeadingType {
  std::optional<DType> dtype;  // empty for void and for a name that is not known
  bool is_stated = false;
  bool is_pointer = false;
  bool is_c = true;  // and not the name of a dtype
  std::string_view spelling;
  std::string_view rest;
};

// The type with which the text begins, as in "const float* x" or "unsigned long n / 2".
LeadingType read_leading_type(std::string_view text);

// A declaration with each name that the code gives one meaning, by typedef, using or #define,
// replaced by that meaning.
std::string without_aliases(std::string_view declaration, const std::string& code);

// Empty for a dtype that C has no built-in type for.
std::string_view c_spelling_of(DType dtype);

}  // namespace opgauge
