// opgauge test and opgauge bench.
#include <unistd.h>

#include "cli/command_line.hpp"
#include "cli/output.hpp"
#include "cli/test_options.hpp"
#include "core/descriptor.hpp"
#include "core/files.hpp"
#include "report/gtest_json.hpp"
#include "report/junit.hpp"
#include "report/text.hpp"
#include "results/document.hpp"
#include "results/printable.hpp"
#include "run/serving.hpp"
#include "worker/installation.hpp"
#include "worker/interrupt.hpp"
#include "worker/wire.hpp"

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
          nullptr};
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

void run_tests(const TestOptions& options) {
  if (options.serve) return serve_cases(options.run);
  RunOptions run = options.run;
  // A Python engine can share a process with the harness only inside its own interpreter.
  if (run.worker.in_process && run.engine.is_python() && !python_loader()) {
    std::vector<std::string> command = python_command(run.worker.python);
    command.insert(command.end(), command_arguments().begin(), command_arguments().end());
    execute_command(command);
  }
  const std::vector<ResultFile> files = result_files(options);
  for (const ResultFile& file : files) {
    if (file.path != "-") check_writable(file.path);
    run.result_files.push_back(file.path);
  }
  for (const auto& folder : {run.dump_folder, run.capture_folder}) {
    if (!folder.empty()) check_writable(folder / "case");
  }

  catch_interrupts();
  const bool silent = options.json == "-";
  const TextStyle style = standard_output_style();
  const RunObserver observer = console_observer(silent, style);
  const auto run_cases = [&] {
    return options.fleet.scheduler.empty() ? run_suite(run, observer)
                                           : run_on_fleet(run, options.fleet, observer);
  };
  RunResult results = silent ? run_with_output_aside(run_cases) : run_cases();
  if (const Shard& shard = run.suite.selection.shard; shard.count > 1) {
    results.shard = {shard.index, shard.count};
  }
  for (const ResultFile& file : files) write_output(file.path, file.format(results));
  if (!silent) write_output("-", (style.colour ? "\r\033[K" : "") + text_summary(results, style));

  if (results.interrupted) throw CLI::RuntimeError(interrupted_exit);
  if (!run.journal.empty()) std::filesystem::remove(run.journal);
  if (!run_succeeded(results)) throw CLI::RuntimeError(1);
}

}  // namespace

void add_test_commands(CLI::App& app) {
  add_test_options(*app.add_subcommand("test", "Verify an engine"), false, run_tests);
  add_test_options(*app.add_subcommand("bench", "Verify an engine, and time it beside baselines"),
                   true, run_tests);
}

}  // namespace opgauge
