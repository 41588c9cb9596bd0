#include "report/junit.hpp"

#include <fmt/format.h>

#include "report/test_suites.hpp"
#include "report/wording.hpp"

namespace opgauge::report {
namespace {

std::string junit_case(const CaseResult& one, const std::string& suite) {
  std::string xml = fmt::format(
      "    <testcase name=\"{}\" classname=\"{}\" status=\"run\" result=\"{}\" time=\"{}\">\n",
      escape_markup(one.name), suite, one.unsupported() ? "skipped" : "completed",
      test_seconds(one));
  if (const auto properties = test_properties(one); !properties.empty()) {
    xml += "      <properties>\n";
    for (const auto& [name, value] : properties) {
      xml += fmt::format("        <property name=\"{}\" value=\"{}\"/>\n", escape_markup(name),
                         escape_markup(value));
    }
    xml += "      </properties>\n";
  }
  if (one.failed()) {
    xml += fmt::format("      <failure message=\"{}\" type=\"{}\">{}</failure>\n",
                       escape_markup(one.reason), name_of(one.status),
                       escape_markup(failure_message(one)));
  } else if (one.unsupported()) {
    xml += fmt::format("      <skipped message=\"{}\"/>\n", escape_markup(failure_message(one)));
  }
  if (one.skips_native()) {
    xml += fmt::format("      <system-out>{}</system-out>\n", escape_markup(native_skip_line(one)));
  }
  return xml + "    </testcase>\n";
}

}  // namespace

std::string junit(std::span<const RunResult> runs) {
  std::string suites;
  std::size_t tests = 0;
  std::size_t failures = 0;
  std::size_t skipped = 0;
  double seconds = 0;
  for (const RunResult& run : runs) {
    seconds += run.elapsed_s.value_or(0);
    for (const TestSuite& suite : test_suites(run)) {
      tests += suite.cases.size();
      failures += suite.failures;
      skipped += suite.skipped;
      const std::string name = escape_markup((runs.size() > 1 ? run.label + "/" : "") + suite.name);
      suites += fmt::format(
          "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\" "
          "hostname=\"{}\" timestamp=\"{}\">\n",
          name, suite.cases.size(), suite.failures, suite.skipped,
          escape_markup(run.machine.hostname), escape_markup(run.started));
      for (const CaseResult* one : suite.cases) suites += junit_case(*one, name);
      suites += "  </testsuite>\n";
    }
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites name=\"opgauge\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\" "
      "time=\"{:.3f}\">\n{}</testsuites>\n",
      tests, failures, skipped, seconds, suites);
}

}  // namespace opgauge::report

std::string opgauge::junit_report(const RunResult& results) {
  const RunResult run = printable_run(results);
  return report::junit({&run, 1});
}
