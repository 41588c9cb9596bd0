// A case's `dims`, and the formulas of them that stand in its tensors and attributes.
#pragma once

#include "cases/dims.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

// Throws Error for a dim that has no value, or that breaks its own rules.
std::vector<Dim> read_dims(const Field& the_case);

// The case with a number for each formula; null if it has none. Throws Error for an unbound name,
// and where a whole number is needed and the formula gives none.
Json with_formulas_resolved(const Field& the_case, const std::vector<Dim>& dims);

// Gives a dim another value, and keeps its rules.
void set_dim(Json& the_case, const std::string& name, Json value);

}  // namespace opgauge
