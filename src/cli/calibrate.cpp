// opgauge calibrate: fits a profile to this machine, or to measurements from a device.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "calibration/device_fit.hpp"
#include "calibration/host_fit.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "machine/host.hpp"
#include "model/profile.hpp"

namespace opgauge {
namespace {

struct CalibrateOptions {
  std::string from;
  std::string profile;
  std::string output;
  bool check = false;
  double seconds = 25;
  int copies = 200;
  int threads = available_threads();
  std::uint64_t seed = 0;
  std::string json;
};

// Says each finding at once, and keeps it for the JSON document.
class CalibrationReport {
 public:
  explicit CalibrationReport(std::string json_path) : json_path_(std::move(json_path)) {
    if (!json_path_.empty() && json_path_ != "-") check_writable(json_path_);
  }

  void say(const std::string& line) const {
    if (json_path_ != "-") write_output("-", line + "\n");
  }

  void add(const char* key, Json value, const std::string& line) {
    document_[key] = std::move(value);
    say(line);
  }

  void add_error(const char* key, const char* title, const calibration::ErrorSummary& error) {
    add(key,
        {{"samples", error.samples},
         {"median", error.median},
         {"percentile_90", error.percentile_90}},
        fmt::format("{} on {} copies: median {:.1f}%, 90th percentile {:.1f}%", title,
                    error.samples, 100 * error.median, 100 * error.percentile_90));
  }

  void finish() const {
    if (json_path_.empty()) return;
    write_output(json_path_, document_.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
  }

 private:
  std::string json_path_;
  Json document_ = {{"schema", 1}};
};

calibration::HostSettings host_settings(const CalibrateOptions& options, std::int64_t most_bytes) {
  // Source, destination and the expected result each take twice the size of the largest copy.
  const auto affordable = static_cast<std::int64_t>(available_memory_bytes() / 12);
  if (affordable < 1 << 20) fail("there is too little free memory to time copies");
  return {std::min(options.threads, available_threads()), std::min(most_bytes, affordable),
          options.seed};
}

void calibrate_device(const CalibrateOptions& options, CalibrationReport& report) {
  const std::filesystem::path samples_path = options.from;
  const std::string output =
      options.output.empty()
          ? std::filesystem::path(samples_path).replace_extension(".profile.json").string()
          : options.output;
  const auto samples = calibration::read_device_samples(samples_path);
  std::error_code ignored;
  if (std::filesystem::equivalent(samples_path, output, ignored)) {
    fail("--output {} would replace the samples", output);
  }
  const model::Profile start =
      model::load_profile(options.profile.empty() ? "ascend-v35" : options.profile);
  calibration::DeviceFit fit;
  try {
    fit = calibration::fit_device_profile(samples, start);
  } catch (const Error& error) {
    fail("{}: {}", options.from, error.what());
  }
  fit.profile.name = samples_path.stem().string();
  write_file_atomically(output, profile_text(fit.profile));
  report.add("fitted_widths", fit.fitted_widths,
             fmt::format("Fitted elements of {} bytes; any other size keeps the values of {}",
                         fmt::join(fit.fitted_widths, ", "), start.name));
  report.add_error("starting_error", "Error of the starting profile", fit.before);
  report.add_error("unseen_error", "Error when left out of the fit,", fit.unseen);
  report.add("profile", output,
             fmt::format("Wrote {}; pass it to opgauge model --profile", output));
}

void calibrate_host(const CalibrateOptions& options, CalibrationReport& report) {
  const std::string active = model::host_profile_path().string();
  const std::string output = options.output.empty() ? active : options.output;
  if (output.empty()) fail("there is no place for the profile; pass --output FILE");
  check_writable(output);
  const model::HostProfile start = options.profile.empty()
                                       ? model::built_in_host_profile()
                                       : model::load_host_profile(options.profile);
  const calibration::HostSettings settings = host_settings(options, 256 << 20);
  report.say(fmt::format("Timing copies on {} for {} s; keep the machine quiet", host().cpu,
                         options.seconds));
  const auto samples = calibration::sample_host(settings, options.seconds, start);
  const model::HostProfile profile = calibration::fit_host_profile(samples, start);
  report.add("samples", samples.size(), fmt::format("Fitted {} timings", samples.size()));
  report.add_error("unseen_error", "Error outside the fit,",
                   calibration::check_predictions(host_settings(options, 64 << 20), options.copies,
                                                  /*passes=*/3, profile));
  write_file_atomically(output, profile_text(profile));
  report.add("profile", output,
             output == active
                 ? fmt::format("Wrote {}; copies are planned by it from now on", output)
                 : fmt::format("Wrote {}; set OPGAUGE_HOST_PROFILE to it to use it", output));
}

void check_host(const CalibrateOptions& options, CalibrationReport& report) {
  const model::HostProfile profile = options.profile.empty()
                                         ? model::active_host_profile()
                                         : model::load_host_profile(options.profile);
  const calibration::HostSettings settings = host_settings(options, 256 << 20);
  report.add("most_bytes", settings.most_bytes,
             fmt::format("Checking the profile '{}' on copies of 4 KiB to {}", profile.name,
                         format_bytes(static_cast<double>(settings.most_bytes))));
  report.add_error("unseen_error", "Error outside the fit,",
                   calibration::check_predictions(settings, options.copies, /*passes=*/7, profile));
  const int copies = (options.copies + 1) / 2;
  const calibration::PlannerCheck planner = calibration::check_planner(settings, copies, profile);
  report.add(
      "planner",
      {{"copies", copies},
       {"time_over_best", planner.time_over_best},
       {"median_planning_us", 1e6 * planner.median_planning_seconds},
       {"worst_planning_us", 1e6 * planner.worst_planning_seconds}},
      fmt::format("The chosen plan is {:.1f}% slower than the best candidate, over {} copies\n"
                  "Planning takes {:.1f} us, and at worst {:.1f} us",
                  100 * (planner.time_over_best - 1), copies, 1e6 * planner.median_planning_seconds,
                  1e6 * planner.worst_planning_seconds));
}

}  // namespace

void add_calibrate_command(CLI::App& app) {
  const auto options = std::make_shared<CalibrateOptions>();
  CLI::App& command = *app.add_subcommand(
      "calibrate", "Fit the cost model of copies to this machine, or to a device");
  CLI::Option* from =
      command
          .add_option("--from", options->from, "Fit an accelerator's model to this CSV of timings")
          ->type_name("FILE");
  CLI::Option* check = command
                           .add_flag("--check", options->check,
                                     "Fit nothing; measure the error and the planner's choices")
                           ->excludes(from);
  command.add_option("--profile", options->profile, "The profile to start from, or to check")
      ->type_name("FILE");
  command.add_option("-o,--output", options->output, "Where to write the profile")
      ->type_name("FILE")
      ->excludes(check);
  command.add_option("--seconds", options->seconds, "How long to time copies for the fit")
      ->check(CLI::Range(0.1, 3600.0))
      ->capture_default_str()
      ->excludes(from, check);
  command.add_option("--copies", options->copies, "How many other copies measure the error")
      ->check(CLI::Range(1, 100000))
      ->capture_default_str()
      ->excludes(from);
  command.add_option("--threads", options->threads, "At most this many; default: every CPU")
      ->check(CLI::Range(1, 4096))
      ->excludes(from);
  command.add_option("--seed", options->seed, "Chooses the random copies")->excludes(from);
  command.add_option("--json", options->json, "Write the findings as JSON; - for standard output")
      ->type_name("FILE");
  command.callback([options, from] {
    CalibrationReport report(options->json);
    (from->count() > 0 ? calibrate_device
     : options->check  ? check_host
                       : calibrate_host)(*options, report);
    report.finish();
  });
}

}  // namespace opgauge
