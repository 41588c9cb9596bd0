#include "cases/native/dims_reader.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "expr/expression.hpp"

namespace opgauge {
namespace {

constexpr std::size_t most_dims = 64;
// A longer list of values is data, and is not searched for formulas.
constexpr std::size_t most_formula_items = 64;

// Numbers may be written as strings too, "NaN" and "-Infinity" among them.
bool is_formula(const Field& field) {
  if (field.is_object()) return field.has_key("formula");
  if (!field.is_string()) return false;
  const std::string text(trim(field.string()));
  char* end = nullptr;
  std::strtod(text.c_str(), &end);
  return *end != '\0';
}

Expression read_formula(const Field& field) {
  const std::string text = (field.is_object() ? field.at("formula") : field).string();
  return field.attempt([&] { return Expression::parse(text); });
}

class Bindings {
 public:
  void bind(const std::string& name, std::int64_t value) {
    values_[name] = static_cast<double>(value);
  }

  bool can_evaluate(const Field& field) const { return !is_formula(field) || !unbound_in(field); }

  double evaluate(const Field& field) const {
    if (const auto name = unbound_in(field)) {
      std::vector<std::string> known;
      for (const auto& entry : values_) known.push_back(entry.first);
      field.fail("the dim '{}' is unbound: give it a value in 'dims'{}", *name,
                 suggestion(*name, known));
    }
    const Expression formula = read_formula(field);
    return field.attempt([&] { return formula.evaluate(values_); });
  }

  std::int64_t integer(const Field& field) const {
    if (!is_formula(field)) return field.integer();
    const double value = evaluate(field);
    if (value == std::floor(value) && std::abs(value) <= 0x1p53) {
      return static_cast<std::int64_t>(value);
    }
    field.fail(
        "{} is {} with these dims, and not a whole number; change them, and keep them so "
        "with \"multipleOf\"",
        field.excerpt(), value);
  }

 private:
  std::optional<std::string> unbound_in(const Field& field) const {
    for (const std::string& name : read_formula(field).names()) {
      if (!values_.contains(name)) return name;
    }
    return std::nullopt;
  }

  Expression::Environment values_;
};

Field value_of_dim(const Field& entry) {
  const bool has_rules = entry.is_object() && !is_formula(entry);
  if (has_rules) entry.warn_of_other_keys({"value", "multipleOf", "min", "max"});
  if (entry.is_null() || (has_rules && !entry.find("value"))) {
    entry.fail("the dim '{}' is unbound: give it a 'value'", entry.key());
  }
  return has_rules ? entry.at("value") : entry;
}

void check_dim_name(const Field& entry) {
  const std::string& name = entry.key();
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (!std::ranges::all_of(name, is_plain) || !is_formula(entry.replaced_by(Json(name))) ||
      std::isdigit(static_cast<unsigned char>(name[0])) != 0) {
    entry.fail("a dim's name has letters, digits and '_', and does not read as a number");
  }
}

Dim read_dim(const Field& entry, const Bindings& bindings) {
  const Field value = value_of_dim(entry);
  Dim dim{entry.key(), bindings.integer(value), !is_formula(value)};
  if (dim.value < 0) value.fail("an extent cannot be negative, and this is {}", dim.value);
  if (!entry.is_object()) return dim;
  if (const auto step = entry.find("multipleOf")) {
    dim.multiple_of = bindings.integer(*step);
    if (dim.multiple_of < 1) step->fail("it must be at least 1");
    if (dim.value % dim.multiple_of != 0) {
      entry.fail("the dim contradicts itself: {} is no multiple of {}", dim.value, dim.multiple_of);
    }
  }
  if (const auto least = entry.find("min")) {
    dim.least = bindings.integer(*least);
    if (dim.value < dim.least) {
      entry.fail("the dim contradicts itself: {} is below its 'min' of {}", dim.value, dim.least);
    }
  }
  if (const auto most = entry.find("max")) {
    dim.most = bindings.integer(*most);
    if (dim.value > dim.most) {
      entry.fail("the dim contradicts itself: {} is above its 'max' of {}", dim.value, dim.most);
    }
  }
  return dim;
}

// Each formula may name any other dim, so those that can be worked out go first.
Bindings bind_dims(std::vector<Field> entries) {
  Bindings bindings;
  while (!entries.empty()) {
    const auto next = std::ranges::find_if(
        entries, [&](const Field& entry) { return bindings.can_evaluate(value_of_dim(entry)); });
    if (next == entries.end()) break;
    bindings.bind(next->key(), bindings.integer(value_of_dim(*next)));
    entries.erase(next);
  }
  // A name that no entry has is the likelier fault, so those that are left count as bound.
  for (const Field& entry : entries) bindings.bind(entry.key(), 1);
  for (const Field& entry : entries) bindings.evaluate(value_of_dim(entry));
  if (!entries.empty())
    entries.front().fail("the dim is unbound: its formula leads back to itself");
  return bindings;
}

class FormulaFinder {
 public:
  explicit FormulaFinder(const std::vector<Dim>& dims) : dims_(dims) {
    for (const Dim& dim : dims) bindings_.bind(dim.name, dim.value);
  }

  // Of a case, of its `derive`, or of one of their nodes.
  void search(const Field& owner, const Json::json_pointer& at) {
    if (!owner.is_object()) return;
    for (const Field& member : owner.members()) {
      const std::string& key = member.key();
      if (key == "derive") search(member, at / key);
      for (std::size_t i = 0; key == "nodes" && member.is_list() && i < member.size(); ++i) {
        search(member.item(i), at / key / i);
      }
      const bool has_tensors = key == "inputs" || key == "outputs";
      if (!member.is_object() || !(has_tensors || key == "attrs" || key == "args")) continue;
      for (const Field& entry : member.members()) {
        const Json::json_pointer place = at / key / entry.key();
        has_tensors ? search_tensor(entry, place) : search_attribute(entry, place);
      }
    }
  }

  std::vector<std::pair<Json::json_pointer, Json>> found;

 private:
  void search_tensor(const Field& tensor, const Json::json_pointer& at) {
    static const std::vector<std::string_view> numeric = {
        "domain", "min", "max",  "count", "value",  "values",  "start",
        "end",    "mod", "step", "scale", "offset", "repeats", "sharedPrefix"};
    if (!tensor.is_object()) return;
    for (const Field& member : tensor.members()) {
      const std::string& key = member.key();
      if (key == "data") search_tensor(member, at / key);
      const bool whole = key == "shape" || key == "strides";
      if (!whole && (dims_.empty() || std::ranges::count(numeric, key) == 0)) continue;
      for_each_formula(member, at / key, [&](const Field& formula) {
        return whole ? Json(bindings_.integer(formula)) : number_of(formula);
      });
    }
  }

  // An attribute may be a string of its own, so a formula must be marked, or be its own name.
  void search_attribute(const Field& entry, const Json::json_pointer& at) {
    const bool names_itself = entry.is_string() && entry.string() == entry.key() &&
                              std::ranges::count(dims_, entry.key(), &Dim::name) > 0;
    if (entry.is_string() && !names_itself) return;
    if (entry.is_list() && dims_.empty()) return;
    for_each_formula(entry, at, [&](const Field& formula) { return number_of(formula); });
  }

  template <class Resolve>
  void for_each_formula(const Field& field, const Json::json_pointer& at, Resolve resolve) {
    if (is_formula(field)) found.emplace_back(at, resolve(field));
    if (!field.is_list() || field.size() > most_formula_items) return;
    for (std::size_t i = 0; i < field.size(); ++i) for_each_formula(field.item(i), at / i, resolve);
  }

  Json number_of(const Field& formula) const {
    const double value = bindings_.evaluate(formula);
    const bool whole = value == std::floor(value) && std::abs(value) <= 0x1p53;
    return whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
  }

  const std::vector<Dim>& dims_;
  Bindings bindings_;
};

}  // namespace

std::vector<Dim> read_dims(const Field& the_case) {
  const auto field = the_case.find("dims");
  if (!field) return {};
  const std::vector<Field> entries = field->members();
  if (entries.size() > most_dims) field->fail("a case has at most {} dims", most_dims);
  for (const Field& entry : entries) check_dim_name(entry);
  const Bindings bindings = bind_dims(entries);
  std::vector<Dim> dims;
  dims.reserve(entries.size());
  for (const Field& entry : entries) dims.push_back(read_dim(entry, bindings));
  return dims;
}

Json with_formulas_resolved(const Field& the_case, const std::vector<Dim>& dims) {
  FormulaFinder finder(dims);
  finder.search(the_case, Json::json_pointer());
  if (finder.found.empty()) return {};
  Json resolved = the_case.json();
  for (auto& [place, number] : finder.found) resolved[place] = std::move(number);
  return resolved;
}

void set_dim(Json& the_case, const std::string& name, Json value) {
  Json& dim = the_case["dims"][name];
  const bool has_rules = dim.is_object() && !dim.contains("formula");
  (has_rules ? dim["value"] : dim) = std::move(value);
}

}  // namespace opgauge
