// Random valid cases, made by changing given ones, and simpler forms of one that fails.
// Nothing here knows an op: a change stands if the case's dims, or the op's shape rule, accept it.
#pragma once

#include "cases/case.hpp"

namespace opgauge {

// Around the widths of vectors and tiles, where tails go wrong.
inline constexpr std::array<std::int64_t, 24> awkward_extents = {
    0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 65, 129, 257, 1025, 4099, 32771};

// The ops of `models` take turns. Gives none unless a sound model has dims or Facet::shapes.
std::vector<Case> random_cases(const std::vector<Case>& models, std::size_t count,
                               std::uint64_t seed);

// For a case from random_cases. Each is one step simpler, and the boldest steps come first.
std::vector<Case> simpler_cases(const Case& the_case);

// What those two do for a case with dims. The first is empty if its draw breaks the case's rules,
// or makes a tensor larger than `most_elements`.
std::optional<Case> with_random_dims(const Case& model, const std::string& name, std::uint64_t seed,
                                     std::int64_t most_elements);
std::vector<Case> with_smaller_dims(const Case& the_case);

}  // namespace opgauge
