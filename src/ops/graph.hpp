// What the harness can work out about a problem of one or more nodes.
#pragma once

#include "ops/op.hpp"
#include "ops/product_helper.hpp"
#include "ops/rounding.hpp"

namespace opgauge {

// Needs Facet::shapes.
// The dtype and shape of each requested output, with unknown_extent where the data decides.
// Reads only which of problem.outputs are set, not their layouts.
// Throws Error if operands or attributes break the op's rules, Declined for a form that we lack.
std::vector<std::optional<Layout>> infer_outputs(const Problem& problem);

// The CPU reference, which needs Facet::reference: the requested outputs, in their own dtypes.
// Throws as infer_outputs does.
Tensors evaluate_reference(const Problem& problem, const Tensors& inputs);

enum class Match {
  bits,    // data movement
  value,   // exact, but either zero and any NaN will do
  budget,  // arithmetic
  // A narrow float: within the budget, or else the next value, for a minority of the elements.
  neighbour,
};

struct Budget {
  Match match = Match::value;
  // For the last two: float64, one for each of its parts. Integers may have one as well.
  std::optional<Tensor> allowed_error;
};

// One per output slot, for the problem's precision.
std::vector<Budget> error_budgets(const Problem& problem, const Tensors& inputs,
                                  const Tensors& expected, Strain strain = Strain::none,
                                  const ProductHelper& helper = {});

struct Work {
  double bytes = 0;  // compulsory: the inputs that matter read once, the outputs written once
  double flops = 0;
};

// Where the ops do not say, the bytes of all operands and no flops.
Work work_of(const Problem& problem, const Tensors& inputs, const Tensors& outputs);

// False if, done in place, it may leave much of an input unread, or if nothing says.
bool reads_whole_inputs(const Problem& problem);

// Where the op draws the integers of this input, if its role is Role::bounded. Needs Facet::shapes.
std::optional<Domain> integer_range(const Problem& problem, int input);

// Other values for the same problem, to catch engines that do not read their inputs or that
// remember results. Shape and mask inputs stay. Without Facet::draws these vary the given values
// a little, where that is surely safe. They give nothing where no such values exist.
//   Same work: as costly as `inputs`, and with the same output shapes, so that it can be timed.
std::optional<Tensors> redraw_same_work(const Problem& problem, const Tensors& inputs,
                                        std::uint64_t seed);
//   Probing: verified only. Holds values that expose shortcuts, such as keys that differ only in
//   their lowest or highest bits.
std::optional<Tensors> redraw_probing(const Problem& problem, const Tensors& inputs,
                                      std::uint64_t seed);

// Other values in the same range. Integers only change places.
Tensor similar_values(const Tensor& values, std::uint64_t seed);

}  // namespace opgauge
