// opgauge info: the machine, its devices, and the engines that can run on it.
#include <fmt/ranges.h>

#include <memory>
#include <set>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "device/device.hpp"
#include "engines/builtin.hpp"
#include "machine/features.hpp"
#include "machine/host.hpp"
#include "report/wording.hpp"
#include "worker/installation.hpp"
#include "worker/interrupt.hpp"
#include "worker/link/wire.hpp"
#include "worker/parent/worker.hpp"

namespace opgauge {
namespace {

struct InfoOptions {
  bool probe = false;
  bool prefix = false;
  std::vector<std::string> has;
  std::vector<std::string> disabled_features;
  std::string engine;
  std::string python;
  std::string json;
};

// Each part adds to both forms, of which one is then printed.
struct Info {
  Json json = {{"schema", 1}, {"opgauge", OPGAUGE_VERSION}};
  std::string text;
  TextStyle style = standard_output_style();

  void title(std::string_view words) {
    text += (text.empty() ? "" : "\n") + report::inked(words, report::Ink::bold, style) + "\n";
  }

  void row(std::string_view label, const std::string& words) {
    constexpr std::size_t column = 17;
    const std::string lines =
        report::wrapped(report::printable(trim(words), true), column, report::Ink::plain, style);
    text += fmt::format("  {:<14} ", label) + (lines.empty() ? "\n" : lines.substr(column));
  }
};

void add_machine_info(Info& info) {
  const Host& cpu = host();
  const std::size_t memory = available_memory_bytes();
  std::vector<std::string> features;
  Json sources = Json::object();
  for (const auto& [name, source] : detected_cpu_features()) {
    features.push_back(name);
    sources[name] = source;
  }
  info.json["machine"] = {{"vendor", cpu.vendor},
                          {"cpu", cpu.cpu},
                          {"architecture", cpu.architecture},
                          {"threads", cpu.threads},
                          {"l1_bytes", cpu.l1_bytes},
                          {"l2_bytes", cpu.l2_bytes},
                          {"last_level_bytes", cpu.last_level_bytes},
                          {"available_memory_bytes", memory},
                          {"cpu_features", features},
                          {"cpu_feature_sources", sources}};
  info.title("Machine");
  info.row("CPU", fmt::format("{} (vendor {}, {}), {}", cpu.cpu, cpu.vendor, cpu.architecture,
                              report::counted(cpu.threads, "thread")));
  info.row("caches", fmt::format("L1 {}, L2 {}, last level {}", format_bytes(cpu.l1_bytes),
                                 format_bytes(cpu.l2_bytes), format_bytes(cpu.last_level_bytes)));
  info.row("memory", format_bytes(memory) + " available");
  info.row("features", fmt::to_string(fmt::join(features, " ")));
}

void add_probe_info(Info& info) {
  const auto word = [](std::optional<bool> answer) {
    return !answer ? "-" : *answer ? "yes" : "no";
  };
  const auto value = [](std::optional<bool> answer) { return answer ? Json(*answer) : Json(); };
  info.title(fmt::format("{:<22}{:<7}{}", "Feature", "probe", "cpuinfo"));
  std::size_t disagreements = 0;
  for (const auto& [name, probe, cpuinfo, masked] : cpu_feature_opinions()) {
    const bool disagree = probe && cpuinfo && probe != cpuinfo;
    disagreements += disagree ? 1 : 0;
    info.json["features"][name] = {
        {"probe", value(probe)}, {"cpuinfo", value(cpuinfo)}, {"masked", masked}};
    info.text += fmt::format("  {:<20}{:<7}{}{}{}\n", name, word(probe), word(cpuinfo),
                             masked ? "  masked" : "", disagree ? "  they disagree" : "");
  }
  info.text += fmt::format("\n{}. The probe decides where it can; '-' means no opinion.\n",
                           report::counted(disagreements, "disagreement"));
}

void add_device_info(Info& info) {
  info.title("Devices");
  for (const char* kind : {"cpu", "opencl", "cuda"}) {
    Json& entry = info.json["devices"].emplace_back(Json{{"kind", kind}, {"unavailable", nullptr}});
    try {
      const Device device(*builtin_device(kind));
      opgauge_device_info about = device.info();
      if (device.is_host()) about.vendor = host().vendor.c_str();
      entry.update(
          {{"name", about.name}, {"vendor", about.vendor}, {"architecture", about.architecture}});
      info.row(kind,
               fmt::format("{} (vendor {}, {})", about.name, about.vendor, about.architecture));
    } catch (const Error& error) {
      entry["unavailable"] = error.what();
      info.row(kind, std::string("unavailable: ") + error.what());
    }
  }
}

void add_engine_info(Info& info, Worker& worker) {
  const std::string& name = worker.source().location;
  Json& entry = info.json["engines"].emplace_back(Json{{"name", name}, {"unavailable", nullptr}});
  try {
    const EngineDescription& engine = worker.describe();
    std::set<std::string> ops;
    for (const VariantDescription& variant : engine.variants) ops.insert(variant.op);
    entry.update({{"version", engine.version}, {"framework", engine.is_framework}, {"ops", ops}});
    std::vector<std::string> short_names;
    short_names.reserve(ops.size());
    for (const std::string& op : ops) {
      short_names.push_back(op == "*" ? "decides case by case" : op.substr(op.rfind('.') + 1));
    }
    info.row(name, fmt::format("{}: {}", engine.version, fmt::join(short_names, ", ")));
  } catch (const Error& error) {
    entry["unavailable"] = error.what();
    info.row(name, std::string("unavailable: ") + error.what());
  }
}

void add_variant_info(Info& info, Worker& worker) {
  add_engine_info(info, worker);
  Json& entry = info.json["engines"].back();
  if (entry["unavailable"].is_string()) {
    fail("engine '{}' did not load: {}", worker.source().location,
         entry["unavailable"].get<std::string>());
  }
  entry["variants"] = worker.describe().variants;
  for (const VariantDescription& variant : worker.describe().variants) {
    std::vector<std::string> needs = variant.cpu_features;
    if (variant.alignment > 0) needs.push_back(fmt::format("alignment {}", variant.alignment));
    if (!variant.precision.empty()) needs.push_back("precision " + variant.precision);
    for (const auto& [parameter, values] : variant.parameters) {
      needs.push_back(fmt::format("{}={}", parameter, fmt::join(values, ",")));
    }
    const std::string& name = variant.name;
    info.row("",
             fmt::format("{}{} on {}{}{}", variant.op, name.empty() ? "" : " (" + name + ")",
                         variant.device, needs.empty() ? "" : " with ", fmt::join(needs, ", ")));
  }
}

// Each loads in a worker, as in a run, so a broken installation cannot bring this command down.
void add_engines_info(Info& info, const InfoOptions& chosen) {
  if (!chosen.python.empty()) find_python(chosen.python);
  catch_interrupts();
  WorkerOptions options;
  options.python = chosen.python;
  info.title("Engines");
  if (!chosen.engine.empty()) {
    const EngineSource source = parse_engine(chosen.engine);
    check_engine_source(source);
    Worker worker(source, options);
    return add_variant_info(info, worker);
  }
  for (const auto& names : {builtin_engine_names(), framework_names()}) {
    for (const std::string& name : names) {
      Worker worker({name}, options);
      add_engine_info(info, worker);
    }
  }
}

void run_info(const InfoOptions& options) {
  if (options.prefix) return write_output("-", installation_prefix().string() + "\n");
  disable_cpu_features(options.disabled_features);
  if (!options.has.empty()) {
    if (!missing_cpu_features(options.has).empty()) throw CLI::RuntimeError(1);
    return;
  }
  Info info;
  add_machine_info(info);
  if (options.probe) {
    add_probe_info(info);
  } else {
    add_engines_info(info, options);
    add_device_info(info);
  }
  if (!options.json.empty()) write_output(options.json, to_text(info.json, 2) + "\n");
  if (options.json != "-") write_output("-", info.text);
}

}  // namespace

void add_info_command(CLI::App& app) {
  const auto options = std::make_shared<InfoOptions>();
  CLI::App& command = *app.add_subcommand("info", "Show the machine, its devices and the engines");
  CLI::Option* probe =
      command.add_flag("--probe", options->probe, "Show every CPU feature, by each detector");
  CLI::Option* json =
      command.add_option("--json", options->json, "Also write JSON; - for standard output alone")
          ->type_name("FILE");
  CLI::Option* prefix = command
                            .add_flag("--prefix", options->prefix,
                                      "Print the folder of the headers and CMake package")
                            ->excludes(probe, json);
  CLI::Option* engine =
      command.add_option("--engine", options->engine, "Show this engine's variants, and no others")
          ->type_name("ENGINE")
          ->excludes(probe, prefix);
  command.add_option("--has", options->has, "Print nothing; exit 0 if the CPU has all of these")
      ->type_name("A,B")
      ->delimiter(',')
      ->excludes(probe, json, prefix, engine);
  command
      .add_option("--disable-cpu-features", options->disabled_features,
                  "Act as if the CPU lacked these")
      ->type_name("A,B")
      ->delimiter(',');
  command.add_option("--python", options->python, "The interpreter for Python engines")
      ->type_name("PATH");
  command.callback([options] { run_info(*options); });
}

}  // namespace opgauge
