// The few lines of C that make a --call. The compiler then checks and converts its arguments.
#pragma once

#include "worker/building/call.hpp"

namespace opgauge {

// `function` is a library's. `pointers` and `values` have an entry for each argument. After those
// come the stream, and three axes of groups, three of their size and the bytes of shared memory.
// Gives null, or why a launch failed.
using GlueFunction = const char* (*)(void* function, void* const* pointers, const double* values);
inline constexpr const char* glue_symbol = "opgauge_glue";

// For a source file, in its language; for a library, in C.
std::string glue_for(const FunctionCall& call, const std::string& location);

}  // namespace opgauge
