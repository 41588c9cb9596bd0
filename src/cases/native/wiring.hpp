// Which tensor of a case file goes in which slot of the problem, and the nodes between them.
#pragma once

#include "cases/json/document.hpp"
#include "core/problem.hpp"

namespace opgauge {

struct Slot {
  std::string name;
  std::optional<Field> tensor;    // its entry in `inputs` or `outputs`
  std::optional<Field> supplied;  // or the entry of `attrs` or `args` that gives its values
  std::optional<Shape> implied;   // or the values that the outputs' shapes imply
};

struct Wiring {
  std::vector<Node> nodes;
  std::vector<std::optional<Slot>> inputs;
  std::vector<std::optional<Slot>> outputs;
  std::optional<DType> output_dtype;  // what a single node's first output is declared as
};

// `node` holds the op and opset; a case with `nodes` takes only the opset from it.
Wiring read_wiring(const Field& the_case, Node node);

}  // namespace opgauge
