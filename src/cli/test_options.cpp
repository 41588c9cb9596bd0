#include "cli/test_options.hpp"

#include <cmath>

#include "cli/typed_options.hpp"
#include "core/parallel.hpp"

namespace opgauge {
namespace {

const CLI::Validator above_zero(
    [](const std::string& text) {
      const double value = std::strtod(text.c_str(), nullptr);
      return value > 0 && std::isfinite(value) ? "" : "'" + text + "' is not a number above 0";
    },
    "");

void declare_flags(CLI::App& command, TypedOptions& options) {
  RunOptions& run = options.run;
  const bool tunes = command.get_name() == "tune";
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

  add("--engine,--test-article", options.engine, "ENGINE",
      "A file, as gemm.c or gemm.c:MR=6, or a built-in name; default: tuned");
  add("--call", run.engine.calls, "CALL", "Run a plain function or kernel, as 'f(x, y, long N)'");
  if (!tunes)
    add("-D,--define", options.defines, "NAME=VALUE", "Set one of the engine's parameters");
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
  add("--threads", options.threads, "N",
      "The limit for engine and baselines, or 1,2,4; default: every CPU")
      ->delimiter(',')
      ->check(CLI::Range(1, 4096).description(""));
  flag("--in-process", run.worker.in_process, "Run the engine in this process: for gdb, perf, ncu");
  flag("--all-variants", run.all_variants, "Run every variant, not only the first that accepts");
  add("--disable-cpu-features", options.disabled_features, "A,B", "Act as if the CPU lacked these")
      ->delimiter(',');

  group = tuning_group;
  if (tunes) {
    add("-D,--define", options.defines, "NAME=A,B",
        "The values to try for a parameter; or a range, 1..8");
    add("--where", options.tuning.conditions, "FORMULA",
        "Try only the configurations for which it holds");
    add("--max-time", options.tuning.search_time_s, "SECONDS",
        "How long to search on each case; default: 60")
        ->check(above_zero);
    add("--emit", options.emit, "FILE", "Write the best configuration: a C header, or .json");
  }

  group = verifying_group;
  add("--sanitize", run.sanitizer, "TOOL",
      "address, undefined, thread, or a tool of compute-sanitizer");
  add("--reference", options.reference, "ENGINE", "Take expected outputs from this engine");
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
  if (!tunes) {
    add("--max-time", run.max_time_s, "SECONDS",
        "How long to time a case, once it has 6 rounds; default: 1")
        ->check(above_zero);
  }
  flag("--profile", run.profile, "Show where the timed calls spend their time; needs perf");
  add("--fail-on-regression", run.regression_percent, "PERCENT",
      "Exit 1 if it is slower than a baseline by more than this")
      ->check(CLI::NonNegativeNumber.description(""));

  group = fleet_group;
  add("--scheduler", options.fleet.scheduler, "ADDRESS",
      "Run on this Dask cluster; or its scheduler file");
  add("--scheduler-timeout", options.fleet.timeout_s, "SECONDS",
      "How long to wait while it has no worker; default: 300")
      ->check(above_zero)
      ->needs("--scheduler");

  group = output_group;
  add("--seed", run.seed, "N", "Fixes the random inputs and the guards' extra ones; default: 0")
      ->check(CLI::Range(0LL, 1LL << 53).description(""));
  add("--draw-seed", run.draw_seed, "N", "Fixes the guards' extra inputs alone; default: random")
      ->check(CLI::Range(0LL, 1LL << 53).description(""));
  flag("--watch", options.watch, "Run again whenever one of its files is saved");
  add("--label", run.label, "NAME", "What reports and `history` call this run");
  add("--json", options.json, "FILE", "Write the results; - for standard output alone");
  add("--gtest_output", options.gtest_output, "json:FILE|xml:FILE",
      "Write the results as GoogleTest does");
  flag("--resume", run.resume, "Keep the cases that a stopped run with this --json FILE finished");
  add("--dump", run.dump_folder, "DIR", "Write a failure's tensors as .npy files");
  add("--capture-bundles", run.capture_folder, "DIR",
      "Write the cases with their tensors; run no engine");
  if (!tunes) return;
  // They stay known, so that the refusal can name them, but the help leaves them out.
  for (const char* refused : flags_that_tune_refuses) command.get_option(refused)->group("");
}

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

}  // namespace

void add_run_commands(CLI::App& app, const std::function<void(const TestOptions&)>& start) {
  add_test_options(*app.add_subcommand("test", "Verify an engine"), false, start);
  add_test_options(*app.add_subcommand("bench", "Verify an engine, and time it beside baselines"),
                   true, start);
  add_test_options(
      *app.add_subcommand("tune", "Find the fastest values for an engine's parameters"), true,
      start);
}

}  // namespace opgauge
