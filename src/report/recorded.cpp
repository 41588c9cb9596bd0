#include "report/recorded.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "report/place.hpp"
#include "report/wording.hpp"

namespace opgauge::report {
namespace {

std::vector<std::string> read_warnings(const Place& at) {
  return at["warnings"].each([](const Place& warning) { return warning.lines(); });
}

Showing read_showing(const Place& at) {
  Showing showing;
  showing.engine = at["engine"].line();
  showing.status = at["status"].required_line();
  const std::vector<std::string>& known = status_names();
  if (std::find(known.begin(), known.end(), showing.status) == known.end()) {
    at["status"].reject(
        fmt::format("is '{}'{}", showing.status, suggestion(showing.status, known)));
  }
  showing.reason = at["reason"].lines();
  showing.latency_ms = at["latency_ms"].figure();
  showing.samples_ms =
      at["samples_ms"].each([](const Place& sample) { return sample.figure().value_or(0); });
  showing.speedup = at["speedup"].figure();
  showing.speedup_interval = at["speedup_interval"].range();
  return showing;
}

ReferenceAttempt read_attempt(const Place& at) {
  ReferenceAttempt attempt{at["reference"].line(), at["status"].line()};
  for (const std::string_view key : at.keys()) {
    if (!key.ends_with("_ms")) continue;
    if (const Figure time = at[key].figure()) attempt.times_ms.emplace_back(printable(key), *time);
  }
  return attempt;
}

std::string read_input(const Place& at) {
  const auto shape = at["shape"].each([](const Place& size) { return size.digits(); });
  return fmt::format("{}[{}]", at["dtype"].line(), fmt::join(shape, ","));
}

RecordedCase read_case_at(const Place& at) {
  RecordedCase read{read_showing(at)};
  read.name = at["name"].required_line();
  read.op = at["op"].line();
  read.full_name = at["full_name"].line();
  if (read.full_name.empty()) read.full_name = read.op + "." + read.name;
  read.file = at["file"].line();
  read.variant = at["variant"].line();
  read.inputs = fmt::to_string(fmt::join(at["inputs"].each(read_input), ", "));
  read.reference = at["reference"].line();
  read.replay = at["replay"].line();
  read.fastest_baseline = at["fastest_baseline"].line();
  read.verdict = at["verdict"].line();
  if (const Place why = at["native_baseline_skip_reason"]; why.present()) {
    read.native_skip_reason = why.line();
  }
  if (at["verified"].present()) read.verified = at["verified"].flag();
  read.warnings = read_warnings(at);
  read.latency_interval_ms = at["latency_interval_ms"].range();
  read.budget_used = at["budget_used"].figure();
  read.predicted_ms = at["predicted_ms"].figure();
  read.native_latency_ms = at["native_latency_ms"].figure();
  read.native_gb_per_s = at["native_gb_per_s"].figure();
  read.bytes = at["bytes"].figure();
  read.flops = at["flops"].figure();
  read.gb_per_s = at["gb_per_s"].figure();
  read.gflops = at["gflops"].figure();
  read.roof_gb_per_s = at["roof_gb_per_s"].figure();
  read.roof_gflops = at["roof_gflops"].figure();
  read.roof_share = at["roof_share"].figure();
  read.metrics = at["metrics"].each([](const Place& metric) {
    const std::string name = metric["name"].line();
    return OwnMetric{name.empty() ? metric["type"].line() : name, metric["value"].figure(),
                     metric["unit"].line()};
  });
  read.baselines = at["baselines"].each(read_showing);
  read.reference_attempts = at["reference_benchmark"].each(read_attempt);
  return read;
}

RecordedEngine read_engine(const Place& at, std::string_view name_key) {
  return {at[name_key].line(), at["version"].line(), at["unavailable"].lines(),
          at["floor_ms"].figure()};
}

void check_schema(const Place& at) {
  const Figure schema = at["schema"].figure();
  if (!schema || !at["cases"].present()) {
    fail("not a result file, which has 'schema' and 'cases'; write one with opgauge bench --json");
  }
  if (*schema > 1) {
    fail("schema {} needs a newer opgauge; this one reads schema 1", at["schema"].digits());
  }
  if (*schema != 1) at["schema"].reject("must be 1");
}

RecordedRun read_run_at(const Place& at) {
  const Place settings = at["settings"];
  const Place machine = at["machine"];
  const Place device = machine["device"];
  RecordedRun run;
  run.version = at["opgauge"].line();
  run.command = at["command"].line();
  run.started = at["started"].line();
  run.elapsed_s = at["elapsed_s"].figure();
  run.interrupted = at["interrupted"].flag();
  run.timed = settings["benchmark"].flag();
  run.benchmark_reference = settings["benchmark_reference"].flag();
  run.reference_startups = at["reference_startup"].each(read_attempt);
  run.seed = settings["seed"].digits();
  run.threads = settings["threads"].digits();
  run.mode = settings["mode"].line();
  run.cache = settings["cache"].line();
  run.cpu = machine["cpu"].line();
  run.hostname = machine["hostname"].line();
  run.device_kind = device["kind"].line();
  run.device_name = device["name"].line();
  run.engine = read_engine(at["engine"], "name");
  run.baselines = at["baselines"].each([](const Place& one) { return read_engine(one, "engine"); });
  run.warnings = read_warnings(at);
  run.cases = at["cases"].each(read_case_at);
  for (RecordedCase& one : run.cases) {
    one.engine = run.engine.name;
    run.timed |= one.latency_ms.has_value();
    run.benchmark_reference |= !one.reference_attempts.empty();
  }
  return run;
}

template <class Read>
auto read_document(const Json& document, Read read) {
  simdjson::dom::parser parser;
  return read(
      parse_document(parser, document.dump(-1, ' ', false, Json::error_handler_t::replace)));
}

RecordedRun read_result_file(const std::filesystem::path& path) {
  const std::string contents = read_file(path, std::size_t{1} << 31);
  try {
    simdjson::dom::parser parser;
    const Place root = parse_document(parser, contents);
    check_schema(root);
    return read_run_at(root);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace

RecordedRun read_run(const Json& results) {
  return read_document(results, read_run_at);
}

RecordedRun read_run_without_cases(const Json& results) {
  Json heading;
  for (const auto& [key, value] : results.items()) {
    if (key != "cases") heading[key] = value;
  }
  return read_run(heading);
}

RecordedCase read_case(const Json& the_case) {
  return read_document(the_case, read_case_at);
}

std::vector<RecordedRun> read_result_files(const std::vector<std::filesystem::path>& paths) {
  std::vector<RecordedRun> runs;
  for (const std::filesystem::path& path : paths) {
    const auto same_stem = [&](const auto& other) { return other.stem() == path.stem(); };
    std::string label =
        std::count_if(paths.begin(), paths.end(), same_stem) > 1 ? path : path.stem();
    if (std::count(paths.begin(), paths.end(), path) > 1) {
      label += fmt::format(" ({})", runs.size() + 1);
    }
    runs.push_back(read_result_file(path));
    runs.back().label = printable(label);
  }
  return runs;
}

}  // namespace opgauge::report
