// The values of an input whose case names no generator.
#pragma once

#include "cases/fill/fill.hpp"
#include "core/domain.hpp"
#include "core/problem.hpp"

namespace opgauge {

// All of the domain, but for an end so far out that it only says "unbounded".
Domain drawn_part_of(Domain domain, Domain usual);

// Needs the problem's nodes alone. `domain` is the case's, fitted to the dtype.
Fill default_fill(const Problem& problem, std::size_t slot, const Layout& layout,
                  std::optional<Domain> domain);

}  // namespace opgauge
