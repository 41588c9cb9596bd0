#include <cmath>
#include <nlohmann/json.hpp>

#include "results/document.hpp"
#include "results/failure_json.hpp"
#include "results/figures.hpp"

namespace opgauge {
namespace {

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

template <class Number>
Json number_or_null(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

Json interval_or_null(const std::optional<Interval>& interval) {
  return interval ? Json::array({interval->low, interval->high}) : Json();
}

template <class Value>
Json object_of(const NamedValues<Value>& values) {
  Json object = Json::object();
  for (const auto& [name, value] : values) object[name] = value;
  return object;
}

template <class Item, class Write>
Json list_of(const std::vector<Item>& items, Write write) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(write(item));
  return list;
}

// At any depth. Lists that differ in length have no items that belong together.
void add_unknown_keys(const Json& source, Json& written) {
  if (source.is_object() && written.is_object()) {
    for (const auto& [key, value] : source.items()) {
      if (written.contains(key)) {
        add_unknown_keys(value, written[key]);
      } else {
        written[key] = value;
      }
    }
  } else if (source.is_array() && written.is_array() && source.size() == written.size()) {
    for (std::size_t i = 0; i < source.size(); ++i) add_unknown_keys(source[i], written[i]);
  }
}

void write_status(const Outcome& outcome, Json& json) {
  json["status"] = name_of(outcome.status);
  json["reason"] = text_or_null(outcome.reason);
  json["device"] = text_or_null(outcome.device);
  json["launch_included"] = text_or_null(outcome.launch_included);
}

void write_samples_and_intervals(const Outcome& outcome, Json& json) {
  json["latency_interval_ms"] = interval_or_null(outcome.latency_interval_ms);
  json["speedup_interval"] = interval_or_null(outcome.speedup_interval);
  json["samples_ms"] =
      list_of(outcome.samples_ms, [](double sample) { return sample > 0 ? Json(sample) : Json(); });
}

Json baseline_to_json(const Outcome& baseline) {
  Json json;
  json["engine"] = baseline.engine;
  write_status(baseline, json);
  for (const FigureRow& row : figure_rows()) {
    if (const auto member = row.baseline_member()) json[row.key] = number_or_null(baseline.*member);
  }
  write_samples_and_intervals(baseline, json);
  return json;
}

Json figure_to_json(const FigureRow& row, Figure figure) {
  const double value = figure.value_or(NAN);
  const bool is_whole = std::abs(value) < 0x1p53 && value == std::floor(value);
  if (row.unit == FigureUnit::count && is_whole) return static_cast<std::int64_t>(value);
  return number_or_null(figure);
}

Json input_to_json(const CaseInput& input) {
  Json json;
  json["name"] = input.name;
  json["dtype"] = input.dtype;
  json["shape"] = input.shape;
  json["constant"] = input.constant;
  return json;
}

Json metric_to_json(const MetricResult& metric) {
  Json json;
  json["name"] = metric.name;
  json["type"] = metric.type;
  json["value"] = number_or_null(metric.value);
  json["unit"] = metric.unit;
  return json;
}

Json kernel_to_json(const KernelResources& kernel) {
  Json json;
  json["name"] = kernel.name;
  for (const auto& [key, member] : kernel_resource_keys) json[key] = number_or_null(kernel.*member);
  return json;
}

Json profile_to_json(const CaseProfile& profile) {
  const auto entry_to_json = [](const ProfileEntry& entry) {
    return Json{{"place", entry.place}, {"file", text_or_null(entry.file)}, {"share", entry.share}};
  };
  Json json;
  json["functions"] = list_of(profile.functions, entry_to_json);
  json["lines"] = list_of(profile.lines, entry_to_json);
  json["missing"] = profile.missing;
  return json;
}

Json attempt_to_json(const ReferenceAttempt& attempt) {
  Json json;
  json["reference"] = attempt.reference;
  json["status"] = attempt.status;
  for (const PhaseRow& phase : reference_phases) {
    if (const Figure time = attempt.*phase.milliseconds) json[phase.key] = *time;
  }
  return json;
}

Json configuration_to_json(const Configuration& configuration) {
  Json json;
  json["parameters"] = parameters_to_json(configuration.parameters);
  json["variant"] = text_or_null(configuration.variant);
  return json;
}

Json tried_to_json(const TriedConfiguration& tried) {
  Json json = configuration_to_json(tried);
  json["status"] = name_of(tried.status);
  json["reason"] = text_or_null(tried.reason);
  json["relative_time"] = number_or_null(tried.relative_time);
  json["rounds"] = tried.rounds;
  json["tied"] = tried.is_tied;
  return json;
}

Json tuning_to_json(const CaseTuning& tuning) {
  Json json;
  json["space"] = tuning.space < 0x1p53 ? Json(std::llround(tuning.space)) : Json(tuning.space);
  json["tried"] = list_of(tuning.tried, tried_to_json);
  return json;
}

Json tuning_to_json(const RunTuning& tuning) {
  Json json = configuration_to_json(tuning);
  json["loss"] = tuning.loss;
  json["worst_loss"] = tuning.worst_loss;
  json["worst_case"] = text_or_null(tuning.worst_case);
  return json;
}

Json settings_to_json(const RunSettings& settings) {
  Json json;
  json["benchmark"] = settings.benchmark;
  json["benchmark_reference"] = settings.benchmark_reference;
  json["seed"] = number_or_null(settings.seed);
  json["threads"] = number_or_null(settings.threads);
  json["mode"] = settings.mode;
  json["cache"] = settings.cache;
  json["allocation"] = settings.allocation;
  json["timeout_s"] = number_or_null(settings.timeout_s);
  json["guards"] = settings.guards;
  json["draw_seed"] = number_or_null(settings.draw_seed);
  return json;
}

Json machine_to_json(const RunMachine& machine) {
  Json json;
  json["vendor"] = machine.vendor;
  json["cpu"] = machine.cpu;
  json["architecture"] = machine.architecture;
  json["threads"] = number_or_null(machine.threads);
  json["hostname"] = machine.hostname;
  json["cache_bytes"] = object_of(machine.cache_bytes);
  json["cpu_features"] = machine.cpu_features;
  json["cpu_feature_sources"] = object_of(machine.cpu_feature_sources);
  json["device"]["kind"] = machine.device_kind;
  json["device"]["name"] = machine.device_name;
  json["device"]["architecture"] = machine.device_architecture;
  json["device"]["driver"] = text_or_null(machine.device_driver);
  json["device"]["toolkit"] = text_or_null(machine.device_toolkit);
  return json;
}

Json engine_to_json(const RunEngine& engine, const char* name_key) {
  Json json;
  json[name_key] = engine.name;
  json["version"] = text_or_null(engine.version);
  json["floor_ms"] = number_or_null(engine.floor_ms);
  json["label"] = text_or_null(engine.label);
  json["parameters"] = parameters_to_json(engine.parameters);
  json["compiler"] = text_or_null(engine.compiler);
  json["flags"] = text_or_null(engine.flags);
  json["commit"] = text_or_null(engine.commit);
  json["modified"] = engine.commit.empty() ? Json() : Json(engine.modified);
  return json;
}

Json baseline_engine_to_json(const RunEngine& engine) {
  Json json = engine_to_json(engine, "engine");
  json["unavailable"] = text_or_null(engine.unavailable);
  return json;
}

Json startup_to_json(const ReferenceStartup& startup) {
  Json json;
  json["reference"] = startup.reference;
  json["startup_ms"] = startup.startup_ms;
  json["compile_ms"] = startup.compile_ms;
  return json;
}

}  // namespace

Json parameters_to_json(const Parameters& parameters) {
  Json json = Json::object();
  for (const auto& [name, text] : parameters) {
    const Json value = parameter_number(text) ? Json::parse(text, nullptr, false) : Json();
    json[name] = value.is_number() || value.is_boolean() ? value : Json(text);
  }
  return json;
}

Json case_to_json(const CaseResult& result) {
  Json json;
  json["name"] = result.name;
  json["op"] = result.op;
  json["full_name"] = result.full_name;
  json["file"] = result.file;
  json["preset"] = text_or_null(result.preset);
  json["tags"] = result.tags;
  json["inputs"] = list_of(result.inputs, input_to_json);
  json["dims"] = object_of(result.dims);
  json["sweep"] = object_of(result.sweep);
  json["precision"] = text_or_null(result.precision);
  json["variant"] = text_or_null(result.variant);
  json["path"] = text_or_null(result.path);
  json["parameters"] = parameters_to_json(result.parameters);
  write_status(result, json);
  json["failed"] = result.failed();
  json["failure"] = result.failure ? failure_to_json(*result.failure) : Json();
  json["verified"] = result.verified;
  json["outputs_guarded"] = result.verified ? Json(result.outputs_guarded) : Json();
  json["reference"] = text_or_null(result.reference);
  json["replay"] = text_or_null(result.replay);
  json["warnings"] = result.warnings;
  for (const FigureRow& row : figure_rows()) json[row.key] = figure_to_json(row, row.in(result));
  write_samples_and_intervals(result, json);
  json["roof_level"] = text_or_null(result.roof_level);
  json["roof_instructions"] = text_or_null(result.roof_instructions);
  json["bound"] = text_or_null(result.bound);
  json["throttling"] = result.throttling;
  json["kernels"] = list_of(result.kernels, kernel_to_json);
  if (result.profile) json["profile"] = profile_to_json(*result.profile);
  json["metrics"] = list_of(result.metrics, metric_to_json);
  json["fastest_baseline"] = text_or_null(result.fastest_baseline);
  json["verdict"] = text_or_null(result.verdict);
  if (result.skips_native()) json["native_baseline_skip_reason"] = result.native_skip_reason;
  json["baselines"] = list_of(result.baselines, baseline_to_json);
  if (result.reference_attempts) {
    json["reference_benchmark"] = list_of(*result.reference_attempts, attempt_to_json);
  }
  if (result.tuning) json["tuning"] = tuning_to_json(*result.tuning);
  if (result.source) add_unknown_keys(*result.source, json);
  return json;
}

Json heading_to_json(const RunHeading& heading) {
  Json json;
  json["schema"] = 1;
  json["opgauge"] = heading.version;
  json["command"] = heading.command;
  json["label"] = text_or_null(heading.label);
  json["started"] = heading.started;
  json["elapsed_s"] = number_or_null(heading.elapsed_s);
  json["interrupted"] = heading.interrupted;
  json["settings"] = settings_to_json(heading.settings);
  json["machine"] = machine_to_json(heading.machine);
  json["engine"] = engine_to_json(heading.engine, "name");
  json["baselines"] = list_of(heading.baselines, baseline_engine_to_json);
  json["warnings"] = heading.warnings;
  if (heading.reference_startups) {
    json["reference_startup"] = list_of(*heading.reference_startups, startup_to_json);
  }
  if (heading.shard) {
    json["shard"] = {{"index", heading.shard->index}, {"count", heading.shard->count}};
    json["shard"]["selection"] = text_or_null(heading.selection);
  }
  if (heading.tuning) json["tuning"] = tuning_to_json(*heading.tuning);
  if (heading.source) add_unknown_keys(*heading.source, json);
  json["cases"] = Json::array();
  return json;
}

Json run_to_json(const RunResult& run) {
  Json json = heading_to_json(run);
  json["cases"] = list_of(run.cases, case_to_json);
  return json;
}

}  // namespace opgauge
