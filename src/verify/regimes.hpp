// The values of one input in each regime. All stay inside the input's domain.
#pragma once

#include "verify/probed_inputs.hpp"

namespace opgauge {

enum class Regime {
  usual,
  moderate,
  large,
  high,    // a common offset above zero
  low,     // and below
  lowest,  // this and the next are too far out for anything but comparisons
  highest,
  positive,  // this and the next have products that lie far below zero
  negative,
  tiny,
  zero_rows,
  constant_rows,
  ties,
  halves,
  masked_start,
  masked_end,
  mixed_rows,  // several of the above, a row each
  mixed_masked_rows,
};

Tensor reals_in(Regime regime, const ProbedInput& input, std::uint64_t seed);
// For masked_start and masked_end.
Tensor mask_in(Regime regime, const ProbedInput& input, std::uint64_t seed);

// Over the whole domain, or else at its ends. A divisor must not trap, so it is never 0 or -1.
Tensor integers_in(const ProbedInput& input, bool at_ends, bool may_divide, std::uint64_t seed);

// The case's own values, changed in a way that keeps what they may stand for.
Tensor rearranged(const ProbedInput& input);

// The keys, with the ends of their domain, 0 and -1 among them.
Tensor with_sentinels(const ProbedInput& input);

enum class Place { last, first, scattered, everywhere };

// Makes some of `values` stand out: by about `size` if they are real, as new keys if they are keys.
// It writes to their memory.
Tensor with_outliers(Tensor values, const ProbedInput& input, Place place, double size,
                     std::uint64_t seed);

}  // namespace opgauge
