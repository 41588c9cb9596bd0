// The last step of every reader: what the op makes of the inputs, set against what is declared.
#pragma once

#include "cases/case.hpp"
#include "ops/op.hpp"

namespace opgauge {

// The dtype and shape of each requested output. For an unknown op, and for a case that expects an
// error and breaks the op's rules, they are the declared ones. Throws as infer_outputs does.
std::vector<std::optional<Layout>> output_layouts(Case& the_case);

// Gives the slot that layout, keeping its strides. Throws Error if the case declares another.
void settle_output(Case& the_case, std::size_t slot, const Layout& inferred);

}  // namespace opgauge
