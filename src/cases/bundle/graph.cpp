#include "cases/bundle/graph.hpp"

#include <algorithm>

#include "cases/inference.hpp"
#include "cases/limits.hpp"
#include "cases/native/fill_reader.hpp"
#include "cases/native/tensor_reader.hpp"
#include "core/random.hpp"
#include "core/text.hpp"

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
  if (matches_glob("fp[468]_*", name) && !find_dtype(name)) {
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
    graph_.expects_error = case_.expect_error;
    translate_nodes(graph_, source_.graph.at("nodes"));
    slots_ = number_values(case_, graph_, source_.graph);
    case_.op = case_.problem.op_name();
    read_fills();
    settle_outputs();
  }

 private:
  void read_tensor(const Field& field) {
    check_no_counterpart_keys(field, {"ragged_offset_tensor_uid"});
    const std::int64_t uid = field.at("uid").integer();
    GraphTensor tensor{uid, field};
    if (const auto name = field.find("name")) tensor.name = name->string();
    for (const GraphTensor& other : graph_.tensors) {
      if (other.uid == uid) field.fail("the uid {} is taken by another tensor", uid);
      if (other.name == tensor.name) tensor.name.clear();
    }
    if (tensor.name.empty()) tensor.name = fmt::format("uid={}", uid);
    if (const auto flag = field.find("virtual")) tensor.is_virtual = flag->boolean();
    tensor.layout.dtype = read_graph_dtype(field, source_.graph, tensor.is_virtual);
    if (tensor.is_virtual && !own_dtype_field(field)) tensor.typing = GraphTensor::Typing::free;
    if (field.find("dims") || !tensor.is_virtual)
      tensor.layout.shape = read_shape(field.at("dims"));
    if (const auto strides = field.find("strides")) tensor.layout.strides = strides->integers();
    field.attempt([&] { check_tensor_limits(tensor.layout); });
    tensor.baked = field.find("value");
    const auto recipe = fill_recipe(tensor);
    tensor.has_recipe = recipe.has_value();
    if (recipe && !tensor.baked && kind_of(*recipe) == "fixed") tensor.baked = recipe->at("value");
    graph_.tensors.push_back(std::move(tensor));
  }

  std::optional<Field> fill_recipe(const GraphTensor& tensor) const {
    const auto inputs = source_.metadata ? source_.metadata->find("inputs") : std::nullopt;
    return inputs && tensor.uid ? inputs->find(std::to_string(*tensor.uid)) : std::nullopt;
  }

  static std::string kind_of(const Field& recipe) {
    const auto field = recipe.find("kind");
    if (!field) return "free";
    std::string kind = lower_case(field->string());
    if (kind != "free" && kind != "fixed")
      field->fail<Declined>("the fill '{}' has no counterpart", kind);
    return kind;
  }

  // A blob for each tensor that needs one, or none at all.
  std::map<int, fills::Blob> blobs_of(const GraphValues& values, const char* what) {
    std::map<int, fills::Blob> blobs;
    std::string missing;
    for (const int value : values) {
      if (value == absent_value) continue;
      const GraphTensor& tensor = graph_.tensors[value];
      if (!tensor.uid || tensor.field.find("value")) continue;
      const std::string path = fmt::format("{}{}.bin", source_.blob_prefix.string(), *tensor.uid);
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
    const auto stored = blobs_of(slots_.inputs, "inputs");
    stored_inputs_ = !stored.empty() || std::ranges::all_of(slots_.inputs, [&](int value) {
      return value == absent_value || graph_.tensors[value].constant;
    });
    const auto graph_seed = source_.metadata ? source_.metadata->find("seed") : std::nullopt;
    for (const int value : slots_.inputs) {
      Fill& fill = case_.fills.emplace_back();
      if (value == absent_value) continue;
      const GraphTensor& tensor = graph_.tensors[value];
      fill = tensor.fill;
      if (graph_seed && tensor.uid)
        fill.seed = random_bits(graph_seed->wide_integer(), *tensor.uid);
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
    auto golden = blobs_of(slots_.outputs, "outputs");
    if (!golden.empty() && !stored_inputs_) {
      case_.warnings.push_back(case_.place +
                               ": the stored outputs are not used without the inputs");
      golden.clear();
    }
    for (const int value : slots_.outputs) {
      Expectation& expectation = case_.expectations.emplace_back();
      if (value == absent_value) continue;
      expectation.declared_dtype = graph_.tensors[value].layout.dtype;
      expectation.declared_shape = graph_.tensors[value].layout.shape;
      if (golden.contains(value)) expectation.golden = Fill{golden.at(value)};
    }
    const auto layouts = infer();
    for (std::size_t slot = 0; slot < slots_.outputs.size(); ++slot) {
      const auto& layout = layouts[slot];
      if (!layout) continue;
      const GraphTensor& tensor = graph_.tensors[slots_.outputs[slot]];
      tensor.field.attempt([&] { settle_output(case_, slot, *layout); });
    }
  }

  // hipDNN's nodes take more dtypes than ONNX's. A graph that only breaks those rules is sound.
  std::vector<std::optional<Layout>> infer() const {
    const Field nodes = source_.graph.at("nodes");
    try {
      return nodes.attempt([&] { return output_layouts(case_); });
    } catch (const Error& error) {
      Case uniform = case_;
      for (auto& input : uniform.problem.inputs) {
        if (input && !input->constant) input->layout.dtype = DType::float32;
      }
      nodes.attempt([&] { return output_layouts(uniform); });
      throw Declined(error.what());
    }
  }

  Case& case_;
  const BundleSource& source_;
  Graph graph_;
  GraphSlots slots_;
  bool stored_inputs_ = false;
};

}  // namespace

void read_graph(Case& the_case, const BundleSource& source) {
  GraphReader(the_case, source).read();
}

}  // namespace opgauge
