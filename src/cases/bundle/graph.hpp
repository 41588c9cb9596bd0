// A hipDNN graph in opgauge's terms, on its way to being a case.
#pragma once

#include "cases/case.hpp"
#include "cases/json/document.hpp"

namespace opgauge {

struct GraphTensor {
  std::int64_t uid = 0;
  Field field;
  std::string name;
  Layout layout;
  bool is_virtual = false;
  std::optional<Field> baked;  // its one value, if the graph or the metadata fixes it
  fills::Uniform range{-1, 2};
  bool inverse_square = false;
};

struct Graph {
  std::vector<GraphTensor> tensors;
  std::vector<Node> nodes;  // their value numbers are positions in `tensors`
};

// Appends the ONNX nodes that stand for a hipDNN node, and may reshape or add tensors.
// Throws Declined for a node, port or setting that has no counterpart.
void translate_node(Graph& graph, const Field& node);

struct BundleSource {
  Field graph;
  std::optional<Field> metadata;
  // With a uid and ".bin" after it, a blob's path.
  std::filesystem::path blob_prefix;
};

// Sets the case's op and all that follows from the graph. Throws Error or Declined.
void read_graph(Case& the_case, const BundleSource& source);

}  // namespace opgauge
