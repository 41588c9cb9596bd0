// The cases of a starter that has no template of its own.
#pragma once

#include "ops/op.hpp"
#include "starter/sections.hpp"

namespace opgauge {

// Sets "cases" to the built-in ones or, if that file does not exist, to an outline from the schema.
void set_starting_cases(Sections& sections, const OpSchema& schema,
                        const std::filesystem::path& built_in);

}  // namespace opgauge
