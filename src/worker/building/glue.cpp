#include "worker/building/glue.hpp"

#include <fmt/ranges.h>

#include <filesystem>

#include "core/error.hpp"
#include "worker/building/c_types.hpp"
#include "worker/building/compiler.hpp"

namespace opgauge {
namespace {

constexpr std::string_view c_preamble = R"(#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
)";

constexpr std::string_view cpp_preamble = R"(struct opgauge_pointer {
  void* address;
  template <class Element> operator Element*() const { return static_cast<Element*>(address); }
};
extern "C" )";

constexpr std::string_view cuda_ending = R"(const cudaError_t opgauge_error = cudaGetLastError();
  return opgauge_error == cudaSuccess ? 0 : cudaGetErrorString(opgauge_error);)";

// Empty if it is not known.
std::string_view c_type_of_argument(const CallArgument& argument) {
  if (argument.kind != CallArgument::Kind::scalar) return "void*";
  return argument.dtype.empty() ? "" : c_spelling_of(parse_dtype(argument.dtype));
}

std::string argument_code(const CallArgument& argument, std::size_t position, bool is_cpp) {
  if (argument.kind == CallArgument::Kind::scalar) {
    const std::string_view type = c_type_of_argument(argument);
    return fmt::format("({})opgauge_values[{}]", type.empty() ? "double" : type, position);
  }
  std::string pointer = fmt::format("opgauge_pointers[{}]", position);
  if (!is_cpp) return pointer;
  // A stated type lets C++ choose among overloads, and deduce a template's arguments.
  if (!argument.cast.empty()) return fmt::format("({}){}", argument.cast, pointer);
  return "opgauge_pointer{" + pointer + "}";
}

std::string launch_code(std::size_t argument_count) {
  const auto axes_from = [](std::size_t first) {
    return fmt::format("dim3(opgauge_values[{}], opgauge_values[{}], opgauge_values[{}])", first,
                       first + 1, first + 2);
  };
  return fmt::format("<<<{}, {}, opgauge_values[{}], (cudaStream_t)opgauge_pointers[{}]>>>",
                     axes_from(argument_count), axes_from(argument_count + 3), argument_count + 6,
                     argument_count);
}

std::string library_function_code(const FunctionCall& call) {
  std::vector<std::string_view> types;
  for (const CallArgument& argument : call.arguments) {
    types.push_back(c_type_of_argument(argument));
    if (!types.back().empty()) continue;
    fail("a library does not say what type argument {} has; write it as 'long {}' or the like",
         types.size(), argument.text);
  }
  return fmt::format("((void (*)({}))opgauge_function)", fmt::join(types, ", "));
}

}  // namespace

std::string glue_for(const FunctionCall& call, const std::string& location) {
  const bool is_source = is_source_file(location);
  const bool is_cpp = is_source && !location.ends_with(".c");
  std::vector<std::string> arguments;
  arguments.reserve(call.arguments.size());
  for (const CallArgument& argument : call.arguments) {
    arguments.push_back(argument_code(argument, arguments.size(), is_cpp));
  }
  const std::string path = std::filesystem::absolute(location).lexically_normal().string();
  return fmt::format(
      R"({}#line 1 "--call"
{}__attribute__((visibility("default"))) const char* {}(
    void* opgauge_function, void* const* opgauge_pointers, const double* opgauge_values) {{
  (void)opgauge_function, (void)opgauge_pointers, (void)opgauge_values;
  {}{}({});
  {}
}}
)",
      is_source ? "#include \"" + path + "\"\n" : "", is_cpp ? cpp_preamble : c_preamble,
      glue_symbol, is_source ? call.function : library_function_code(call),
      call.launches() ? launch_code(arguments.size()) : "", fmt::join(arguments, ", "),
      location.ends_with(".cu") ? cuda_ending : "return 0;");
}

}  // namespace opgauge
