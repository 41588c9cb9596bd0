// hipDNN's nodes as ONNX's. Whatever a node sets must be used here, or the case is declined: to
// ignore a setting would be to verify another computation.
#include <algorithm>
#include <set>

#include "cases/bundle/graph.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

class NodeTranslator {
 public:
  NodeTranslator(Graph& graph, const Field& node) : graph_(graph), node_(node) {
    for (const Field& member : node.members()) {
      const std::string& key = member.key();
      if (key == "inputs" || key == "outputs" || key == "attributes" || key == "parameters") {
        for (const Field& inner : member.members()) entries_.push_back(inner);
      } else {
        entries_.push_back(member);
      }
    }
    std::erase_if(entries_, [](const Field& entry) { return entry.is_null(); });
  }

  void translate() {
    using Translation = void (NodeTranslator::*)();
    static const std::map<std::string, Translation> translations = {
        {"BatchnormInferenceAttributes", &NodeTranslator::batch_normalization},
        {"ConvolutionFwdAttributes", &NodeTranslator::convolution},
        {"PointwiseAttributes", &NodeTranslator::pointwise},
        {"MatmulAttributes", &NodeTranslator::matmul},
        {"RMSNormAttributes", &NodeTranslator::rms_normalization},
        {"SdpaAttributes", &NodeTranslator::attention},
        {"ResampleFwdAttributes", &NodeTranslator::pool},
    };
    const std::string type = required("type").string();
    const auto found = translations.find(type);
    if (found == translations.end()) node_.fail<Declined>("the node {} has no counterpart", type);
    (this->*found->second)();

    ignore({"name", "compute_data_type"});
    for (const Field& entry : entries_) {
      const bool off = entry.is_boolean() && !entry.boolean();
      if (!off && !used_.contains(entry.key())) decline(entry);
    }
  }

 private:
  void batch_normalization() {
    const std::vector<int> inputs = {port("x"), port("scale"), port("bias"), port("mean"),
                                     port("inv_variance")};
    for (std::size_t i = 1; i < inputs.size(); ++i) {
      Layout& layout = tensor(inputs[i]).layout;
      if (layout.shape.size() < 2) continue;
      if (element_count(layout.shape) != layout.shape[1]) {
        tensor(inputs[i]).field.fail<Declined>("only per-channel parameters have a counterpart");
      }
      layout = {layout.dtype, {layout.shape[1]}, {layout.explicit_strides()[1]}};
    }
    tensor(inputs[3]).range = {-0.1, 0.2};
    tensor(inputs[4]).range = {0.5, 1};
    tensor(inputs[4]).inverse_square = true;
    add("BatchNormalization", inputs, port("y")).attributes["epsilon"] = 0.0;
  }

  void convolution() {
    allow_word("conv_mode", "cross_correlation");
    const int x = port("x");
    const int w = port("w");
    Node& node = add("Conv", {x, w}, port("y"));
    node.attributes = {{"pads", pads()},
                       {"strides", required("stride").integers()},
                       {"dilations", required("dilation").integers()}};
    const Shape& input = tensor(x).layout.shape;
    const Shape& weights = tensor(w).layout.shape;
    if (input.size() > 1 && weights.size() > 1 && weights[1] > 0) {
      node.attributes["group"] = std::max<std::int64_t>(input[1] / weights[1], 1);
    }
  }

  void pointwise() {
    const Field field = required("operation");
    const std::string operation = lower_case(field.string());
    if (operation == "add" || operation == "mul") {
      add(operation == "add" ? "Add" : "Mul", {port("in_0"), port("in_1")}, port("out_0"));
    } else if (operation == "abs" || operation == "relu_fwd" || operation == "relu") {
      add(operation == "abs" ? "Abs" : "Relu", {port("in_0")}, port("out_0"));
    } else {
      decline(field);
    }
    allow_number("relu_lower_clip", 0);
    allow_number("relu_lower_clip_slope", 0);
  }

  void matmul() { add("MatMul", {port("a"), port("b")}, port("c")); }

  void rms_normalization() {
    ignore({"forward_phase"});
    const int x = port("x");
    const int scale = port("scale");
    const int y = port("y");
    const int bias = optional_port("bias");
    const double epsilon = baked_value("epsilon");

    // The scale's extents tell which axes are normalised: its leading ones are 1.
    const Shape extents = tensor(x).layout.shape;
    Layout& layout = tensor(scale).layout;
    layout.strides = layout.explicit_strides();
    while (layout.shape.size() > 1 && layout.shape.front() == 1) {
      layout.shape.erase(layout.shape.begin());
      layout.strides.erase(layout.strides.begin());
    }
    const std::int64_t axis = std::ssize(extents) - std::ssize(layout.shape);
    if (axis < 0 || !std::equal(layout.shape.begin(), layout.shape.end(), extents.begin() + axis)) {
      tensor(scale).field.fail<Declined>("only a scale over the last axes has a counterpart");
    }

    int scaled = y;
    if (bias != absent_value) {
      scaled = static_cast<int>(graph_.tensors.size());
      GraphTensor joining = tensor(y);
      joining.is_virtual = true;
      graph_.tensors.push_back(std::move(joining));
    }
    add("RMSNormalization", {x, scale}, scaled).attributes = {{"axis", axis}, {"epsilon", epsilon}};
    if (bias != absent_value) add("Add", {scaled, bias}, y);
  }

  void attention() {
    ignore({"mma_core_mode", "implementation", "max_seq_len_kv"});
    allow_number("dropout_probability", 0);
    allow_number("left_bound", -1);
    const int q = port("q");
    const int k = port("k");
    Node& node = add("Attention", {q, k, port("v"), optional_port("attn_mask")}, port("o"));
    if (const auto scale = find("attn_scale_value")) node.attributes["scale"] = scale->number();
    if (optional_port("scale") != absent_value) node.attributes["scale"] = baked_value("scale");

    // ONNX aligns the diagonal at the top left. With as many keys as queries, both ways agree.
    const Shape& queries = tensor(q).layout.shape;
    const Shape& keys = tensor(k).layout.shape;
    if (queries.size() != 4 || keys.size() != 4) node_.fail("q and k must have rank 4");
    const bool square = queries[2] == keys[2];
    const bool bounded = allow_number("right_bound", 0);
    allow_number("right_bound", -1);
    const bool causal = is_on("causal_mask") || (square && is_on("causal_mask_bottom_right"));
    if (causal || bounded) node.attributes["is_causal"] = std::int64_t{1};
    if (square || !(causal || bounded)) ignore({"diagonal_alignment"});
    allow_word("diagonal_alignment", "top_left");
    if (square) ignore({"causal_mask_bottom_right"});
  }

  void pool() {
    const Field field = required("resample_mode");
    const std::string mode = lower_case(field.string());
    const bool includes = mode == "avgpool_include_padding";
    const bool maximum = mode == "maxpool";
    if (!maximum && !includes && mode != "avgpool_exclude_padding") decline(field);
    const Shape padding = pads();
    Node& node = add(maximum ? "MaxPool" : "AveragePool", {port("x")}, port("y"));
    node.attributes = {{"kernel_shape", required("window").integers()},
                       {"strides", required("stride").integers()},
                       {"pads", padding}};
    if (includes) node.attributes["count_include_pad"] = std::int64_t{1};
    // Only a padded maximum reads the padding's value.
    const bool padded = std::count(padding.begin(), padding.end(), 0) != std::ssize(padding);
    if (!maximum || !padded) ignore({"padding_mode"});
    allow_word("padding_mode", "neg_inf_pad");
  }

  Node& add(const std::string& op, std::vector<int> inputs, int output) {
    return graph_.nodes.emplace_back(
        Node{.op = "ai.onnx." + op, .inputs = std::move(inputs), .outputs = {output}});
  }

  Shape pads() {
    Shape both = required("pre_padding").integers();
    const Shape after = required("post_padding").integers();
    both.insert(both.end(), after.begin(), after.end());
    return both;
  }

  GraphTensor& tensor(int value) { return graph_.tensors[value]; }

  const Field* peek(const std::string& key) const {
    const auto found = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const Field& entry) { return entry.key() == key; });
    return found == entries_.end() ? nullptr : &*found;
  }

  const Field* find(const std::string& key) {
    used_.insert(key);
    return peek(key);
  }

  Field required(const std::string& key) {
    if (const Field* entry = find(key)) return *entry;
    node_.fail("the node has no '{}'; add it", key);
  }

  int port(const std::string& name) {
    const Field entry = required(name + "_tensor_uid");
    const std::int64_t uid = entry.integer();
    for (std::size_t value = 0; value < graph_.tensors.size(); ++value) {
      if (graph_.tensors[value].uid == uid) return static_cast<int>(value);
    }
    entry.fail("no tensor has the uid {}", uid);
  }

  int optional_port(const std::string& name) {
    return peek(name + "_tensor_uid") != nullptr ? port(name) : absent_value;
  }

  double baked_value(const std::string& name) {
    const GraphTensor& scalar = tensor(port(name));
    if (scalar.baked) return scalar.baked->number();
    scalar.field.fail<Declined>("the port '{}' has a counterpart only with a baked 'value'", name);
  }

  bool is_on(const std::string& key) {
    const Field* entry = find(key);
    return entry != nullptr && entry->boolean();
  }

  void ignore(std::initializer_list<const char*> keys) { used_.insert(keys.begin(), keys.end()); }

  bool allow_number(const std::string& key, double value) {
    const Field* entry = peek(key);
    if (entry == nullptr || entry->number() != value) return false;
    used_.insert(key);
    return true;
  }

  void allow_word(const std::string& key, std::string_view word) {
    const Field* entry = peek(key);
    if (entry != nullptr && lower_case(entry->string()) == word) used_.insert(key);
  }

  [[noreturn]] static void decline(const Field& entry) {
    constexpr std::string_view ending = "_tensor_uid";
    const std::string& key = entry.key();
    if (key.ends_with(ending)) {
      entry.fail<Declined>("the port '{}' has no counterpart",
                           key.substr(0, key.size() - ending.size()));
    }
    entry.fail<Declined>("the setting {} = {} has no counterpart", key, entry.excerpt());
  }

  Graph& graph_;
  const Field& node_;
  std::vector<Field> entries_;
  std::set<std::string> used_;
};

}  // namespace

void translate_node(Graph& graph, const Field& node) {
  NodeTranslator(graph, node).translate();
}

}  // namespace opgauge
