// Adds nodes to a graph. hipDNN lets each tensor have any dtype, and ONNX does not, so a Cast goes
// wherever the two disagree.
#pragma once

#include "cases/bundle/graph.hpp"

namespace opgauge {

struct GraphStep {
  std::string op;  // a name without a dot is ONNX's
  GraphValues inputs;
  Attributes attributes = {};
  // How many of the first inputs are cast to one dtype, if the op cannot take them as they are or
  // would give less than its outputs hold.
  std::size_t alike = SIZE_MAX;
  int opset = Node{}.opset;
};

class GraphBuilder {
 public:
  // `nodes` is one of the graph's two lists. Added tensors are said to stand at `place`.
  GraphBuilder(Graph& graph, std::vector<Node>& nodes, Field place)
      : graph_(graph), nodes_(nodes), place_(std::move(place)) {}

  GraphTensor& tensor(int value) const { return graph_.tensors.at(value); }
  Shape shape(int value) const { return tensor(value).layout.shape; }
  DType dtype(int value) const { return tensor(value).layout.dtype; }

  // Outputs after the first are statistics, whose axes of extent 1 need not be as the op has them.
  void add(const GraphStep& step, const GraphValues& outputs);
  // Gives a new virtual tensor, which is no narrower than `result` must be.
  int apply(const GraphStep& step, int result = absent_value);

  // The narrowest that holds the values of all, and that kernels compute in.
  DType common_dtype(const GraphValues& values) const;
  int cast(int value, DType dtype);
  // The same values with other axes of extent 1. Any other shape is left for an op to reject.
  int shaped(int value, const Shape& shape);
  // Does that to the tensor itself. False if the shapes differ in more.
  bool relabel(int value, const Shape& shape);

  int new_input(const std::string& name, Layout layout);
  int constant(const std::string& name, const Tensor& values);
  int scalar(const std::string& name, double number, DType dtype);
  int integers(const std::string& name, const Shape& numbers);

  // Calls `make` with a builder for the derivation and with those of `targets` that are inputs
  // whose values the bundle leaves open, unless there is none or a node writes one of `origins`.
  void derive(const GraphValues& origins, GraphValues targets,
              const std::function<void(GraphBuilder&, const GraphValues&)>& make);

 private:
  int new_virtual(Layout layout);
  std::optional<Operands> infer(const Node& node) const;
  bool loses_values(const Node& node, const Operands& inferred) const;
  void widen(Node& node, std::size_t alike, const std::optional<Operands>& inferred);
  void append_cast(int from, int to);

  Graph& graph_;
  std::vector<Node>& nodes_;
  Field place_;
};

}  // namespace opgauge
