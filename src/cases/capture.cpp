#include "cases/capture.hpp"

#include <cctype>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "cases/native/case_source.hpp"
#include "cases/native/node_reader.hpp"
#include "cases/npy.hpp"
#include "core/files.hpp"
#include "core/random.hpp"

namespace opgauge {
namespace {

Json real_to_json(double value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

Json element_to_json(const Tensor& tensor, std::int64_t index) {
  if (is_complex(tensor.dtype())) {
    return Json::array({real_to_json(tensor.parts().get(2 * index)),
                        real_to_json(tensor.parts().get(2 * index + 1))});
  }
  if (is_floating(tensor.dtype())) return real_to_json(tensor.get(index));
  const std::int64_t value = tensor.get_integer(index);
  return tensor.dtype() == DType::uint64 ? Json(std::uint64_t(value)) : Json(value);
}

// Null if the tensor is large, or if text would lose bits such as a NaN's payload.
Json listed_values(const Tensor& tensor) {
  if (tensor.size() > 256 || is_complex(tensor.dtype())) return nullptr;
  Json values = Json::array();
  Tensor reread(tensor.dtype(), tensor.shape());
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    values.push_back(element_to_json(tensor, i));
    if (is_floating(tensor.dtype())) {
      reread.set(i, std::isnan(tensor.get(i)) ? std::nan("") : tensor.get(i));
    } else {
      reread.set_integer(i, tensor.get_integer(i));
    }
  }
  return std::memcmp(reread.data(), tensor.data(), tensor.bytes()) == 0 ? values : nullptr;
}

Json tensor_to_json(const Layout& layout, const std::optional<Tensor>& values,
                    const std::filesystem::path& file) {
  Json tensor = {{"dtype", name_of(values ? values->dtype() : layout.dtype)}};
  if (values || layout.is_known()) tensor["shape"] = values ? values->shape() : layout.shape;
  if (!layout.strides.empty()) tensor["strides"] = layout.strides;
  if (!values) return tensor;
  if (Json listed = listed_values(*values); !listed.is_null()) {
    tensor["data"] = {{"kind", "values"}, {"values", std::move(listed)}};
  } else {
    write_npy(file, *values);
    tensor["data"] = {{"kind", "file"}, {"path", file.filename().string()}};
  }
  return tensor;
}

Json attribute_to_json(const Tensor& values) {
  Json listed = Json::array();
  for (std::int64_t i = 0; i < values.size(); ++i) listed.push_back(element_to_json(values, i));
  return {{"dtype", name_of(values.dtype())}, {"shape", values.shape()}, {"values", listed}};
}

template <class Value>
Json attribute_to_json(const Value& value) {
  return value;
}

void add_node_settings(Json& owner, const Node& node) {
  owner["op"] = node.op;
  owner["opset"] = node.opset;
  for (const auto& [name, attribute] : node.attributes) {
    Json& entry = owner["attrs"][name];
    std::visit([&entry](const auto& value) { entry = attribute_to_json(value); }, attribute);
    if (node.boolean_attributes.contains(name)) {
      // This visits a single value too.
      for (Json& item : entry) item = item != 0;
    }
    if (entry.is_number_float()) entry = real_to_json(entry.get<double>());
  }
}

Json input_to_json(const Case& the_case, std::size_t number, const Tensors& inputs,
                   const std::filesystem::path& home) {
  const auto [operand, fill] = input_at(the_case, number);
  Json tensor =
      tensor_to_json(operand->layout, inputs.at(number), home / fmt::format("input{}.npy", number));
  if (operand->is_weight || std::ranges::count(the_case.variable_inputs, number) > 0) {
    tensor["constant"] = operand->is_weight;
  }
  if (const auto& domain = fill->domain) {
    tensor["domain"] = Json::array({real_to_json(domain->low), real_to_json(domain->high)});
  }
  return tensor;
}

// By value number. A single node's tensors must bear the op's names.
std::vector<std::string> value_names(const Problem& problem) {
  const OpSchema* schema = find_schema(problem);
  std::vector<std::string> names;
  const auto add = [&](const Operands& operands, const std::vector<OperandSchema>* known) {
    for (std::size_t slot = 0; slot < operands.size(); ++slot) {
      const auto& operand = operands[slot];
      std::string& name = names.emplace_back(operand ? operand->name : "");
      const bool is_fixed = known && slot < known->size() && !(*known)[slot].variadic;
      if (is_fixed && find_operand(*known, name) != slot) name = (*known)[slot].names.front();
      if (name.empty()) name = fmt::format("value{}", names.size() - 1);
    }
  };
  add(problem.inputs, schema ? &schema->inputs : nullptr);
  add(problem.outputs, schema ? &schema->outputs : nullptr);
  return names;
}

Json nodes_to_json(const std::vector<Node>& nodes, const std::vector<std::string>& names) {
  const auto name_all = [&](const std::vector<int>& values) {
    Json list = Json::array();
    for (const int value : values) {
      list.push_back(value == absent_value       ? Json()
                     : value < std::ssize(names) ? Json(names[value])
                                                 : Json(fmt::format("value{}", value)));
    }
    return list;
  };
  Json list = Json::array();
  for (const Node& node : nodes) {
    Json& entry = list.emplace_back();
    add_node_settings(entry, node);
    entry["inputs"] = name_all(node.inputs);
    entry["outputs"] = name_all(node.outputs);
  }
  return list;
}

// The stored inputs need none of it, but the guards' other values do.
Json derivation_to_json(const Case& the_case, std::vector<std::string> names, const Tensors& inputs,
                        const std::filesystem::path& home) {
  Json derive;
  names.resize(the_case.problem.inputs.size());
  for (const Derivation::Source& source : the_case.derivation.sources) {
    derive["inputs"][source.operand.name] = input_to_json(the_case, names.size(), inputs, home);
    names.push_back(source.operand.name);
  }
  derive["nodes"] = nodes_to_json(the_case.derivation.nodes, names);
  return derive;
}

void add_policies(Json& file, Json& entry, const Case& the_case) {
  if (!the_case.preset.empty()) entry["preset"] = the_case.preset;
  if (!the_case.tier.empty()) entry["tier"] = the_case.tier;
  if (!the_case.tags.empty()) entry["tags"] = the_case.tags;
  if (the_case.expect_error) entry["expectError"] = true;
  const auto& features = the_case.required_cpu_features;
  if (!features.empty()) entry["requires"]["cpu_features"] = features;
  if (!the_case.required_device.empty()) entry["requires"]["device"] = the_case.required_device;
  for (std::size_t i = 0; i < std::min<std::size_t>(the_case.skip_native.size(), 2); ++i) {
    const SkipNative& marker = the_case.skip_native[i];
    (i == 0 ? entry : file)["skip_native"] = {{"vendors", marker.vendors},
                                              {"reason", marker.reason}};
  }
  if (the_case.primary) entry["bench"]["primary"] = true;
}

}  // namespace

std::filesystem::path capture_case(const Case& the_case, const Tensors& inputs,
                                   const Tensors& golden, const std::filesystem::path& folder) {
  const Problem& problem = the_case.problem;
  const std::filesystem::path home = folder / folder_name_for(the_case.full_name());
  const std::vector<std::string> names = value_names(problem);
  Json file = {{"version", 1}};
  Json entry = {{"name", the_case.name}};
  if (problem.nodes.size() == 1) {
    add_node_settings(entry, problem.nodes.front());
  } else {
    entry["nodes"] = nodes_to_json(problem.nodes, names);
  }
  add_policies(file, entry, the_case);
  if (const auto precision = the_case.precision_before_config.value_or(problem.precision)) {
    entry["precision"] = info_of(*precision).name;
  }
  for (const Dim& dim : the_case.dims) entry["dims"][dim.name] = dim.value;

  for (std::size_t slot = 0; slot < problem.inputs.size(); ++slot) {
    if (problem.inputs[slot]) {
      entry["inputs"][names[slot]] = input_to_json(the_case, slot, inputs, home);
    }
  }
  if (!the_case.derivation.nodes.empty()) {
    entry["derive"] = derivation_to_json(the_case, names, inputs, home);
  }
  for (std::size_t slot = 0; slot < problem.outputs.size(); ++slot) {
    const auto& output = problem.outputs[slot];
    if (!output) continue;
    Json tensor = tensor_to_json(output->layout, slot < golden.size() ? golden[slot] : std::nullopt,
                                 home / fmt::format("output{}.npy", slot));
    if (output->alias) tensor["alias"] = names[*output->alias];
    if (slot < the_case.expectations.size()) {
      const Expectation& expectation = the_case.expectations[slot];
      const auto tolerance = expectation.tolerance_before_config.value_or(expectation.tolerance);
      if (tolerance && tolerance->rms) {
        tensor["rmsTolerance"] = *tolerance->rms;
      } else if (tolerance) {
        tensor.update({{"tolerance", tolerance->absolute}, {"relTolerance", tolerance->relative}});
      }
    }
    entry["outputs"][names[problem.inputs.size() + slot]] = std::move(tensor);
  }
  if (const auto bytes = evaluate_stated_bytes(the_case, golden)) entry["bench"]["bytes"] = *bytes;
  for (const MetricAmount& metric : evaluate_metrics(the_case, golden)) {
    entry["bench"]["metrics"].push_back(
        {{"type", metric.type}, {"name", metric.name}, {"value", metric.amount}});
  }

  file["cases"].push_back(std::move(entry));
  write_file_atomically(home / "case.json",
                        file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  return home / "case.json";
}

std::filesystem::path save_case(const Case& the_case, const std::function<Tensors()>& inputs,
                                const std::filesystem::path& folder) {
  bool reads_files = false;
  for (const Fill& fill : fills_of(the_case)) {
    reads_files = reads_files || std::holds_alternative<fills::NpyFile>(fill.recipe);
  }
  if (!the_case.source || reads_files) return capture_case(the_case, inputs(), {}, folder);
  std::filesystem::path file = folder / folder_name_for(the_case.full_name()) / "case.json";
  write_file_atomically(file, the_case.source->text());
  return file;
}

std::string folder_name_for(const std::string& name) {
  std::string safe = name.substr(0, 200);
  for (char& c : safe) {
    const bool plain =
        std::isalnum(static_cast<unsigned char>(c)) != 0 ||
        (&c != safe.data() && std::string_view("._-+=").find(c) != std::string::npos);
    if (!plain) c = '_';
  }
  if (safe == name) return name;
  std::uint64_t hash = 0;
  for (const char c : name) hash = random_bits(hash, static_cast<unsigned char>(c));
  return fmt::format("{}-{:012x}", safe, hash >> 16);
}

}  // namespace opgauge
