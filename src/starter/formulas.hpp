// The ops whose starter is one row of a table in templates/formulas.
#pragma once

#include "starter/sections.hpp"

namespace opgauge {

// Reads the family that has a row for `op`, and sets what the row gives. False if none has.
bool read_formula(Sections& sections, const std::filesystem::path& templates,
                  const std::string& op);

}  // namespace opgauge
