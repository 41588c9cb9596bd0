#include "cases/bundle/graph.hpp"

#include <algorithm>
#include <set>

#include "cases/inference.hpp"
#include "cases/limits.hpp"
#include "cases/native/fill_reader.hpp"
#include "cases/native/tensor_reader.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "ops/values.hpp"

namespace opgauge {
namespace {

// For a graph that may never be translated.
std::string hipdnn_op_name(const Field& graph) {
  std::string name;
  for (const Field& node : graph.at("nodes").items()) {
    const std::string type = node.at("type").string();
    name += (name.empty() ? "hipdnn." : "+hipdnn.") + type.substr(0, type.rfind("Attributes"));
  }
  if (name.empty()) graph.at("nodes").fail("the list is empty");
  return name;
}

std::optional<Field> own_dtype_field(const Field& tensor) {
  auto own = tensor.find("data_type");
  if (own && lower_case(own->string()) == "unset") own.reset();
  return own;
}

DType read_graph_dtype(const Field& tensor, const Field& graph, bool is_virtual) {
  const auto own = own_dtype_field(tensor);
  if (!own && is_virtual) return DType::float32;  // It has no buffer, so nothing reads this.
  const Field field = own                          ? *own
                      : graph.find("io_data_type") ? graph.at("io_data_type")
                                                   : tensor.at("data_type");
  const std::string name = lower_case(field.string());
  if (matches_glob("fp[468]_*", name) || matches_glob("*int4", name)) {
    field.fail<Declined>("the dtype {} has no counterpart", name);
  }
  return read_dtype(field);
}

void check_no_counterpart_keys(const Field& owner, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const auto field = owner.find(key)) field->fail<Declined>("'{}' has no counterpart", key);
  }
}

class GraphReader {
 public:
  GraphReader(Case& the_case, const BundleSource& source) : case_(the_case), source_(source) {}

  void read() {
    case_.op = hipdnn_op_name(source_.graph);
    if (const auto& metadata = source_.metadata) {
      check_no_counterpart_keys(*metadata, {"aliases", "start_offsets", "live_rows"});
      const auto rejected = metadata->find("expected_rejection");
      case_.expect_error = rejected && rejected->boolean();
    }
    for (const Field& tensor : source_.graph.at("tensors").items()) read_tensor(tensor);
    for (const Field& node : source_.graph.at("nodes").items()) translate_node(graph_, node);
    order_nodes();
    build_problem();
    case_.op = case_.problem.op_name();
    read_fills();
    settle_outputs();
    check_virtual_dtypes();
  }

 private:
  void read_tensor(const Field& field) {
    check_no_counterpart_keys(field, {"ragged_offset_tensor_uid"});
    GraphTensor tensor{field.at("uid").integer(), field};
    if (const auto name = field.find("name")) tensor.name = name->string();
    for (const GraphTensor& other : graph_.tensors) {
      if (other.uid == tensor.uid) field.fail("the uid {} is taken by another tensor", tensor.uid);
      if (other.name == tensor.name) tensor.name.clear();
    }
    if (tensor.name.empty()) tensor.name = fmt::format("uid={}", tensor.uid);
    if (const auto flag = field.find("virtual")) tensor.is_virtual = flag->boolean();
    tensor.layout.dtype = read_graph_dtype(field, source_.graph, tensor.is_virtual);
    if (field.find("dims") || !tensor.is_virtual)
      tensor.layout.shape = read_shape(field.at("dims"));
    if (const auto strides = field.find("strides")) tensor.layout.strides = strides->integers();
    field.attempt([&] { check_tensor_limits(tensor.layout); });
    tensor.baked = field.find("value");
    const auto recipe = fill_recipe(tensor);
    if (recipe && !tensor.baked && kind_of(*recipe) == "fixed") tensor.baked = recipe->at("value");
    graph_.tensors.push_back(std::move(tensor));
  }

  std::optional<Field> fill_recipe(const GraphTensor& tensor) const {
    const auto inputs = source_.metadata ? source_.metadata->find("inputs") : std::nullopt;
    return inputs ? inputs->find(std::to_string(tensor.uid)) : std::nullopt;
  }

  static std::string kind_of(const Field& recipe) {
    const auto field = recipe.find("kind");
    if (!field) return "free";
    std::string kind = lower_case(field->string());
    if (kind != "free" && kind != "fixed")
      field->fail<Declined>("the fill '{}' has no counterpart", kind);
    return kind;
  }

  // hipDNN lists nodes in any order.
  void order_nodes() {
    std::set<int> pending;
    for (const Node& node : graph_.nodes) {
      if (!pending.insert(node.outputs.front()).second) {
        graph_.tensors[node.outputs.front()].field.fail("two nodes write this tensor");
      }
    }
    for (auto next = graph_.nodes.begin(); next != graph_.nodes.end(); ++next) {
      const auto ready = std::find_if(next, graph_.nodes.end(), [&](const Node& node) {
        return std::none_of(node.inputs.begin(), node.inputs.end(),
                            [&](int value) { return pending.contains(value); });
      });
      if (ready == graph_.nodes.end()) source_.graph.at("nodes").fail("the nodes form a cycle");
      std::rotate(next, ready, ready + 1);
      pending.erase(next->outputs.front());
    }
  }

  // Lists the tensors that are slots, then gives all of them the problem's value numbers.
  void build_problem() {
    const bool single = graph_.nodes.size() == 1;
    const auto has = [](const std::vector<int>& values, int value) {
      return std::find(values.begin(), values.end(), value) != values.end();
    };
    for (Node& node : graph_.nodes) {
      const OpSchema& schema = *find_schema(node);
      node.inputs.resize(slot_count(schema.inputs, node.inputs.size()), absent_value);
      node.outputs.resize(slot_count(schema.outputs, node.outputs.size()), absent_value);
      for (const int value : node.inputs) {
        if (value == absent_value || has(joining_, value) || has(outputs_, value)) continue;
        const GraphTensor& tensor = graph_.tensors[value];
        if (tensor.is_virtual) tensor.field.fail("no node writes this virtual tensor");
        if (!has(inputs_, value)) inputs_.push_back(value);
      }
      (graph_.tensors[node.outputs.front()].is_virtual ? joining_ : outputs_)
          .push_back(node.outputs.front());
    }
    if (outputs_.empty()) source_.graph.fail("every output is virtual, so nothing can be checked");
    if (single) {
      inputs_ = graph_.nodes.front().inputs;
      outputs_ = graph_.nodes.front().outputs;
      case_.problem =
          single_node_problem(graph_.nodes.front(), operands(inputs_), operands(outputs_));
      return;
    }
    std::vector<int> all = inputs_;
    all.insert(all.end(), outputs_.begin(), outputs_.end());
    all.insert(all.end(), joining_.begin(), joining_.end());
    case_.problem = {graph_.nodes, operands(inputs_), operands(outputs_)};
    for (Node& node : case_.problem.nodes) {
      for (std::vector<int>* values : {&node.inputs, &node.outputs}) {
        for (int& value : *values) {
          if (value == absent_value) continue;
          value = static_cast<int>(std::find(all.begin(), all.end(), value) - all.begin());
        }
      }
    }
  }

  Operands operands(const std::vector<int>& values) const {
    Operands slots(values.size());
    for (std::size_t slot = 0; slot < values.size(); ++slot) {
      if (values[slot] == absent_value) continue;
      const GraphTensor& tensor = graph_.tensors[values[slot]];
      Operand operand{tensor.name, tensor.layout};
      if (operand.layout.is_dense()) operand.layout.strides.clear();
      slots[slot] = std::move(operand);
    }
    return slots;
  }

  // A blob for each tensor that needs one, or none at all.
  std::map<int, fills::Blob> blobs_of(const std::vector<int>& values, const char* what) {
    std::map<int, fills::Blob> blobs;
    std::string missing;
    for (const int value : values) {
      if (value == absent_value || graph_.tensors[value].field.find("value")) continue;
      const GraphTensor& tensor = graph_.tensors[value];
      const std::string path = fmt::format("{}{}.bin", source_.blob_prefix.string(), tensor.uid);
      std::error_code ignored;
      if (std::filesystem::exists(std::filesystem::symlink_status(path, ignored))) {
        blobs[value] = {
            tensor.field.attempt([&] { return confined_to(case_.file.parent_path(), path); })};
      } else {
        missing = path;
      }
    }
    if (missing.empty() || blobs.empty()) return blobs;
    case_.warnings.push_back(fmt::format("{}: the stored {} are not used, because {} is missing",
                                         case_.place, what, missing));
    return {};
  }

  void read_fills() {
    const auto stored = blobs_of(inputs_, "inputs");
    stored_inputs_ = !stored.empty();
    const auto graph_seed = source_.metadata ? source_.metadata->find("seed") : std::nullopt;
    for (const int value : inputs_) {
      Fill& fill = case_.fills.emplace_back();
      if (value == absent_value) continue;
      const GraphTensor& tensor = graph_.tensors[value];
      fill = {tensor.range, std::nullopt, tensor.inverse_square};
      if (graph_seed) fill.seed = random_bits(graph_seed->wide_integer(), tensor.uid);
      if (const auto recipe = fill_recipe(tensor)) {
        if (const auto seed = recipe->find("seed")) fill.seed = seed->wide_integer();
        if (recipe->find("lo") || recipe->find("hi")) {
          const double low = recipe->at("lo").finite_number();
          const double high = recipe->at("hi").finite_number();
          if (low > high) recipe->fail("'lo' is above 'hi'; swap them");
          fill.recipe = fills::Uniform{low, high - low};
        }
      }
      if (stored.contains(value)) {
        fill.recipe = stored.at(value);
      } else if (const auto& baked = tensor.baked) {
        if (baked->is_list()) baked->fail<Declined>("a list of baked values has no counterpart");
        fill.recipe = fills::Cycle{read_values(*baked, tensor.layout.dtype)};
      }
    }
  }

  void settle_outputs() {
    auto golden = blobs_of(outputs_, "outputs");
    if (!golden.empty() && !stored_inputs_) {
      case_.warnings.push_back(case_.place +
                               ": the stored outputs are not used without the inputs");
      golden.clear();
    }
    for (const int value : outputs_) {
      Expectation& expectation = case_.expectations.emplace_back();
      if (value == absent_value) continue;
      expectation.declared_dtype = graph_.tensors[value].layout.dtype;
      expectation.declared_shape = graph_.tensors[value].layout.shape;
      if (golden.contains(value)) expectation.golden = Fill{golden.at(value)};
    }
    const auto layouts = infer();
    for (std::size_t slot = 0; slot < outputs_.size(); ++slot) {
      const auto& layout = layouts[slot];
      if (!layout) continue;
      const GraphTensor& tensor = graph_.tensors[outputs_[slot]];
      if (layout->dtype != tensor.layout.dtype && !case_.expect_error) {
        tensor.field.fail<Declined>("an output of {} has no counterpart: here {} gives {}",
                                    name_of(tensor.layout.dtype), case_.op, name_of(layout->dtype));
      }
      tensor.field.attempt([&] { settle_output(case_, slot, *layout); });
    }
  }

  // Between nodes a value has the dtype that its op gives. Another has another range and rounding.
  void check_virtual_dtypes() const {
    if (joining_.empty() || case_.expect_error) return;
    const Operands values = infer_values(case_.problem);
    for (std::size_t i = 0; i < joining_.size(); ++i) {
      const GraphTensor& tensor = graph_.tensors[joining_[i]];
      const DType given = values.at(inputs_.size() + outputs_.size() + i).value().layout.dtype;
      if (!own_dtype_field(tensor.field) || given == tensor.layout.dtype) continue;
      tensor.field.fail<Declined>("a virtual tensor of {} has no counterpart: its node gives {}",
                                  name_of(tensor.layout.dtype), name_of(given));
    }
  }

  // hipDNN mixes dtypes more freely than ONNX. A graph that only breaks those rules is sound.
  std::vector<std::optional<Layout>> infer() const {
    const Field nodes = source_.graph.at("nodes");
    try {
      return nodes.attempt([&] { return output_layouts(case_); });
    } catch (const Error& error) {
      Case uniform = case_;
      for (auto& input : uniform.problem.inputs) {
        if (input) input->layout.dtype = DType::float32;
      }
      nodes.attempt([&] { return output_layouts(uniform); });
      throw Declined(error.what());
    }
  }

  Case& case_;
  const BundleSource& source_;
  Graph graph_;
  std::vector<int> inputs_;  // by slot, the position in graph_.tensors
  std::vector<int> outputs_;
  std::vector<int> joining_;
  bool stored_inputs_ = false;
};

}  // namespace

void read_graph(Case& the_case, const BundleSource& source) {
  GraphReader(the_case, source).read();
}

}  // namespace opgauge
