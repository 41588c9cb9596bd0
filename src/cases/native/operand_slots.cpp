#include "cases/native/operand_slots.hpp"

#include "cases/native/node_reader.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

void put_tensor(Slots& slots, std::size_t slot, const Field& tensor) {
  if (slots.size() <= slot) slots.resize(slot + 1);
  if (const auto& taken = slots[slot]) {
    tensor.fail("'{}' names the same operand as '{}'; keep one", tensor.key(), taken->name);
  }
  slots[slot] = Slot{tensor.key(), tensor};
}

[[noreturn]] void refuse_tensor(const Field& tensor, const OpSchema& schema,
                                const std::vector<OperandSchema>& operands) {
  std::vector<std::string> names;
  names.reserve(operands.size());
  for (const OperandSchema& operand : operands) names.push_back(operand.names.front());
  tensor.fail("{} has no such tensor{}", schema.name, suggestion(tensor.key(), names));
}

// webgpu-kernels writes some names with a T for tensor, as in zeroPointsT, and has one
// of its own for the last output of the skipping norms.
std::optional<std::size_t> named_slot(const std::vector<OperandSchema>& operands,
                                      std::string_view name) {
  if (name == "residualT") return find_operand(operands, "input_skip_bias_sum");
  const auto slot = find_operand(operands, name);
  if (slot || !name.ends_with('T')) return slot;
  return find_operand(operands, name.substr(0, name.size() - 1));
}

// A name counts here only if it cannot mislead: that of a setting, or one that skips optional
// operands. In a Gemm of x, w and b, the last is not B.
Slots slots_mostly_in_order(const std::vector<Field>& tensors, const OpSchema& schema,
                            const std::vector<OperandSchema>& operands,
                            std::vector<bool> is_taken) {
  Slots slots;
  is_taken.resize(operands.size() + tensors.size());
  std::vector<Field> others;
  for (const Field& tensor : tensors) {
    const auto slot = named_slot(operands, tensor.key());
    if (slot && *slot > 0 && (operands[*slot].role == Role::shape || operands[*slot].is_scalar)) {
      put_tensor(slots, *slot, tensor);
      is_taken[*slot] = true;
    } else {
      others.push_back(tensor);
    }
  }
  std::size_t next = 0;
  for (const Field& tensor : others) {
    while (is_taken[next]) ++next;
    const auto named = named_slot(operands, tensor.key());
    if (named > next && !is_taken[*named] && operands[next].optional) next = *named;
    if (operand_at(operands, next) == nullptr) refuse_tensor(tensor, schema, operands);
    put_tensor(slots, next++, tensor);
  }
  return slots;
}

}  // namespace

Slots slots_in_order(const std::vector<Field>& tensors) {
  Slots slots;
  for (const Field& tensor : tensors) put_tensor(slots, slots.size(), tensor);
  return slots;
}

Slots slots_by_schema(const std::vector<Field>& tensors, const OpSchema& schema,
                      const std::vector<OperandSchema>& operands,
                      const std::vector<bool>& supplied) {
  std::set<std::size_t> named;
  for (const Field& tensor : tensors) {
    if (const auto slot = named_slot(operands, tensor.key())) named.insert(*slot);
  }
  Slots slots;
  if (named.size() < tensors.size() && !schema.is_strict) {
    slots = slots_mostly_in_order(tensors, schema, operands, supplied);
  } else {
    for (const Field& tensor : tensors) {
      const auto slot = named_slot(operands, tensor.key());
      if (!slot) refuse_tensor(tensor, schema, operands);
      put_tensor(slots, *slot, tensor);
    }
  }
  slots.resize(slot_count(operands, slots.size()));
  return slots;
}

}  // namespace opgauge
