#include "cli/test_options.hpp"

#include <cmath>
#include <random>

#include "cli/command_line.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "machine/features.hpp"
#include "run/run.hpp"

namespace opgauge {
namespace {

// What is typed in another form than the run takes.
struct TypedOptions : TestOptions {
  std::string mode = "kernel";
  std::string cache = "warm";
  std::string verification = "auto";
  std::string validator = "auto";
  std::vector<std::string> disabled_features;
  double memory_limit_mib = 0;
  bool accept_only = false;
  bool write_claims = false;
  bool no_guards = false;
  bool strength = false;
};

constexpr const char* engine_group = "Engines";
constexpr const char* timing_group = "Timing";
constexpr const char* verifying_group = "Verification";
constexpr const char* fleet_group = "Many machines";
constexpr const char* output_group = "Output";

const CLI::Validator above_zero(
    [](const std::string& text) {
      const double value = std::strtod(text.c_str(), nullptr);
      return value > 0 && std::isfinite(value) ? "" : "'" + text + "' is not a number above 0";
    },
    "");

void declare_flags(CLI::App& command, TypedOptions& options) {
  RunOptions& run = options.run;
  const char* group = engine_group;
  const auto add = [&](const char* name, auto& value, const char* kind, const char* help) {
    return command.add_option(name, value, help)
        ->type_name(kind)
        ->allow_extra_args(false)
        ->group(group);
  };
  const auto flag = [&](const char* name, bool& value, const char* help) {
    return command.add_flag(name, value, help)->group(group);
  };

  add("--engine,--test-article", run.engine.location, "ENGINE",
      "A .c, .cpp, .cu, .py or .so file, or a built-in name; default: tuned");
  add("--test-engine", run.engine.name, "NAME", "Which engine, if that file holds several");
  add("--baseline", run.baselines, "A,B",
      "Engines to beat, or none; default: auto, every installed framework")
      ->delimiter(',');
  add("--python", run.worker.python, "PATH", "The interpreter for Python engines");
  add("--timeout", run.worker.timeout_s, "SECONDS",
      "The limit for each step of an engine; default: 60")
      ->check(above_zero);
  add("--memory-limit", options.memory_limit_mib, "MIB",
      "The limit for each engine's process; default: what is free")
      ->check(above_zero);
  add("--threads", run.worker.timing.threads, "N",
      "The limit for engine and baselines; default: every CPU")
      ->check(CLI::Range(1, 4096).description(""));
  flag("--in-process", run.worker.in_process, "Run the engine in this process: for gdb, perf, ncu");
  flag("--all-variants", run.all_variants, "Run every variant, not only the first that accepts");
  add("--disable-cpu-features", options.disabled_features, "A,B", "Act as if the CPU lacked these")
      ->delimiter(',');

  group = verifying_group;
  add("--reference", run.reference, "ENGINE", "Take expected outputs from this engine");
  add("--verification-mode", options.verification, "MODE",
      "Who gives expected outputs; default: auto")
      ->check(CLI::IsMember({"auto", "golden", "gpu", "cpu"}));
  add("--validator", options.validator, "PLACE", "Where outputs are compared; default: auto")
      ->check(CLI::IsMember({"auto", "cpu", "gpu"}));
  flag("--benchmark-reference", run.benchmark_reference, "Time the reference, in three phases");
  add("--fuzz", run.fuzz_count, "N", "Run N random cases made from these; shrink each failure")
      ->check(CLI::Range(1, 1'000'000).description(""));
  add("--repeat", run.repeat, "N", "Check N more calls of each case, for races and rare faults")
      ->check(CLI::Range(1LL, 1LL << 53).description(""));
  flag("--strength", options.strength, "List the cases that trivial answers pass; run no engine");
  flag("--no-guards", options.no_guards, "Compare one call only; faster, and easier to fool");
  flag("--skip-graph-validation", options.accept_only, "Pass once the engine accepts; run nothing");
  flag("--write-support-claims", options.write_claims, "Record what the engine accepts here");

  group = timing_group;
  if (!run.benchmark) flag("--benchmark", run.benchmark, "Also time what passes");
  add("--mode", options.mode, "MODE", "What is timed; default: kernel")
      ->check(CLI::IsMember({"kernel", "operator", "wrapper"}));
  add("--cache", options.cache, "STATE", "The cache before each timed call; default: warm")
      ->check(CLI::IsMember({"warm", "cold"}));
  add("--max-time", run.max_time_s, "SECONDS",
      "How long to time a case, once it has 6 rounds; default: 1")
      ->check(above_zero);

  group = fleet_group;
  add("--scheduler", options.fleet.scheduler, "ADDRESS",
      "Run on this Dask cluster; or its scheduler file");
  add("--scheduler-timeout", options.fleet.timeout_s, "SECONDS",
      "How long to wait while it has no worker; default: 300")
      ->check(above_zero)
      ->needs("--scheduler");
  // The other end of python/opgauge/_serving.py. Help leaves out a flag with no group.
  flag("--serve", options.serve, "Run the cases that standard input asks for")->group("");

  group = output_group;
  add("--seed", run.seed, "N", "Fixes the random inputs and the guards' extra ones; default: 0")
      ->check(CLI::Range(0LL, 1LL << 53).description(""));
  add("--draw-seed", run.draw_seed, "N", "Fixes the guards' extra inputs alone; default: random")
      ->check(CLI::Range(0LL, 1LL << 53).description(""));
  add("--json", options.json, "FILE", "Write the results; - for standard output alone");
  add("--gtest_output", options.gtest_output, "json:FILE|xml:FILE",
      "Write the results as GoogleTest does");
  flag("--resume", run.resume, "Keep the cases that a stopped run with this --json FILE finished");
  add("--dump", run.dump_folder, "DIR", "Write a failure's tensors as .npy files");
  add("--capture-bundles", run.capture_folder, "DIR",
      "Write the cases with their tensors; run no engine");
}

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

void settle_parts(const CLI::App& command, TypedOptions& options) {
  for (const char* flag : {"--shard", "--scheduler", "--serve"}) {
    refuse_together(command, flag, "--fuzz",
                    "which makes its own cases; give each machine another --seed");
  }
  for (const char* flag : {"--scheduler", "--serve"}) {
    refuse_together(command, flag, "--in-process", "which is for a debugger on this machine");
  }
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

void settle_options(const CLI::App& command, TypedOptions& options) {
  RunOptions& run = options.run;
  settle_reference(options);
  run.purpose = purpose_of(options);
  if (run.purpose != Purpose::verify) run.benchmark = false;
  disable_cpu_features(options.disabled_features);

  TimingSettings& timing = run.worker.timing;
  timing.mode = options.mode == "kernel"     ? TimingMode::kernel
                : options.mode == "operator" ? TimingMode::operation
                                             : TimingMode::wrapper;
  timing.cold_cache = options.cache == "cold";
  timing.guards = !options.no_guards;
  run.worker.exclusive = run.benchmark;
  run.worker.memory_limit_bytes =
      static_cast<std::size_t>(std::min(options.memory_limit_mib, 0x1p40) * 0x1p20);

  if (command.count("--draw-seed") == 0) {
    run.draw_seed = command.count("--seed") > 0 ? mix_bits(run.seed) >> 32 : std::random_device()();
  }
  settle_parts(command, options);
  std::error_code ignored;
  if (!options.json.empty() && options.json != "-" &&
      !std::filesystem::is_other(options.json, ignored)) {
    run.journal = options.json + ".partial";
  } else if (run.resume) {
    fail("--resume needs the --json FILE of the run that it continues");
  }
  if (!options.fleet.scheduler.empty()) run.journal.clear();
  run.replay_flags = replay_flags_of(command);
  run.command = "opgauge";
  for (const std::string& word : command_arguments()) run.command += " " + shell_quote(word);
}

}  // namespace

void add_test_options(CLI::App& command, bool benchmark,
                      const std::function<void(const TestOptions&)>& start) {
  const auto options = std::make_shared<TypedOptions>();
  options->run.benchmark = benchmark;
  options->run.worker.timing.threads = available_threads();
  add_suite_options(command, options->run.suite);
  declare_flags(command, *options);
  command.callback([&command, options, start] {
    settle_options(command, *options);
    start(*options);
  });
}

}  // namespace opgauge
