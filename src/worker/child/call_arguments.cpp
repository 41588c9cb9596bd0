#include "worker/child/call_arguments.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "expr/expression.hpp"
#include "ops/op.hpp"

namespace opgauge {
namespace {

std::vector<double> as_numbers(const Shape& integers) {
  return {integers.begin(), integers.end()};
}

Expression::Value formula_value_of(const Attribute& attribute) {
  if (const auto* value = std::get_if<std::int64_t>(&attribute)) return static_cast<double>(*value);
  if (const auto* value = std::get_if<double>(&attribute)) return *value;
  if (const auto* value = std::get_if<std::string>(&attribute)) return *value;
  if (const auto* value = std::get_if<Shape>(&attribute)) return as_numbers(*value);
  if (const auto* value = std::get_if<Tensor>(&attribute)) return value->to_doubles();
  return std::get<std::vector<double>>(attribute);
}

// C has no name for the others, and holds their bits in unsigned integers.
bool may_point_to(DType declared, DType actual) {
  if (declared == actual || declared == part_of(actual)) return true;
  const bool holds_bits =
      is_integer(declared) && (!is_signed_integer(declared) || size_of(declared) == 1);
  const bool is_byte = actual == DType::boolean || is_narrow_float(actual);
  return holds_bits && (is_sub_byte(actual) || (is_byte && size_of(declared) == 1));
}

class CallBinder {
 public:
  CallBinder(const FunctionCall& call, const Problem& problem, int threads)
      : call_(call), problem_(problem), operands_(problem.inputs), environment_(problem.scalars) {
    operands_.insert(operands_.end(), problem.outputs.begin(), problem.outputs.end());
    name_tensors();
    add_attributes();
    environment_.try_emplace("threads", static_cast<double>(threads));
  }

  CallArguments bind() const {
    if (!call_.condition.empty() && evaluate(call_.condition) == 0) {
      fail<Declined>("the call is only for {}", call_.condition);
    }
    CallArguments bound;
    for (const CallArgument& argument : call_.arguments) {
      const bool is_tensor = argument.kind == CallArgument::Kind::tensor;
      bound.tensors.push_back(is_tensor ? tensor_for(argument) : absent_value);
    }
    check_coverage(bound.tensors);
    for (const CallArgument& argument : call_.arguments) {
      bound.values.push_back(value_of(argument));
      if (argument.kind == CallArgument::Kind::workspace)
        bound.workspace_bytes = count(argument.text);
    }
    for (std::size_t axis = 0; axis < call_.groups.size(); ++axis) {
      bound.groups.at(axis) = count(call_.groups[axis]);
    }
    for (std::size_t axis = 0; axis < call_.group_size.size(); ++axis) {
      bound.group_size.at(axis) = count(call_.group_size[axis]);
    }
    if (!call_.shared_bytes.empty()) bound.shared_bytes = count(call_.shared_bytes);
    return bound;
  }

  std::vector<std::string> blind_spots() const {
    std::vector<std::string> spots;
    const std::set<std::string> read = names_read();
    for (const Node& node : problem_.nodes) {
      const Attributes defaults = attributes_with_defaults({.op = node.op, .opset = node.opset});
      for (const auto& [name, value] : node.attributes) {
        const auto usual = defaults.find(name);
        if (read.contains("attrs." + name) ||
            (usual != defaults.end() && formula_value_of(usual->second) == formula_value_of(value)))
          continue;
        spots.push_back(fmt::format(
            "the call does not read attrs.{}, which this case sets; pass it, or test it with 'if'",
            name));
      }
    }
    for (const CallArgument& argument : call_.arguments) {
      const auto found = numbers_.find(argument.text);
      if (argument.kind != CallArgument::Kind::tensor || !argument.dtype.empty() ||
          found == numbers_.end())
        continue;
      const Operand* operand = operand_of(found->second);
      if (operand == nullptr || operand->layout.dtype == DType::float32) continue;
      spots.push_back(fmt::format(
          "'{0}' is {1}, and the call takes any dtype there; 'float* {0}' would decline others",
          argument.text, name_of(operand->layout.dtype)));
      break;
    }
    return spots;
  }

 private:
  // By the case's names first, then by the op's, and last as x or a, b and y.
  void name_tensors() {
    const int inputs = static_cast<int>(problem_.inputs.size());
    for (int number = 0; number < std::ssize(operands_); ++number) {
      if (const auto& operand = operands_[number]) numbers_.try_emplace(operand->name, number);
    }
    if (const OpSchema* schema = find_schema(problem_)) {
      add_names(schema->inputs, problem_.inputs, 0);
      add_names(schema->outputs, problem_.outputs, inputs);
    }
    numbers_.try_emplace("y", inputs);
    if (inputs > 0) numbers_.insert({{"x", 0}, {"a", 0}});
    if (inputs > 1) numbers_.try_emplace("b", 1);
    for (auto& [name, number] : numbers_) {
      const Operand* operand = operand_of(number);
      if (operand == nullptr) number = absent_value;
      environment_["present." + name] = operand != nullptr ? 1.0 : 0.0;
      if (operand == nullptr || !operand->layout.is_known()) continue;
      environment_["shapes." + name] = as_numbers(operand->layout.shape);
      environment_["strides." + name] = as_numbers(operand->layout.explicit_strides());
      if (operand->constant) environment_["values." + name] = operand->constant->to_doubles();
    }
  }

  void add_names(const std::vector<OperandSchema>& schemas, const Operands& operands, int first) {
    for (int slot = 0; slot < std::ssize(schemas); ++slot) {
      const std::vector<std::string>& names = schemas[slot].names;
      const Operand* operand = slot < std::ssize(operands) ? operand_of(first + slot) : nullptr;
      if (operand != nullptr && std::ranges::count(names, operand->name) == 0) continue;
      for (const std::string& name : names) {
        for (const std::string& spelling : {name, lower_case(name)}) {
          numbers_.try_emplace(spelling, operand != nullptr ? first + slot : absent_value);
        }
      }
    }
  }

  void add_attributes() {
    for (const Node& node : problem_.nodes) {
      environment_.try_emplace("opset", static_cast<double>(node.opset));
      for (const auto& [name, value] : attributes_with_defaults(node)) {
        environment_["attrs." + name] = formula_value_of(value);
      }
    }
  }

  const Operand* operand_of(int number) const {
    if (number < 0 || number >= std::ssize(operands_)) return nullptr;
    const auto& operand = operands_[number];
    return operand ? &*operand : nullptr;
  }

  std::set<std::string> names_read() const {
    std::set<std::string> names;
    for (const std::string& formula : call_.formulas()) {
      for (const std::string& name : Expression::parse(formula).names()) names.insert(name);
    }
    return names;
  }

  bool reads_strides_of(int number) const {
    const std::set<std::string> read = names_read();
    return std::ranges::any_of(numbers_, [&](const auto& named) {
      return named.second == number && read.contains("strides." + named.first);
    });
  }

  // An op such as Max takes any number of inputs.
  bool is_missing_second_input(const std::string& name) const {
    const OpSchema* schema = find_schema(problem_);
    return name == "b" && !numbers_.contains(name) && schema != nullptr &&
           std::ranges::any_of(schema->inputs, &OperandSchema::variadic);
  }

  int tensor_for(const CallArgument& argument) const {
    if (is_missing_second_input(argument.text)) fail<Declined>("the call takes two inputs");
    const auto found = numbers_.find(argument.text);
    if (found == numbers_.end()) {
      std::vector<std::string> names;
      for (const auto& operand : operands_) {
        if (operand) names.push_back(operand->name);
      }
      const bool is_number = environment_.contains(argument.text);
      fail("the call's '{}' is no tensor of this case{}", argument.text,
           is_number ? "; give a number its type, as 'long " + argument.text + "'"
                     : suggestion(argument.text, names));
    }
    const Operand* operand = operand_of(found->second);
    if (operand == nullptr) return absent_value;
    const Layout& layout = operand->layout;
    if (!argument.dtype.empty() && !may_point_to(parse_dtype(argument.dtype), layout.dtype)) {
      fail<Declined>("'{}' is {}, and the function takes {}", argument.text, name_of(layout.dtype),
                     argument.dtype);
    }
    if (!layout.is_known()) {
      fail<Declined>("the call needs a \"shape\" for output '{}' in the case", operand->name);
    }
    if (!layout.is_dense() && !reads_strides_of(found->second)) {
      fail<Declined>("'{0}' is not dense, and the call does not read strides.{0}", argument.text);
    }
    return found->second;
  }

  // A function that is not given a tensor cannot be wrong about it.
  void check_coverage(const std::vector<int>& passed) const {
    const auto is_passed = [&](std::size_t number) {
      return std::ranges::count(passed, static_cast<int>(number)) > 0;
    };
    std::vector<bool> is_covered(operands_.size());
    for (std::size_t number = 0; number < operands_.size(); ++number) {
      const auto& operand = operands_[number];
      const auto alias = operand ? operand->alias : std::nullopt;
      is_covered[number] =
          !operand || operand->constant || is_passed(number) || (alias && is_passed(*alias));
      if (alias && is_passed(number)) is_covered[*alias] = true;
    }
    const auto left_out = std::ranges::find(is_covered, false);
    if (left_out == is_covered.end()) return;
    fail<Declined>("the call does not pass '{}'",
                   operands_[left_out - is_covered.begin()].value().name);
  }

  // No misspelling: the op has such an operand or attribute, and this case gives it no value.
  bool is_left_unset(const std::string& name) const {
    const std::size_t dot = name.find('.');
    if (dot == std::string::npos || environment_.contains(name)) return false;
    const std::string stem = name.substr(dot + 1);
    const bool is_of_tensor =
        name.starts_with("shapes.") || name.starts_with("strides.") || name.starts_with("values.");
    if (is_of_tensor && (numbers_.contains(stem) || is_missing_second_input(stem))) return true;
    const OpSchema* schema = find_schema(problem_);
    return (is_of_tensor || name.starts_with("attrs.")) && schema != nullptr &&
           std::ranges::count(schema->attributes, stem, &AttributeSchema::name) > 0;
  }

  double evaluate(const std::string& formula) const {
    const Expression expression = Expression::parse(formula);
    try {
      return expression.evaluate(environment_);
    } catch (const Error& error) {
      for (const std::string& name : expression.names()) {
        if (is_left_unset(name)) fail<Declined>("the case gives no {} for the call", name);
      }
      fail("the call's '{}', {}", formula, error.what());
    }
  }

  double whole_value(const std::string& formula, DType dtype) const {
    const double value = evaluate(formula);
    if (value != std::floor(value) || value < lowest_of(dtype) || value > largest_of(dtype)) {
      fail<Declined>("the call's '{}' is {}, which {} cannot hold", formula, value, name_of(dtype));
    }
    return value;
  }

  std::size_t count(const std::string& formula) const {
    return static_cast<std::size_t>(whole_value(formula, DType::uint64));
  }

  double value_of(const CallArgument& argument) const {
    if (argument.kind == CallArgument::Kind::local)
      return whole_value(argument.text, DType::uint32);
    if (argument.kind != CallArgument::Kind::scalar) return 0;
    const DType dtype = argument.dtype.empty() ? DType::float64 : parse_dtype(argument.dtype);
    const auto named = environment_.find(argument.text);
    const auto* word =
        named != environment_.end() ? std::get_if<std::string>(&named->second) : nullptr;
    if (word != nullptr && dtype == DType::int8) return word->c_str()[0];
    return is_integer(dtype) ? whole_value(argument.text, dtype) : evaluate(argument.text);
  }

  const FunctionCall& call_;
  const Problem& problem_;
  Operands operands_;
  std::map<std::string, int> numbers_;
  Expression::Environment environment_;
};

}  // namespace

CallArguments arguments_for(const FunctionCall& call, const Problem& problem, int threads) {
  return CallBinder(call, problem, threads).bind();
}

std::vector<std::string> blind_spots_of(const FunctionCall& call, const Problem& problem) {
  return CallBinder(call, problem, 1).blind_spots();
}

}  // namespace opgauge
