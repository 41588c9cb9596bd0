#include "run/chosen_suite.hpp"

#include <algorithm>
#include <set>

#include "cases/mutation.hpp"
#include "core/text.hpp"
#include "machine/host.hpp"
#include "run/journal.hpp"
#include "run/run_workers.hpp"
#include "worker/installation.hpp"

namespace opgauge {

std::string vendor_in_use(const SuiteChoice& choice, const std::string& device_vendor) {
  const char* variable = std::getenv("OPGAUGE_VENDOR");
  for (const std::string& vendor :
       {choice.vendor, std::string(variable != nullptr ? variable : ""), device_vendor}) {
    if (!trim(vendor).empty()) return lower_case(trim(vendor));
  }
  return host().vendor;
}

ChosenSuite choose_suite(const SuiteChoice& choice, const DeviceDescription& device) {
  SuiteOptions reading = choice.reading;
  reading.dtypes = choice.selection.dtypes;
  if (!device.kind.empty() && std::ranges::count(reading.device_kinds, device.kind) == 0)
    reading.device_kinds.push_back(device.kind);
  const bool builtin = choice.paths.empty() && reading.shape_file.empty();
  ChosenSuite suite{
      load_suite(builtin ? std::vector{builtin_cases_folder() / "smoke"} : choice.paths, reading),
      choice.config.empty() ? EngineConfig() : EngineConfig(choice.config)};
  for (std::string& warning : suite.config.apply(suite.cases)) {
    suite.warnings.push_back(std::move(warning));
  }
  Selection selection = choice.selection;
  selection.vendor = vendor_in_use(choice, device.vendor);
  const std::size_t found = suite.cases.size();
  const Shard shard = std::exchange(selection.shard, {});
  suite.cases = select_cases(std::move(suite.cases), selection);
  std::uint64_t digest = 0;
  for (const Case& the_case : suite.cases) digest += shard_hash(the_case);
  suite.selection = fmt::format("{:016x}", digest);
  std::erase_if(suite.cases, [&](const Case& the_case) { return !shard.holds(the_case); });
  if (suite.cases.empty()) {
    suite.warnings.push_back(
        found == 0 ? "no case was found"
                   : fmt::format("the selection matches none of the {} cases", found));
  }
  return suite;
}

std::vector<std::string> named_files(const RunOptions& options) {
  std::vector<std::string> files = {options.engine.location, options.reference,
                                    options.suite.config, options.suite.reading.shape_file};
  for (const std::string& word : rejoined_engines(options.baselines)) {
    files.push_back(parse_engine(word).location);
  }
  files.insert(files.end(), options.suite.paths.begin(), options.suite.paths.end());
  return files;
}

ChosenSuite random_suite(const RunOptions& options, const EngineDescription& engine) {
  SuiteChoice choice = options.suite;
  if (choice.paths.empty()) choice.paths = {builtin_cases_folder()};
  ChosenSuite suite = choose_suite(choice, engine.device);
  for (const Case& model : suite.cases) {
    if (!model.invalid_reason.empty()) fail("{}", model.invalid_reason);
  }
  std::erase_if(suite.cases, [&engine](const Case& model) {
    // Values that the fuzzer makes up would not agree with each other as the engine's own do.
    const bool needs_dims = std::ranges::count(engine.drawn_ops, model.op) > 0;
    return !engine.takes(model.op) || (needs_dims && model.dims.empty());
  });
  suite.cases = random_cases(suite.cases, options.fuzz_count, options.draw_seed);
  if (suite.cases.empty()) {
    fail(
        "--fuzz: no case of an op that opgauge and the engine both know; give a case of any "
        "other op, or one whose inputs depend on each other, its \"dims\"");
  }
  suite.config.apply(suite.cases);
  return suite;
}

std::vector<std::string> input_files(const RunOptions& options, const Suite& suite) {
  const std::vector<std::string> named = named_files(options);
  std::set<std::string> files(named.begin(), named.end());
  files.insert(opgauge_executable());
  for (const Case& the_case : suite.cases) {
    if (!the_case.op.empty()) files.insert(the_case.file);
    for (const std::string& file : tensor_files_of(the_case)) files.insert(file);
  }
  return {files.begin(), files.end()};
}

}  // namespace opgauge
