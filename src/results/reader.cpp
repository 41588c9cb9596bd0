#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/text.hpp"
#include "results/document.hpp"
#include "results/failure_json.hpp"
#include "results/figures.hpp"
#include "results/json_place.hpp"
#include "results/printable.hpp"

namespace opgauge {
namespace {

std::vector<std::string> read_strings(const JsonPlace& at) {
  return at.each([](const JsonPlace& item) { return item.text(); });
}

NamedValues<std::string> read_named_strings(const JsonPlace& at) {
  return at.each_member([](const JsonPlace& member) { return member.text(); });
}

Status read_status(const JsonPlace& at) {
  const std::string name = at.required_text();
  if (const auto status = find_status(name)) return *status;
  const std::string shown = printable(name);
  at.reject(fmt::format("is '{}'{}", shown,
                        suggestion(shown, {status_names.begin(), status_names.end()})));
}

// All but the figures.
Outcome read_outcome(const JsonPlace& at) {
  Outcome outcome;
  outcome.status = read_status(at["status"]);
  outcome.reason = at["reason"].text();
  outcome.device = at["device"].text();
  outcome.launch_included = at["launch_included"].text();
  outcome.samples_ms =
      at["samples_ms"].each([](const JsonPlace& sample) { return sample.figure().value_or(0); });
  outcome.latency_interval_ms = at["latency_interval_ms"].interval();
  outcome.speedup_interval = at["speedup_interval"].interval();
  return outcome;
}

Outcome read_baseline(const JsonPlace& at) {
  Outcome baseline = read_outcome(at);
  baseline.engine = at["engine"].text();
  for (const FigureRow& row : figure_rows()) {
    if (const auto member = row.baseline_member()) baseline.*member = at[row.key].figure();
  }
  return baseline;
}

ReferenceAttempt read_attempt(const JsonPlace& at) {
  ReferenceAttempt attempt{at["reference"].text(), at["status"].text()};
  for (const PhaseRow& phase : reference_phases)
    attempt.*phase.milliseconds = at[phase.key].figure();
  return attempt;
}

std::int64_t read_extent(const JsonPlace& at) {
  return at.integer();
}

CaseInput read_input(const JsonPlace& at) {
  return {at["name"].text(), at["dtype"].text(), at["shape"].each(read_extent),
          at["constant"].flag()};
}

MetricResult read_metric(const JsonPlace& at) {
  return {at["name"].text(), at["type"].text(), at["value"].figure(), at["unit"].text()};
}

KernelResources read_kernel(const JsonPlace& at) {
  KernelResources kernel{at["name"].text()};
  for (const auto& [key, member] : kernel_resource_keys) kernel.*member = at[key].count();
  return kernel;
}

ProfileEntry read_profile_entry(const JsonPlace& at) {
  return {at["place"].text(), at["file"].text(), at["share"].figure().value_or(0)};
}

Parameters read_parameters(const JsonPlace& at) {
  return at.each_member([](const JsonPlace& member) { return member.spelling(); });
}

Configuration read_configuration(const JsonPlace& at) {
  return {read_parameters(at["parameters"]), at["variant"].text()};
}

TriedConfiguration read_tried(const JsonPlace& at) {
  return {read_configuration(at),       read_status(at["status"]),        at["reason"].text(),
          at["relative_time"].figure(), at["rounds"].count().value_or(0), at["tied"].flag()};
}

CaseResult read_case_result(const JsonPlace& at) {
  CaseResult result{read_outcome(at)};
  result.name = at["name"].required_text();
  result.op = at["op"].text();
  result.full_name = at["full_name"].text();
  if (result.full_name.empty()) result.full_name = result.op + "." + result.name;
  result.file = at["file"].text();
  result.preset = at["preset"].text();
  result.tags = read_strings(at["tags"]);
  result.inputs = at["inputs"].each(read_input);
  result.dims = at["dims"].each_member(read_extent);
  result.sweep = read_named_strings(at["sweep"]);
  result.precision = at["precision"].text();
  result.variant = at["variant"].text();
  result.path = at["path"].text();
  result.parameters = read_parameters(at["parameters"]);
  if (const JsonPlace tuning = at["tuning"]; tuning.present()) {
    result.tuning = {tuning["space"].figure().value_or(0), tuning["tried"].each(read_tried)};
  }
  const JsonPlace verified = at["verified"];
  result.verified = verified.present() ? verified.flag() : result.passed();
  result.outputs_guarded = at["outputs_guarded"].flag();
  result.reference = at["reference"].text();
  if (const JsonPlace failure = at["failure"]; failure.present()) {
    result.failure = read_failure(failure);
  }
  result.replay = at["replay"].text();
  result.warnings = read_strings(at["warnings"]);
  for (const FigureRow& row : figure_rows()) row.in(result) = at[row.key].figure();
  result.roof_level = at["roof_level"].text();
  result.roof_instructions = at["roof_instructions"].text();
  result.bound = at["bound"].text();
  result.throttling = read_strings(at["throttling"]);
  result.kernels = at["kernels"].each(read_kernel);
  if (const JsonPlace profile = at["profile"]; profile.present()) {
    result.profile = {profile["functions"].each(read_profile_entry),
                      profile["lines"].each(read_profile_entry), read_strings(profile["missing"])};
  }
  result.metrics = at["metrics"].each(read_metric);
  result.fastest_baseline = at["fastest_baseline"].text();
  result.verdict = at["verdict"].text();
  result.native_skip_reason = at["native_baseline_skip_reason"].text();
  result.baselines = at["baselines"].each(read_baseline);
  if (const JsonPlace attempts = at["reference_benchmark"]; attempts.present()) {
    result.reference_attempts = attempts.each(read_attempt);
  }
  return result;
}

RunSettings read_settings(const JsonPlace& at) {
  return {.benchmark = at["benchmark"].flag(),
          .benchmark_reference = at["benchmark_reference"].flag(),
          .seed = at["seed"].count(),
          .draw_seed = at["draw_seed"].count(),
          .threads = at["threads"].count(),
          .mode = at["mode"].text(),
          .cache = at["cache"].text(),
          .allocation = at["allocation"].text(),
          .timeout_s = at["timeout_s"].figure(),
          .guards = at["guards"].flag()};
}

RunMachine read_machine(const JsonPlace& at) {
  const JsonPlace device = at["device"];
  return {.vendor = at["vendor"].text(),
          .cpu = at["cpu"].text(),
          .architecture = at["architecture"].text(),
          .threads = at["threads"].count(),
          .hostname = at["hostname"].text(),
          .cache_bytes = at["cache_bytes"].each_member(read_extent),
          .cpu_features = read_strings(at["cpu_features"]),
          .cpu_feature_sources = read_named_strings(at["cpu_feature_sources"]),
          .device_kind = device["kind"].text(),
          .device_name = device["name"].text(),
          .device_architecture = device["architecture"].text(),
          .device_driver = device["driver"].text(),
          .device_toolkit = device["toolkit"].text()};
}

RunEngine read_engine(const JsonPlace& at, std::string_view name_key) {
  return {.name = at[name_key].text(),
          .version = at["version"].text(),
          .floor_ms = at["floor_ms"].figure(),
          .unavailable = at["unavailable"].text(),
          .label = at["label"].text(),
          .parameters = read_parameters(at["parameters"]),
          .compiler = at["compiler"].text(),
          .flags = at["flags"].text(),
          .commit = at["commit"].text(),
          .modified = at["modified"].flag()};
}

ReferenceStartup read_startup(const JsonPlace& at) {
  return {at["reference"].text(), at["startup_ms"].figure().value_or(0),
          at["compile_ms"].figure().value_or(0)};
}

RunResult read_run_result(const JsonPlace& at) {
  RunResult run;
  run.version = at["opgauge"].text();
  run.command = at["command"].text();
  run.label = at["label"].text();
  run.started = at["started"].text();
  run.elapsed_s = at["elapsed_s"].figure();
  run.interrupted = at["interrupted"].flag();
  run.settings = read_settings(at["settings"]);
  run.machine = read_machine(at["machine"]);
  run.engine = read_engine(at["engine"], "name");
  run.baselines =
      at["baselines"].each([](const JsonPlace& one) { return read_engine(one, "engine"); });
  run.warnings = read_strings(at["warnings"]);
  if (const JsonPlace startups = at["reference_startup"]; startups.present()) {
    run.reference_startups = startups.each(read_startup);
  }
  if (const JsonPlace shard = at["shard"]; shard.present()) {
    run.shard = {shard["index"].count().value_or(1), shard["count"].count().value_or(1)};
    run.selection = shard["selection"].text();
  }
  if (const JsonPlace tuning = at["tuning"]; tuning.present()) {
    run.tuning = {read_configuration(tuning), tuning["loss"].figure().value_or(0),
                  tuning["worst_loss"].figure().value_or(0), tuning["worst_case"].text()};
  }
  run.cases = at["cases"].each(read_case_result);
  // A file that another program wrote may have the figures and not the settings.
  for (const CaseResult& result : run.cases) {
    run.settings.benchmark |= result.latency_ms.has_value();
    run.settings.benchmark_reference |= result.reference_attempts.has_value();
  }
  return run;
}

void check_schema(const JsonPlace& at) {
  const Figure schema = at["schema"].figure();
  if (!schema || !at["cases"].present()) {
    fail("not a result file, which has 'schema' and 'cases'; write one with opgauge bench --json");
  }
  if (*schema > 1) fail("schema {} needs a newer opgauge; this one reads schema 1", *schema);
  if (*schema != 1) at["schema"].reject("must be 1");
}

template <class Read>
auto read_json(const Json& json, Read read) {
  simdjson::dom::parser parser;
  return read(parse_document(parser, json.dump(-1, ' ', false, Json::error_handler_t::replace)));
}

}  // namespace

RunResult run_from_json(const Json& document) {
  RunResult run = read_json(document, read_run_result);
  Json heading = Json::object();
  for (const auto& [key, value] : document.items()) {
    if (key != "cases") heading[key] = value;
  }
  run.source = std::make_shared<const Json>(std::move(heading));
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    run.cases[i].source = std::make_shared<const Json>(document["cases"][i]);
  }
  return run;
}

CaseResult case_from_json(const Json& the_case) {
  CaseResult result = read_json(the_case, read_case_result);
  result.source = std::make_shared<const Json>(the_case);
  return result;
}

RunResult read_result_file(const std::filesystem::path& path) {
  const std::string contents = read_file(path, std::size_t{1} << 31);
  try {
    simdjson::dom::parser parser;
    const JsonPlace root = parse_document(parser, contents);
    check_schema(root);
    return read_run_result(root);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace opgauge
