#include "cases/native/derive_reader.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cases/native/node_reader.hpp"
#include "cases/native/tensor_reader.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

class DerivationReader {
 public:
  DerivationReader(const Case& the_case, const Field& field) : case_(the_case), field_(field) {
    for (const auto& input : the_case.problem.inputs) names_.push_back(input ? input->name : "");
  }

  // They are read as the inputs of an op of which nothing is known.
  void read_sources(const std::filesystem::path& suite_folder) {
    const auto inputs = field_.find("inputs");
    if (!inputs) return;
    const Json alone = {{"inputs", inputs->json()}};
    Case holder{.op = "derive"};
    read_problem(holder, field_.replaced_by(alone), {holder.op}, suite_folder);
    for (std::size_t slot = 0; slot < holder.fills.size(); ++slot) {
      const Operand& source = holder.problem.inputs[slot].value();
      if (std::ranges::count(names_, source.name) > 0) {
        inputs->at(source.name).fail("the case has an input of this name; use another");
      }
      names_.push_back(source.name);
      derivation_.sources.push_back({source, holder.fills[slot]});
    }
  }

  Derivation read_nodes(int opset) && {
    const std::vector<Field> nodes = field_.at("nodes").items();
    has_value_.assign(names_.size(), true);
    for (const Field& node : nodes) {
      for (const Field& name : node.at("outputs").items()) {
        const std::size_t value = name.is_string() ? number_of(name) : names_.size();
        if (value < case_.problem.inputs.size()) has_value_[value] = false;
      }
    }
    for (const Field& node : nodes) {
      derivation_.nodes.push_back(read_node(
          node, opset, [this](const Field& name) { return read(name); },
          [this](const Field& name) { return write(name); }));
    }
    for (const auto& [value, name] : unread_) {
      const std::vector<std::string> inputs(names_.begin(),
                                            names_.begin() + std::ssize(case_.problem.inputs));
      name.fail("{} is neither an input of the case nor read by a later node{}", name.excerpt(),
                suggestion(name.string(), inputs));
    }
    derivation_.value_count = names_.size();
    derivation_.place = field_.place();
    return std::move(derivation_);
  }

 private:
  std::size_t number_of(const Field& name) const {
    return name.string().empty() ? names_.size()
                                 : std::ranges::find(names_, name.string()) - names_.begin();
  }

  int read(const Field& name) {
    const std::size_t value = number_of(name);
    if (value == names_.size()) {
      name.fail("{} is neither an input nor an earlier node's output{}", name.excerpt(),
                suggestion(name.string(), names_));
    }
    if (!has_value_[value])
      name.fail("{} is computed only later; reorder the nodes", name.excerpt());
    unread_.erase(value);
    return static_cast<int>(value);
  }

  int write(const Field& name) {
    const std::size_t value = number_of(name);
    if (value == names_.size()) {
      names_.push_back(name.string());
      has_value_.push_back(false);
      unread_.emplace(value, name);
    }
    if (has_value_[value]) name.fail("{} has a value already; use another name", name.excerpt());
    if (value < case_.problem.inputs.size() && case_.problem.inputs[value].value().constant) {
      name.fail("{} decides a shape, so it cannot be computed", name.excerpt());
    }
    has_value_[value] = true;
    return static_cast<int>(value);
  }

  const Case& case_;
  const Field& field_;
  Derivation derivation_;
  std::vector<std::string> names_;  // by value number
  std::vector<bool> has_value_;
  std::map<std::size_t, Field> unread_;  // of the values that only join nodes
};

}  // namespace

Derivation read_derivation(const Case& the_case, const Field& field, int opset,
                           const std::filesystem::path& suite_folder) {
  field.warn_of_other_keys({"inputs", "nodes"});
  DerivationReader reader(the_case, field);
  reader.read_sources(suite_folder);
  return std::move(reader).read_nodes(opset);
}

}  // namespace opgauge
