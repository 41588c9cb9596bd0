#include "cases/native/wiring.hpp"

#include <algorithm>

#include "cases/native/implied_inputs.hpp"
#include "cases/native/node_reader.hpp"
#include "cases/native/operand_slots.hpp"
#include "cases/native/tensor_reader.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

constexpr std::int64_t most_unlisted_outputs = 1024;

std::vector<Field> members_of(const Field& owner, std::string_view key) {
  const auto field = owner.find(key);
  std::vector<Field> members = field ? field->members() : std::vector<Field>{};
  std::erase_if(members, [](const Field& member) { return member.is_null(); });
  return members;
}

// False if the entry gives no input. A tensor of the case's goes before it.
bool supply_input(Slots& inputs, const Node& node, const Field& entry) {
  const auto slot = supplied_slot(find_schema(node), entry);
  if (!slot) return false;
  if (inputs.size() <= *slot) inputs.resize(*slot + 1);
  if (!inputs[*slot]) inputs[*slot] = Slot{entry.key(), std::nullopt, entry};
  return true;
}

bool is_unset_attribute(const Node& node, const Field& entry) {
  const OpSchema* schema = find_schema(node);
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

// Those that the op always gives, or else its first.
Slots unlisted_outputs(const Node& node, const Slots& inputs) {
  const OpSchema* schema = find_schema(node);
  if (schema == nullptr) return {Slot{"output"}};
  Slots outputs(slot_count(schema->outputs, 1));
  for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
    const OperandSchema& output = schema->outputs[slot];
    if (!output.optional || slot == 0) outputs[slot] = Slot{output.names.front()};
  }
  if (schema->outputs.back().variadic) {
    const bool has_lengths = inputs.size() > 1 && inputs[1] && inputs[1].value().supplied;
    const std::size_t lengths = has_lengths
                                    ? inputs[1].value().supplied.value().integers().size()
                                    : node.attribute<Shape>("split").value_or(Shape(1)).size();
    const std::int64_t count = node.attribute<std::int64_t>("num_outputs").value_or(lengths);
    outputs.resize(std::clamp<std::int64_t>(count, 1, most_unlisted_outputs));
    for (std::size_t slot = 0; slot < outputs.size(); ++slot)
      outputs[slot] = Slot{fmt::format("output{}", slot)};
  }
  if (outputs.size() == 1 && !schema->is_strict) outputs[0] = Slot{"output"};
  return outputs;
}

Wiring wire_single_node(const Field& the_case, Node node) {
  const OpSchema* schema = find_schema(node);
  const std::vector<Field> inputs = members_of(the_case, "inputs");
  const std::vector<Field> outputs = members_of(the_case, "outputs");
  const std::vector<Field> attributes = members_of(the_case, "attrs");
  Wiring wiring;
  if (schema == nullptr) {
    wiring.inputs = slots_in_order(inputs);
    wiring.outputs = slots_in_order(outputs);
  } else {
    std::vector<bool> supplied(schema->inputs.size());
    for (const Field& entry : attributes) {
      if (const auto slot = supplied_slot(schema, entry)) supplied[*slot] = true;
    }
    wiring.inputs = slots_by_schema(inputs, *schema, schema->inputs, supplied);
    wiring.outputs = slots_by_schema(outputs, *schema, schema->outputs);
  }

  const auto dtype = outputs.empty() ? std::nullopt : outputs.front().find("dtype");
  if (dtype) wiring.output_dtype = read_dtype(*dtype);
  for (const Field& entry : attributes) {
    if (!supply_input(wiring.inputs, node, entry)) read_attribute(node, entry, wiring.output_dtype);
  }
  for (const Field& entry : members_of(the_case, "args")) {
    if (!supply_input(wiring.inputs, node, entry) && is_unset_attribute(node, entry)) {
      read_attribute(node, entry, wiring.output_dtype);
    }
  }
  imply_inputs(wiring, node);
  if (outputs.empty()) wiring.outputs = unlisted_outputs(node, wiring.inputs);
  node.inputs = number_slots(wiring.inputs, 0);
  node.outputs = number_slots(wiring.outputs, wiring.inputs.size());
  wiring.nodes.push_back(std::move(node));
  return wiring;
}

// Numbers the values of a fused case as its nodes name them.
class FusedValues {
 public:
  FusedValues(const std::vector<Field>& inputs, const std::vector<Field>& outputs) {
    for (const Field& input : inputs) add({input, input.key(), true, false});
    for (const Field& output : outputs) add({output, output.key(), false, true});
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
    if (value == values_.end()) value = add({name, name.string(), false, true});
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
    const auto found = numbers_.find(name.string());
    return found == numbers_.end() ? values_.end() : values_.begin() + found->second;
  }

  std::vector<Value>::iterator add(Value value) {
    numbers_.try_emplace(value.name, std::ssize(values_));
    return values_.insert(values_.end(), std::move(value));
  }

  std::vector<Value> values_;
  std::unordered_map<std::string, std::ptrdiff_t> numbers_;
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
  std::unordered_map<std::string, std::size_t> first_use;
  for (const Field& node : nodes.items()) {
    for (const Field& name : node.at(side).items()) {
      if (name.is_string()) first_use.try_emplace(name.string(), first_use.size());
    }
  }
  for (const Field& tensor : tensors) first_use.try_emplace(tensor.key(), first_use.size());
  std::sort(tensors.begin(), tensors.end(), [&](const Field& a, const Field& b) {
    return first_use[a.key()] < first_use[b.key()];
  });
  return tensors;
}

// Gives the entries of the nodes' `attrs` that are inputs slots of their own, after the listed
// ones.
void supply_fused_inputs(Wiring& wiring, const Field& nodes) {
  const int listed = static_cast<int>(wiring.inputs.size());
  std::vector<std::pair<std::size_t, std::size_t>> ports;  // the node and its input slot
  for (std::size_t index = 0; index < wiring.nodes.size(); ++index) {
    const Node& node = wiring.nodes[index];
    for (const Field& entry : members_of(nodes.item(index), "attrs")) {
      const auto slot = supplied_slot(find_schema(node), entry);
      if (!slot || (*slot < node.inputs.size() && node.inputs[*slot] != absent_value)) continue;
      ports.emplace_back(index, *slot);
      wiring.inputs.emplace_back(
          Slot{fmt::format("{}{}", entry.key(), index), std::nullopt, entry});
    }
  }
  for (Node& node : wiring.nodes) {
    for (std::vector<int>* values : {&node.inputs, &node.outputs}) {
      for (int& value : *values) value += value >= listed ? static_cast<int>(ports.size()) : 0;
    }
  }
  for (std::size_t added = 0; added < ports.size(); ++added) {
    const auto [index, slot] = ports[added];
    std::vector<int>& inputs = wiring.nodes[index].inputs;
    inputs.resize(std::max(inputs.size(), slot + 1), absent_value);
    inputs[slot] = listed + static_cast<int>(added);
  }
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
        [&](const Field& name) { return values.write(name); }, true));
  }
  values.check_all_are_wired();
  supply_fused_inputs(wiring, nodes);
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
