#include "cases/native/metrics_reader.hpp"

#include "core/text.hpp"

namespace opgauge {
namespace {

void read_scalars(Case& the_case, const Field& field) {
  for (const Dim& dim : the_case.dims) {
    for (const char* prefix : {"", "dims."}) {
      the_case.problem.scalars[prefix + dim.name] = static_cast<double>(dim.value);
    }
  }
  for (const std::string key : {"attrs", "vars", "args"}) {
    const auto group = field.find(key);
    if (!group || !group->is_object()) continue;
    for (const Field& entry : group->members()) {
      Expression::Value value;
      if (entry.is_number() || entry.is_boolean()) {
        value = entry.number();
      } else if (entry.is_string()) {
        value = entry.string();
      } else if (entry.is_list()) {
        std::vector<double> numbers;
        for (const Field& item : entry.items()) {
          if (item.is_number()) numbers.push_back(item.number());
        }
        value = std::move(numbers);
      } else {
        continue;
      }
      the_case.problem.scalars[(key == "attrs" ? "attrs." : "args.") + entry.key()] =
          std::move(value);
    }
  }
}

Metric read_amount(const std::string& name, const std::string& type, const Field& value) {
  const std::string text = value.is_number() ? value.excerpt() : value.string();
  return {name, type, value.attempt([&] { return Expression::parse(text); }), value.place()};
}

void read_metric(Case& the_case, const Field& field) {
  field.warn_of_other_keys({"type", "value", "name"});
  const std::string type = lower_case(trim(field.at("type").string()));
  if (type != "bandwidth" && type != "gflops") {
    return field.at("type").warn(fmt::format("a metric of the unknown type '{}' is ignored{}", type,
                                             suggestion(type, {"bandwidth", "gflops"})));
  }
  const auto name = field.find("name");
  the_case.metrics.push_back(read_amount(name ? name->string() : type, type, field.at("value")));
}

}  // namespace

void read_metrics(Case& the_case, const Field& field) {
  read_scalars(the_case, field);
  const auto bench = field.find("bench");
  const auto metrics = bench ? bench->find("metrics") : std::nullopt;
  const auto bytes = bench ? bench->find("bytes") : std::nullopt;
  if (!metrics && !bytes) return;
  if (bytes) the_case.stated_bytes = read_amount("bytes", "bandwidth", *bytes);
  for (const Field& metric : metrics ? metrics->items() : std::vector<Field>{}) {
    read_metric(the_case, metric);
  }
  check_metrics(the_case);
}

}  // namespace opgauge
