#include "run/heading.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include "machine/features.hpp"
#include "machine/host.hpp"
#include "results/document.hpp"
#include "run/journal.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {
namespace {

RunSettings describe_settings(const RunOptions& options) {
  constexpr std::array modes = {"kernel", "operator", "wrapper"};
  const TimingSettings& timing = options.worker.timing;
  return {.benchmark = options.benchmark,
          .benchmark_reference = options.benchmark_reference,
          .seed = options.seed,
          .draw_seed = options.draw_seed,
          .threads = timing.threads,
          .mode = modes.at(static_cast<std::size_t>(timing.mode)),
          .cache = timing.cold_cache ? "cold" : "warm",
          .allocation = timing.mode == TimingMode::operation ? "per-call" : "reused",
          .timeout_s = options.worker.timeout_s,
          .guards = timing.guards};
}

RunMachine describe_machine(const std::string& vendor, const DeviceDescription& device) {
  std::array<char, 256> hostname{};
  gethostname(hostname.data(), hostname.size() - 1);
  RunMachine machine{.vendor = vendor,
                     .cpu = host().cpu,
                     .architecture = host().architecture,
                     .threads = host().threads,
                     .hostname = hostname.data(),
                     .cache_bytes = {{"l1", host().l1_bytes},
                                     {"l2", host().l2_bytes},
                                     {"last", host().last_level_bytes}},
                     .device_kind = device.kind,
                     .device_name = device.name,
                     .device_architecture = device.architecture};
  for (const DetectedFeature& feature : detected_cpu_features()) {
    machine.cpu_features.push_back(feature.name);
    machine.cpu_feature_sources.emplace_back(feature.name, feature.source);
  }
  return machine;
}

}  // namespace

Json identity_of(const RunOptions& options, const std::vector<std::string>& inputs) {
  RunHeading heading{.settings = describe_settings(options)};
  // Each run draws its own, which decides the cases only under --fuzz.
  if (options.fuzz_count == 0) heading.settings.draw_seed.reset();
  Json identity =
      Json::array({heading_to_json(heading)["settings"], options.replay_flags, options.purpose});
  if (options.tuning) identity.push_back({options.tuning->space, options.tuning->conditions});
  for (const std::string& file : inputs) identity.push_back(input_fingerprint(file));
  return identity;
}

RunHeading begin_run(const RunOptions& options, RunWorkers& workers, const std::string& vendor) {
  RunHeading heading{.version = OPGAUGE_VERSION,
                     .command = options.command,
                     .started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))),
                     .settings = describe_settings(options),
                     .machine = describe_machine(vendor, workers.description().device),
                     .label = options.label};
  workers.describe_engines(heading);
  if (options.needs_engine()) {
    const DeviceVersions versions = workers.engine().device_versions();
    heading.machine.device_driver = versions.driver;
    heading.machine.device_toolkit = versions.toolkit;
  }
  return heading;
}

}  // namespace opgauge
