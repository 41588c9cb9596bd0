#include "cases/native/wiring.hpp"

#include <algorithm>

#include "cases/native/node_reader.hpp"
#include "core/text.hpp"
#include "ops/onnx_inputs.hpp"

namespace opgauge {
namespace {

using Slots = std::vector<std::optional<Slot>>;

std::optional<PlainInput> find_plain_input(const Node& node, std::string_view name) {
  for (const PlainInput& input : plain_inputs_of(node)) {
    if (same_operand_name(input.name, name)) return input;
  }
  return std::nullopt;
}

std::vector<Field> members_of(const Field& owner, std::string_view key) {
  const auto field = owner.find(key);
  std::vector<Field> members = field ? field->members() : std::vector<Field>{};
  std::erase_if(members, [](const Field& member) { return member.is_null(); });
  return members;
}

void put_tensor(Slots& slots, std::size_t slot, const Field& tensor) {
  if (slots.size() <= slot) slots.resize(slot + 1);
  if (const auto& taken = slots[slot]) {
    tensor.fail("'{}' names the same operand as '{}'; keep one", tensor.key(), taken->name);
  }
  slots[slot] = Slot{tensor.key(), tensor};
}

Slots slots_by_schema(const std::vector<Field>& tensors, const std::vector<OperandSchema>& operands,
                      const std::string& op) {
  Slots slots(operands.size());
  for (const Field& tensor : tensors) {
    if (const auto slot = find_operand(operands, tensor.key())) {
      put_tensor(slots, *slot, tensor);
      continue;
    }
    std::vector<std::string> names;
    names.reserve(operands.size());
    for (const OperandSchema& operand : operands) names.push_back(operand.names.front());
    tensor.fail("{} has no such tensor{}", op, suggestion(tensor.key(), names));
  }
  return slots;
}

Slots slots_in_order(const std::vector<Field>& tensors) {
  Slots slots;
  for (const Field& tensor : tensors) put_tensor(slots, slots.size(), tensor);
  return slots;
}

Slots unknown_op_inputs(const std::vector<Field>& tensors, const Node& node) {
  Slots slots;
  for (const Field& tensor : tensors) {
    if (const auto plain = find_plain_input(node, tensor.key())) {
      put_tensor(slots, plain->slot, tensor);
      if (auto& slot = slots[plain->slot]) slot->shape_like = plain->shape_like;
    } else {
      put_tensor(slots, std::find(slots.begin(), slots.end(), std::nullopt) - slots.begin(),
                 tensor);
    }
  }
  return slots;
}

// False if the entry is not named like an input that plain values can give.
bool supply_input(Slots& inputs, const Node& node, const Field& entry) {
  Slot supplied{entry.key(), std::nullopt, entry, true};
  std::optional<std::size_t> slot;
  if (const OpSchema* schema = find_schema(node.op)) {
    slot = find_operand(schema->inputs, entry.key());
    if (slot && schema->inputs[*slot].role != Role::shape) slot.reset();
  } else if (const auto plain = find_plain_input(node, entry.key())) {
    slot = plain->slot;
    supplied.shape_like = plain->shape_like;
    supplied.scalar = plain->scalar;
  }
  if (!slot) return false;
  if (inputs.size() <= *slot) inputs.resize(*slot + 1);
  if (!inputs[*slot]) inputs[*slot] = std::move(supplied);
  return true;
}

bool is_unset_attribute(const Node& node, const Field& entry) {
  const OpSchema* schema = find_schema(node.op);
  if (schema == nullptr || node.attributes.contains(entry.key())) return false;
  return std::any_of(schema->attributes.begin(), schema->attributes.end(), [&](const auto& known) {
    const bool is_list =
        known.type == AttributeType::integers || known.type == AttributeType::reals;
    return known.name == entry.key() && is_list == entry.is_list();
  });
}

std::vector<int> number_slots(const Slots& slots, std::size_t first) {
  std::vector<int> values;
  for (const auto& slot : slots) {
    values.push_back(slot ? static_cast<int>(first + values.size()) : absent_value);
  }
  return values;
}

Wiring wire_single_node(const Field& the_case, Node node) {
  const OpSchema* schema = find_schema(node.op);
  const std::vector<Field> inputs = members_of(the_case, "inputs");
  const std::vector<Field> outputs = members_of(the_case, "outputs");
  Wiring wiring;
  wiring.inputs =
      schema ? slots_by_schema(inputs, schema->inputs, node.op) : unknown_op_inputs(inputs, node);
  wiring.outputs =
      schema ? slots_by_schema(outputs, schema->outputs, node.op) : slots_in_order(outputs);
  if (outputs.empty() && schema == nullptr) wiring.outputs = {Slot{"output"}};
  for (std::size_t slot = 0; outputs.empty() && schema && slot < wiring.outputs.size(); ++slot) {
    const OperandSchema& output = schema->outputs[slot];
    if (!output.optional) wiring.outputs[slot] = Slot{output.names.front()};
  }

  for (const Field& entry : members_of(the_case, "attrs")) {
    if (!supply_input(wiring.inputs, node, entry)) read_attribute(node, entry);
  }
  for (const Field& entry : members_of(the_case, "args")) {
    if (!supply_input(wiring.inputs, node, entry) && is_unset_attribute(node, entry)) {
      read_attribute(node, entry);
    }
  }
  node.inputs = number_slots(wiring.inputs, 0);
  node.outputs = number_slots(wiring.outputs, wiring.inputs.size());
  wiring.nodes.push_back(std::move(node));
  return wiring;
}

// Numbers the values of a fused case as its nodes name them.
class FusedValues {
 public:
  FusedValues(const std::vector<Field>& inputs, const std::vector<Field>& outputs) {
    for (const Field& input : inputs) values_.push_back({input, input.key(), true, false});
    for (const Field& output : outputs) values_.push_back({output, output.key(), false, true});
  }

  int read(const Field& name) {
    const auto value = find(name);
    if (value == values_.end() || !value->written) {
      std::vector<std::string> names;
      for (const Value& other : values_) {
        if (other.written) names.push_back(other.name);
      }
      name.fail("{} is neither an input nor an earlier node's output{}", name.excerpt(),
                suggestion(name.string(), names));
    }
    value->used = true;
    return static_cast<int>(value - values_.begin());
  }

  int write(const Field& name) {
    auto value = find(name);
    if (value == values_.end()) value = values_.insert(value, {name, name.string(), false, true});
    if (value->written) name.fail("{} has a value already; use another name", name.excerpt());
    value->written = true;
    return static_cast<int>(value - values_.begin());
  }

  void check_all_are_wired() const {
    for (const Value& value : values_) {
      if (!value.used) value.field.fail("no node reads this input");
      if (!value.written) value.field.fail("no node writes this output");
    }
  }

 private:
  struct Value {
    Field field;
    std::string name;
    bool written;
    bool used;
  };

  std::vector<Value>::iterator find(const Field& name) {
    return std::find_if(values_.begin(), values_.end(),
                        [&](const Value& value) { return value.name == name.string(); });
  }

  std::vector<Value> values_;
};

// With one node, a problem has a slot for each operand of the op, in the op's order.
void order_by_the_node(Wiring& wiring, const Field& nodes) {
  Slots all = wiring.inputs;
  all.insert(all.end(), wiring.outputs.begin(), wiring.outputs.end());
  const auto take = [&](const std::vector<int>& values) {
    Slots slots(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == absent_value || values[i] >= std::ssize(all)) continue;
      slots[i] = std::exchange(all[values[i]], std::nullopt);
      if (!slots[i]) nodes.fail("a single node cannot read one input twice");
    }
    return slots;
  };
  Node& node = wiring.nodes.front();
  wiring.inputs = take(node.inputs);
  wiring.outputs = take(node.outputs);
  node.inputs = number_slots(wiring.inputs, 0);
  node.outputs = number_slots(wiring.outputs, wiring.inputs.size());
}

// In the order in which the nodes name them, so that the order of a file's keys does not matter.
std::vector<Field> in_order_of_use(std::vector<Field> tensors, const Field& nodes,
                                   std::string_view side) {
  auto next = tensors.begin();
  for (const Field& node : nodes.items()) {
    for (const Field& name : node.at(side).items()) {
      const auto named = std::find_if(next, tensors.end(), [&](const Field& tensor) {
        return name.is_string() && tensor.key() == name.string();
      });
      if (named != tensors.end()) std::iter_swap(next++, named);
    }
  }
  return tensors;
}

Wiring wire_fused_nodes(const Field& the_case, const Field& nodes, int opset) {
  if (const auto attrs = the_case.find("attrs")) attrs->fail("put each node's 'attrs' on the node");
  const auto inputs = in_order_of_use(members_of(the_case, "inputs"), nodes, "inputs");
  const auto outputs = in_order_of_use(the_case.at("outputs").members(), nodes, "outputs");
  if (nodes.size() == 0 || outputs.empty()) the_case.fail("list at least one node and one output");
  Wiring wiring{{}, slots_in_order(inputs), slots_in_order(outputs)};
  FusedValues values(inputs, outputs);
  for (const Field& field : nodes.items()) {
    wiring.nodes.push_back(read_node(
        field, opset, [&](const Field& name) { return values.read(name); },
        [&](const Field& name) { return values.write(name); }));
  }
  values.check_all_are_wired();
  if (wiring.nodes.size() == 1) order_by_the_node(wiring, nodes);
  return wiring;
}

}  // namespace

Wiring read_wiring(const Field& the_case, Node node) {
  if (const auto nodes = the_case.find("nodes")) {
    return wire_fused_nodes(the_case, *nodes, node.opset);
  }
  return wire_single_node(the_case, std::move(node));
}

}  // namespace opgauge
