// Which of an op's operands each named tensor of a single node is.
#pragma once

#include "cases/native/wiring.hpp"
#include "ops/op.hpp"

namespace opgauge {

using Slots = std::vector<std::optional<Slot>>;

Slots slots_in_order(const std::vector<Field>& tensors);

// By name. For a schema that is not strict, tensors that bear other names go in order, around the
// inputs that `supplied` marks as given by plain values.
Slots slots_by_schema(const std::vector<Field>& tensors, const OpSchema& schema,
                      const std::vector<OperandSchema>& operands,
                      const std::vector<bool>& supplied = {});

}  // namespace opgauge
