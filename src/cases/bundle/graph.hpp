// A hipDNN graph in opgauge's terms, on its way to being a case.
#pragma once

#include <deque>

#include "cases/case.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

struct GraphTensor {
  // How its dtype binds the node that writes it.
  enum class Typing { free, at_least, exact };

  std::optional<std::int64_t> uid;  // none if the translation added it
  Field field;
  std::string name;
  Layout layout;
  bool is_virtual = false;
  Typing typing = Typing::exact;
  std::optional<Field> baked;      // its one value, if the graph or the metadata fixes it
  std::optional<Tensor> constant;  // a setting that ONNX takes as an input
  Fill fill{fills::Uniform{-1, 2}};
  bool has_recipe = false;  // the metadata says how to draw it
  bool is_written = false;
  bool is_derived = false;
  bool is_shared = false;  // nodes of several types name it
};

// Positions in Graph::tensors, or absent_value.
using GraphValues = std::vector<int>;

struct Graph {
  std::deque<GraphTensor> tensors;
  std::vector<Node> nodes;  // in the order of execution
  // Forward nodes that make the inputs which a backward node expects to agree with its others.
  std::vector<Node> derivation;
  bool expects_error = false;  // so nothing is cast to make it fit
};

// Appends the nodes that stand for hipDNN's, and may reshape or add tensors.
// Throws Declined for a node, port or setting that has no counterpart.
void translate_nodes(Graph& graph, const Field& nodes);

// Which tensor each slot of the case stands for.
struct GraphSlots {
  GraphValues inputs;
  GraphValues outputs;
};

// Sets the case's problem and derivation.
GraphSlots number_values(Case& the_case, Graph& graph, const Field& place);

struct BundleSource {
  Field graph;
  std::optional<Field> metadata;
  // With a uid and ".bin" after it, a blob's path.
  std::filesystem::path blob_prefix;
};

// Sets the case's op and all that follows from the graph. Throws Error or Declined.
void read_graph(Case& the_case, const BundleSource& source);

}  // namespace opgauge
