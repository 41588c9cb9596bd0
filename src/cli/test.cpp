// opgauge test, bench and tune.
#include <unistd.h>

#include <random>

#include "cli/command_line.hpp"
#include "cli/output.hpp"
#include "cli/test_options.hpp"
#include "core/descriptor.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "report/gtest_json.hpp"
#include "report/junit.hpp"
#include "report/text.hpp"
#include "report/tuning.hpp"
#include "results/document.hpp"
#include "results/printable.hpp"
#include "run/regression.hpp"
#include "run/session.hpp"
#include "run/watch.hpp"
#include "worker/installation.hpp"
#include "worker/interrupt.hpp"
#include "worker/link/wire.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {
namespace {

struct ResultFile {
  std::string path;
  std::string (*format)(const RunResult&);
};

std::vector<ResultFile> result_files(const TestOptions& options) {
  std::vector<ResultFile> files;
  if (!options.json.empty()) {
    files.push_back({options.json, [](const RunResult& results) {
                       return to_text(run_to_json(results)) + "\n";
                     }});
  }
  if (options.gtest_output.empty()) return files;
  const std::size_t colon = options.gtest_output.find(':');
  const std::string kind = options.gtest_output.substr(0, colon);
  if (kind != "json" && kind != "xml") {
    fail("--gtest_output: '{}' is neither json:FILE nor xml:FILE", options.gtest_output);
  }
  std::string path = colon == std::string::npos ? "" : options.gtest_output.substr(colon + 1);
  if (path.empty() || path.ends_with('/')) path += "test_detail." + kind;
  files.push_back({path, kind == "json" ? gtest_json_report : junit_report});
  return files;
}

// Prints the table as it grows and, on a terminal, a line that says which case is running.
RunObserver console_observer(bool silent, const TextStyle& style) {
  const bool progress = isatty(STDERR_FILENO) != 0 && (silent || isatty(STDOUT_FILENO) != 0);
  const auto show = [=](const std::string& lines) {
    if (progress) std::fputs("\r\033[K", stderr);
    if (!lines.empty()) write_output("-", lines);
  };
  return {[=](const RunResult& results) { show(silent ? "" : text_heading(results, style)); },
          [=](std::size_t index, std::size_t count, const std::string& name) {
            if (progress)
              fmt::print(stderr, "[{}/{}] {}\r", index + 1, count, clipped(printable(name), 60));
          },
          [=](const RunResult& results, const CaseResult& the_case) {
            show(silent ? "" : text_case(results, the_case, style));
          },
          nullptr,
          [=, shown_ms = clock_ms()](const std::string& text) mutable {
            constexpr double ms_between_lines = 5000;
            if (progress) {
              fmt::print(stderr, "\r\033[K{}\r", clipped(printable(text), 79));
            } else if (clock_ms() > shown_ms + ms_between_lines) {
              shown_ms = clock_ms();
              fmt::print(stderr, "{}\n", printable(text));
            }
          }};
}

// With `--json -`, what an engine in this process prints must not mix with the document.
RunResult run_with_output_aside(const std::function<RunResult()>& run) {
  const Descriptor real_output(dup(STDOUT_FILENO));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  RunResult results = run();
  std::fflush(stdout);
  dup2(real_output.get(), STDOUT_FILENO);
  return results;
}

// Throws Error if the gate fails it.
int run_and_show(const TestOptions& options, Session& session) {
  const bool silent = options.json == "-";
  const TextStyle style = standard_output_style();
  const RunObserver observer = console_observer(silent, style);
  const RunResult results = run_and_write(options, [&](const RunOptions& run) {
    const auto run_cases = [&] {
      return options.fleet.scheduler.empty() ? session.run(run, observer)
                                             : run_on_fleet(run, options.fleet, observer);
    };
    return silent ? run_with_output_aside(run_cases) : run_cases();
  });
  if (!silent) write_output("-", (style.colour ? "\r\033[K" : "") + text_summary(results, style));
  if (results.interrupted) return interrupted_exit;
  if (!options.emit.empty()) {
    write_output(options.emit, lower_case(options.emit).ends_with(".json")
                                   ? report::tuning_json(results)
                                   : report::tuning_header(results));
  }
  if (!options.run.journal.empty()) std::filesystem::remove(options.run.journal);
  if (!run_succeeded(results)) return 1;
  if (const auto percent = options.run.regression_percent) check_for_regressions(results, *percent);
  return 0;
}

[[noreturn]] void watch_and_run(TestOptions options) {
  Session session(Session::Span::many_runs);
  std::vector<std::string> written = {options.emit, options.run.journal};
  for (const ResultFile& file : result_files(options)) written.push_back(file.path);
  Watch watch(options.run, written);
  while (true) {
    try {
      if (run_and_show(options, session) == interrupted_exit) throw Interrupted{};
    } catch (const Error& error) {
      fmt::print(stderr, "opgauge: {}\n", error.what());
    }
    fmt::print(stderr, "Watching for changes; Ctrl-C ends this.\n");
    const std::string changed = watch.wait_for_change(session.files_read());
    fmt::print(stderr, "\n== {} has changed ==\n", printable(changed));
    if (options.run.has_random_draws) options.run.draw_seed = std::random_device()();
  }
}

void run_tests(const TestOptions& options) {
  const RunOptions& run = options.run;
  // A Python engine can share a process with the harness only inside its own interpreter.
  if (run.worker.in_process && run.engine.is_python() && !python_loader()) {
    std::vector<std::string> command = python_command(run.worker.python);
    command.insert(command.end(), command_arguments().begin(), command_arguments().end());
    execute_command(command);
  }
  catch_interrupts();
  if (options.watch) watch_and_run(options);
  Session session(Session::Span::one_run);
  if (const int status = run_and_show(options, session)) throw CLI::RuntimeError(status);
}

}  // namespace

RunResult run_and_write(const TestOptions& options,
                        const std::function<RunResult(const RunOptions&)>& run_cases) {
  RunOptions run = options.run;
  const std::vector<ResultFile> files = result_files(options);
  for (const ResultFile& file : files) run.result_files.push_back(file.path);
  if (!options.emit.empty()) run.result_files.push_back(options.emit);
  for (const std::string& path : run.result_files) {
    if (path != "-") check_writable(path);
  }
  for (const auto& folder : {run.dump_folder, run.capture_folder}) {
    if (!folder.empty()) check_writable(folder / "case");
  }
  RunResult results = run_cases(run);
  if (const Shard& shard = run.suite.selection.shard; shard.count > 1) {
    results.shard = {shard.index, shard.count};
  }
  for (const ResultFile& file : files) write_output(file.path, file.format(results));
  return results;
}

void add_test_commands(CLI::App& app) {
  add_run_commands(app, run_tests);
}

}  // namespace opgauge
