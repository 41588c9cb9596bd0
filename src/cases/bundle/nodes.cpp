// The types of hipDNN's nodes, and the order in which a graph's are translated.
#include <algorithm>

#include "cases/bundle/hipdnn_node.hpp"

namespace opgauge {
namespace {

struct NodeType {
  void (*translate)(HipdnnNode&);
  std::set<std::string> outputs;  // its other ports are inputs
};

const NodeType& node_type_of(const Field& node) {
  // clang-format off
  static const std::map<std::string, NodeType> types = {
      {"BatchnormAttributes",            {translate_batchnorm, {"y", "mean", "inv_variance", "next_running_mean", "next_running_variance"}}},
      {"BatchnormBackwardAttributes",    {translate_batchnorm_backward, {"dx", "dscale", "dbias"}}},
      {"BatchnormInferenceAttributes",   {translate_batchnorm_inference, {"y"}}},
      {"BatchnormInferenceAttributesVarianceExt", {translate_batchnorm_with_variance, {"y"}}},
      {"BlockScaleDequantizeAttributes", {translate_dequantize, {"y"}}},
      {"ConvolutionBwdAttributes",       {translate_convolution_backward, {"dx"}}},
      {"ConvolutionFwdAttributes",       {translate_convolution, {"y"}}},
      {"ConvolutionWrwAttributes",       {translate_convolution_weights, {"dw"}}},
      {"LayernormAttributes",            {translate_layernorm, {"y", "mean", "inv_variance"}}},
      {"LayernormBackwardAttributes",    {translate_layernorm_backward, {"dx", "dscale", "dbias"}}},
      {"MatmulAttributes",               {translate_matmul, {"c"}}},
      {"PointwiseAttributes",            {translate_pointwise, {"out_0"}}},
      {"RMSNormAttributes",              {translate_rms_norm, {"y", "inv_rms"}}},
      {"RMSNormBackwardAttributes",      {translate_rms_norm_backward, {"dx", "dscale", "dbias"}}},
      {"ResampleBwdAttributes",          {translate_resample_backward, {"dx"}}},
      {"ResampleFwdAttributes",          {translate_resample, {"y", "index"}}},
      {"SdpaAttributes",                 {translate_sdpa, {"o", "stats"}}},
      {"SdpaBackwardAttributes",         {translate_sdpa_backward, {"dq", "dk", "dv"}}},
  };
  // clang-format on
  const std::string& name = node.at("type").string();
  const auto found = types.find(name);
  if (found == types.end()) node.fail<Declined>("the node {} has no counterpart", name);
  return found->second;
}

struct WaitingNode {
  Field field;
  GraphValues reads;
  GraphValues writes;
};

// Also notes what the nodes do with each tensor.
std::vector<WaitingNode> survey_nodes(Graph& graph, const Field& nodes) {
  std::vector<WaitingNode> waiting;
  std::map<int, const NodeType*> first_users;
  for (const Field& field : nodes.items()) {
    const NodeType& type = node_type_of(field);
    WaitingNode& node = waiting.emplace_back(WaitingNode{field});
    for (const auto& [name, value] : HipdnnNode(graph, field).ports()) {
      GraphTensor& tensor = graph.tensors[value];
      if (first_users.try_emplace(value, &type).first->second != &type) tensor.is_shared = true;
      const bool writes = type.outputs.contains(name);
      (writes ? node.writes : node.reads).push_back(value);
      if (writes && std::exchange(tensor.is_written, true)) {
        tensor.field.fail("two nodes write this tensor");
      }
    }
  }
  return waiting;
}

// The nodes of an ONNX model have one opset. In a later one Attention would pad a mask that it
// should broadcast.
void share_opset(std::vector<Node>& nodes) {
  int latest = 0;
  for (const Node& node : nodes) latest = std::max(latest, node.opset);
  for (Node& node : nodes) {
    if (node.op != "ai.onnx.Attention") node.opset = latest;
  }
}

}  // namespace

// hipDNN lists nodes in any order, and a translation needs the layouts of its virtual inputs.
void translate_nodes(Graph& graph, const Field& nodes) {
  std::vector<WaitingNode> waiting = survey_nodes(graph, nodes);
  std::set<int> pending;
  for (const WaitingNode& node : waiting) pending.insert(node.writes.begin(), node.writes.end());
  while (!waiting.empty()) {
    const auto ready = std::ranges::find_if(waiting, [&](const WaitingNode& node) {
      return std::ranges::none_of(node.reads, [&](int value) { return pending.contains(value); });
    });
    if (ready == waiting.end()) nodes.fail("the nodes form a cycle");
    HipdnnNode node(graph, ready->field);
    node_type_of(ready->field).translate(node);
    node.decline_unused();
    for (const int value : ready->writes) pending.erase(value);
    waiting.erase(ready);
  }
  share_opset(graph.nodes);
}

}  // namespace opgauge
