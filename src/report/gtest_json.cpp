#include "report/gtest_json.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/summary.hpp"
#include "report/test_suites.hpp"
#include "results/printable.hpp"

namespace opgauge {
namespace {

Json gtest_group(const std::string& name, std::size_t tests, std::size_t failures) {
  return {{"name", name}, {"tests", tests}, {"failures", failures}, {"disabled", 0}, {"errors", 0}};
}

Json gtest_case(const CaseResult& one) {
  Json test;
  test["name"] = one.name;
  test["classname"] = one.op;
  test["file"] = one.file;
  test["status"] = "RUN";
  test["result"] = one.unsupported() ? "SKIPPED" : "COMPLETED";
  test["time"] = report::test_seconds(one) + "s";
  for (const auto& [name, value] : report::test_properties(one)) test[name] = value;
  if (one.failed()) {
    test["failures"][0] = {{"failure", report::failure_message(one)},
                           {"type", name_of(one.status)}};
  } else if (one.unsupported()) {
    test["skipped"][0]["message"] = report::failure_message(one);
  }
  return test;
}

}  // namespace

std::string gtest_json_report(const RunResult& results) {
  const RunResult run = printable_run(results);
  Json all = gtest_group("AllTests", run.cases.size(), report::summarize(run).failed);
  all["timestamp"] = run.started;
  all["time"] = fmt::format("{:.3f}s", run.elapsed_s.value_or(0));
  Json& suites = all["testsuites"] = Json::array();
  for (const report::TestSuite& suite : report::test_suites(run)) {
    suites.push_back(gtest_group(suite.name, suite.cases.size(), suite.failures));
    Json& tests = suites.back()["testsuite"];
    for (const CaseResult* one : suite.cases) tests.push_back(gtest_case(*one));
  }
  return all.dump(2) + "\n";
}

}  // namespace opgauge
