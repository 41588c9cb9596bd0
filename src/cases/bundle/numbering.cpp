// From positions in a graph's list of tensors to a case's slots and value numbers.
#include <algorithm>

#include "cases/bundle/graph.hpp"

namespace opgauge {
namespace {

bool is_listed(const GraphValues& values, int value) {
  return std::ranges::count(values, value) > 0;
}

Operand operand_for(const GraphTensor& tensor) {
  Operand operand{tensor.name, tensor.layout, tensor.constant};
  if (operand.layout.is_dense()) operand.layout.strides.clear();
  return operand;
}

Operands operands_for(const Graph& graph, const GraphValues& values) {
  Operands slots;
  for (const int value : values) {
    slots.emplace_back();
    if (value != absent_value) slots.back() = operand_for(graph.tensors[value]);
  }
  return slots;
}

// Numbers the values by their place in `order`, to which it adds those that are not there yet.
std::vector<Node> renumbered(std::vector<Node> nodes, GraphValues& order) {
  for (Node& node : nodes) {
    for (GraphValues* values : {&node.inputs, &node.outputs}) {
      for (int& value : *values) {
        if (value == absent_value) continue;
        if (!is_listed(order, value)) order.push_back(value);
        value = static_cast<int>(std::ranges::find(order, value) - order.begin());
      }
    }
  }
  return nodes;
}

GraphSlots slots_of(const Graph& graph) {
  GraphSlots slots;
  for (const Node& node : graph.nodes) {
    for (const int value : node.inputs) {
      if (value == absent_value || graph.tensors[value].is_written) continue;
      const GraphTensor& tensor = graph.tensors[value];
      if (tensor.is_virtual) tensor.field.fail("no node writes this virtual tensor");
      if (!is_listed(slots.inputs, value)) slots.inputs.push_back(value);
    }
    for (const int value : node.outputs) {
      if (value != absent_value && !graph.tensors[value].is_virtual) slots.outputs.push_back(value);
    }
  }
  return slots;
}

void number_derivation(Derivation& derivation, const Graph& graph, GraphValues order) {
  for (const Node& node : graph.derivation) {
    for (const int value : node.inputs) {
      if (value == absent_value || is_listed(order, value)) continue;
      const GraphTensor& tensor = graph.tensors[value];
      if (tensor.is_virtual) continue;
      derivation.sources.push_back({operand_for(tensor), tensor.fill});
      order.push_back(value);
    }
  }
  derivation.nodes = renumbered(graph.derivation, order);
  derivation.value_count = order.size();
}

}  // namespace

GraphSlots number_values(Case& the_case, Graph& graph, const Field& place) {
  GraphSlots slots = slots_of(graph);
  if (slots.outputs.empty()) place.fail("every output is virtual, so nothing can be checked");
  if (graph.nodes.size() == 1) {
    Node& node = graph.nodes.front();
    for (int& value : node.outputs) {
      if (!is_listed(slots.outputs, value)) value = absent_value;
    }
    slots = {node.inputs, node.outputs};
    the_case.problem = single_node_problem(node, operands_for(graph, slots.inputs),
                                           operands_for(graph, slots.outputs));
  } else {
    GraphValues order = slots.inputs;
    order.insert(order.end(), slots.outputs.begin(), slots.outputs.end());
    the_case.problem = {renumbered(graph.nodes, order), operands_for(graph, slots.inputs),
                        operands_for(graph, slots.outputs)};
  }
  if (!graph.derivation.empty()) {
    number_derivation(the_case.derivation, graph, slots.inputs);
    the_case.derivation.place = the_case.place;
  }
  return slots;
}

}  // namespace opgauge
