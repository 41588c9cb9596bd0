// What --call says: `[alignas(N)] function[<<<groups, size[, bytes]>>>](arguments) [if formula]`.
#pragma once

#include <string>
#include <vector>

namespace opgauge {

struct CallArgument {
  enum class Kind { tensor, scalar, null, stream, workspace, local };

  Kind kind = Kind::tensor;
  std::string text;   // a tensor's name, or the formula of a value or of a size in bytes
  std::string dtype;  // of the value, or of what it points to; empty if it is not known
  std::string cast;   // the pointer type as it was typed
};

struct FunctionCall {
  std::string function;  // as C++ names it, as in "blas::gemm<float>"
  std::vector<CallArgument> arguments;
  // Formulas, one for each axis of a launch. With no group size, `groups` counts work items.
  std::vector<std::string> groups;
  std::vector<std::string> group_size;
  std::string shared_bytes;
  std::string condition;
  std::size_t alignment = 0;

  bool launches() const { return !groups.empty(); }
  // "gemm".
  std::string bare_name() const;
  std::vector<std::string> formulas() const;
};

// Types that the text leaves out are taken from the function's definition, if `code` has it.
// Throws Error with the place and the cause.
FunctionCall parse_call(const std::string& text, const std::string& code = "");

}  // namespace opgauge
