#include "cli/typed_options.hpp"

#include <random>
#include <set>

#include "cli/command_line.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "machine/features.hpp"
#include "run/chosen_suite.hpp"
#include "run/run.hpp"
#include "worker/building/sanitizers.hpp"

namespace opgauge {
namespace {

// Every flag that was given and bears on a verdict.
std::string replay_flags_of(const CLI::App& command) {
  std::string flags;
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    const std::string& group = option->get_group();
    if ((group != engine_group && group != timing_group && group != verifying_group &&
         name != "--test-config" && name != "--vendor" && name != "--dtypes") ||
        name == "--benchmark" || name == "--fuzz" || name == "--write-support-claims") {
      continue;
    }
    for (const std::string& value : option->results()) {
      flags += " " + name + (option->get_expected_min() > 0 ? " " + shell_quote(value) : "");
    }
  }
  return flags;
}

Purpose purpose_of(const TypedOptions& options) {
  const bool capture = !options.run.capture_folder.empty();
  if (capture && (options.accept_only || options.write_claims)) {
    fail("--capture-bundles runs no engine, so it cannot be combined with {}",
         options.accept_only ? "--skip-graph-validation" : "--write-support-claims");
  }
  if (options.strength && (capture || options.accept_only || options.write_claims)) {
    fail("--strength runs no engine and writes nothing, so give it alone");
  }
  if (options.strength) return Purpose::strength;
  if (capture) return Purpose::capture;
  if (options.write_claims) return Purpose::write_claims;
  return options.accept_only ? Purpose::accept_only : Purpose::verify;
}

void settle_reference(TypedOptions& options) {
  RunOptions& run = options.run;
  run.verification = options.verification == "golden" ? VerificationMode::golden
                     : options.verification == "gpu"  ? VerificationMode::gpu
                     : options.verification == "cpu"  ? VerificationMode::cpu
                                                      : VerificationMode::automatic;
  run.validator = options.validator == "gpu"   ? Validator::gpu
                  : options.validator == "cpu" ? Validator::cpu
                                               : Validator::automatic;
  if (!run.reference.empty() && run.verification != VerificationMode::automatic) {
    fail("--reference and --verification-mode {} name different judges; give one of them",
         options.verification);
  }
  if (!run.benchmark_reference) return;
  for (const auto& [given, flag] : {std::pair{options.accept_only, "--skip-graph-validation"},
                                    std::pair{!run.capture_folder.empty(), "--capture-bundles"},
                                    std::pair{options.strength, "--strength"},
                                    std::pair{options.write_claims, "--write-support-claims"}}) {
    if (given)
      fail("--benchmark-reference cannot be combined with {}, which verifies nothing", flag);
  }
  if (!run.suite.reading.bundles && choose_suite(run.suite, {}).cases.empty()) {
    fail(
        "--benchmark-reference has nothing to time: bundles are off (--no-bundles or "
        "OPGAUGE_ALLOW_BUNDLES=0), and no other case is selected");
  }
}

void refuse_together(const CLI::App& command, const char* flag, const char* other,
                     const char* why) {
  if (command.count(flag) == 0 || command.count(other) == 0) return;
  fail("{} cannot be combined with {}, {}", flag, other, why);
}

void settle_engines(const CLI::App& command, TypedOptions& options) {
  RunOptions& run = options.run;
  const EngineSource engine = parse_engine(options.engine);
  run.engine.location = engine.location;
  run.engine.parameters = engine.parameters;
  const EngineSource reference = parse_engine(options.reference);
  run.reference = reference.location;
  run.reference_parameters = reference.parameters;
  const bool tunes = command.get_name() == "tune";
  try {
    for (const std::string& text : options.defines) {
      if (tunes) {
        options.tuning.space = overridden(std::move(options.tuning.space), {parse_choices(text)});
      } else {
        run.engine.parameters =
            overridden(std::move(run.engine.parameters), {parse_assignment(text)});
      }
    }
  } catch (const Error& error) {
    fail("-D: {}", error.what());
  }
  if (tunes) run.tuning = options.tuning;
}

void check_tuning(const CLI::App& command, const TuningOptions& tuning) {
  for (const char* flag : flags_that_tune_refuses) {
    if (command.count(flag) > 0) fail("tune cannot be combined with {}", flag);
  }
  for (const std::string& condition : tuning.conditions) {
    try {
      Expression::parse(condition);
    } catch (const Error& error) {
      fail("--where '{}', {}", condition, error.what());
    }
  }
}

void check_modes(const CLI::App& command, const RunOptions& run) {
  const std::vector<std::string> tools = sanitizer_names();
  if (command.count("--sanitize") > 0 && std::ranges::count(tools, run.sanitizer) == 0) {
    fail("--sanitize: unknown tool '{}'{}", run.sanitizer, suggestion(run.sanitizer, tools));
  }
  if (!run.sanitizer.empty() && run.benchmark) {
    fail("--sanitize slows the engine, so its times would mean nothing; use it with opgauge test");
  }
  if (run.regression_percent && !run.benchmark)
    fail("--fail-on-regression needs times; use opgauge bench");
  if (run.profile && !run.benchmark) fail("--profile looks at the timed calls; use opgauge bench");
  refuse_together(command, "--sanitize", "--in-process", "as the sanitizer must start the process");
  for (const char* flag : {"--in-process", "--scheduler", "--resume"}) {
    refuse_together(command, "--watch", flag, "as each run needs new workers on this machine");
  }
  if (run.tuning) check_tuning(command, *run.tuning);
}

void settle_threads(const CLI::App& command, TypedOptions& options) {
  const std::set<int> counts(options.threads.begin(), options.threads.end());
  if (counts.empty()) return;
  options.run.worker.timing.threads = *counts.rbegin();
  options.run.fewer_threads.assign(counts.begin(), std::prev(counts.end()));
  if (counts.size() == 1) return;
  if (options.run.tuning) fail("tune takes one count of --threads");
  for (const char* flag : {"--in-process", "--all-variants"}) {
    if (command.count(flag) > 0) fail("{} takes one count of --threads", flag);
  }
}

void settle_parts(const CLI::App& command, TypedOptions& options) {
  for (const char* flag : {"--shard", "--scheduler"}) {
    refuse_together(command, flag, "--fuzz",
                    "which makes its own cases; give each machine another --seed");
  }
  refuse_together(command, "--scheduler", "--in-process",
                  "which is for a debugger on this machine");
  if (command.count("--scheduler") == 0) return;
  if (options.fleet.scheduler.empty()) fail("--scheduler: the address is empty");
  for (const char* flag : {"--dump", "--capture-bundles", "--write-support-claims"}) {
    refuse_together(command, "--scheduler", flag, "whose files would stay on the workers");
  }
  refuse_together(command, "--scheduler", "--resume",
                  "as it keeps no journal; divide a long run with --shard");
  auto& arguments = options.fleet.arguments;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group() == output_group || option->get_group() == fleet_group) continue;
    for (const std::string& value : option->results()) {
      arguments.emplace_back(option->nonpositional() ? option->get_name() : "", value);
    }
  }
  arguments.emplace_back("--seed", std::to_string(options.run.seed));
  arguments.emplace_back("--draw-seed", std::to_string(options.run.draw_seed));
}

}  // namespace

void settle_options(const CLI::App& command, TypedOptions& options) {
  RunOptions& run = options.run;
  settle_engines(command, options);
  settle_reference(options);
  run.purpose = purpose_of(options);
  if (run.purpose != Purpose::verify) run.benchmark = false;
  check_modes(command, run);
  settle_threads(command, options);
  disable_cpu_features(options.disabled_features);

  TimingSettings& timing = run.worker.timing;
  timing.mode = options.mode == "kernel"     ? TimingMode::kernel
                : options.mode == "operator" ? TimingMode::operation
                                             : TimingMode::wrapper;
  timing.cold_cache = options.cache == "cold";
  timing.guards = !options.no_guards;
  // Someone is waiting for each table.
  if (options.watch && command.count("--max-time") == 0) run.max_time_s = 0.3;
  run.worker.exclusive = run.benchmark;
  run.worker.memory_limit_bytes =
      static_cast<std::size_t>(std::min(options.memory_limit_mib, 0x1p40) * 0x1p20);

  if (command.count("--draw-seed") == 0) {
    run.has_random_draws = command.count("--seed") == 0;
    run.draw_seed = run.has_random_draws ? std::random_device()() : mix_bits(run.seed) >> 32;
  }
  settle_parts(command, options);
  std::error_code ignored;
  if (!options.json.empty() && options.json != "-" &&
      !std::filesystem::is_other(options.json, ignored)) {
    run.journal = options.json + ".partial";
  } else if (run.resume) {
    fail("--resume needs the --json FILE of the run that it continues");
  }
  if (!options.fleet.scheduler.empty() || options.watch) run.journal.clear();
  run.replay_flags = replay_flags_of(command);
  run.command = "opgauge";
  for (const std::string& word : command_arguments()) run.command += " " + shell_quote(word);
}

}  // namespace opgauge
