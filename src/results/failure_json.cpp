#include "results/failure_json.hpp"

#include <functional>
#include <nlohmann/json.hpp>

#include "results/json_place.hpp"

namespace opgauge {
namespace {

template <class Value>
using FailureKey = std::pair<const char*, Value FailureRecord::*>;

constexpr std::array<FailureKey<std::string>, 10> failure_texts = {{
    {"stage", &FailureRecord::stage},
    {"guard", &FailureRecord::guard},
    {"regime", &FailureRecord::regime},
    {"cause", &FailureRecord::cause},
    {"accepted_by", &FailureRecord::accepted_by},
    {"output", &FailureRecord::output},
    {"pattern", &FailureRecord::pattern},
    {"access", &FailureRecord::access},
    {"source_line", &FailureRecord::source_line},
    {"traceback", &FailureRecord::traceback},
}};
constexpr std::array<FailureKey<std::optional<std::uint64_t>>, 2> failure_counts = {{
    {"count", &FailureRecord::count},
    {"address", &FailureRecord::address},
}};
constexpr std::array<FailureKey<Figure>, 3> failure_figures = {{
    {"max_absolute_error", &FailureRecord::max_absolute_error},
    {"max_relative_error", &FailureRecord::max_relative_error},
    {"max_ulp_error", &FailureRecord::max_ulp_error},
}};

Json element_to_json(const WrongElement& element) {
  Json json;
  json["index"] = element.index;
  json["got"] = element.got;
  json["expected"] = element.expected;
  json["inputs"] = Json::object();
  for (const auto& [name, value] : element.inputs) json["inputs"][name] = value;
  return json;
}

Json map_to_json(const ErrorMap& map) {
  Json json;
  json["rows"] = map.rows;
  json["columns"] = map.columns;
  json["cell_rows"] = map.cell_rows;
  json["cell_columns"] = map.cell_columns;
  json["cells"] = map.cells;
  return json;
}

WrongElement read_element(const JsonPlace& at) {
  return {at["index"].each(std::mem_fn(&JsonPlace::integer)), at["got"].text(),
          at["expected"].text(), at["inputs"].each_member(std::mem_fn(&JsonPlace::text))};
}

ErrorMap read_map(const JsonPlace& at) {
  return {at["rows"].integer(), at["columns"].integer(), at["cell_rows"].integer(),
          at["cell_columns"].integer(), at["cells"].each(std::mem_fn(&JsonPlace::text))};
}

}  // namespace

Json failure_to_json(const FailureRecord& record) {
  Json json;
  for (const auto& [key, member] : failure_texts) {
    json[key] = (record.*member).empty() ? Json() : Json(record.*member);
  }
  for (const auto& [key, member] : failure_counts) {
    const auto count = record.*member;
    json[key] = count ? Json(*count) : Json();
  }
  for (const auto& [key, member] : failure_figures) {
    const Figure figure = record.*member;
    json[key] = figure ? Json(*figure) : Json();
  }
  json["shape"] = record.count ? Json(record.shape) : Json();
  json["worst"] = Json::array();
  for (const WrongElement& one : record.worst) json["worst"].push_back(element_to_json(one));
  json["map"] = record.map ? map_to_json(*record.map) : Json();
  return json;
}

FailureRecord read_failure(const JsonPlace& at) {
  FailureRecord record;
  for (const auto& [key, member] : failure_texts) record.*member = at[key].text();
  for (const auto& [key, member] : failure_counts) record.*member = at[key].count();
  for (const auto& [key, member] : failure_figures) record.*member = at[key].figure();
  record.shape = at["shape"].each(std::mem_fn(&JsonPlace::integer));
  record.worst = at["worst"].each(read_element);
  if (const JsonPlace map = at["map"]; map.present()) record.map = read_map(map);
  return record;
}

}  // namespace opgauge
