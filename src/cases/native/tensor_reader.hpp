// The nodes and tensors of one case in a case file.
#pragma once

#include "cases/case.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

// Sets the case's problem, fills and expectations; its op and expect_error must be set already.
// Throws Error for a bad case, and Declined for a form that opgauge lacks.
void read_problem(Case& the_case, const Field& field, const Node& node,
                  const std::filesystem::path& suite_folder);

Shape read_shape(const Field& field);
DType read_dtype(const Field& field);

}  // namespace opgauge
