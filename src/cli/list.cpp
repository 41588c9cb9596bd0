// opgauge list: the cases that a run with the same flags would take.
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "results/printable.hpp"
#include "run/case_runner.hpp"
#include "run/chosen_suite.hpp"
#include "run/run.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {
namespace {

struct ListOptions {
  SuiteChoice suite;
  bool tags = false;
  std::string json;
};

Json listing_of(const Case& the_case, const std::string& vendor) {
  CaseResult blank;
  blank.name = the_case.name;
  blank.vendor = vendor;
  const Json whole = result_to_json(the_case, blank);
  Json entry;
  for (const char* key : {"name", "op", "full_name", "file", "preset", "tags", "inputs"}) {
    entry[key] = whole[key];
  }
  entry["invalid"] = the_case.invalid_reason.empty() ? Json() : Json(the_case.invalid_reason);
  return entry;
}

void list_cases(const ListOptions& options) {
  const ChosenSuite suite = choose_suite(options.suite, {});
  const std::string vendor = vendor_in_use(options.suite, "");
  for (const std::string& warning : suite.warnings)
    fmt::print(stderr, "warning: {}\n", printable(warning, true));
  bool sound = !suite.cases.empty();
  Json listing = Json::array();
  for (const Case& the_case : suite.cases) {
    for (const std::string& warning : the_case.warnings)
      fmt::print(stderr, "warning: {}\n", printable(warning, true));
    if (!options.json.empty()) listing.push_back(listing_of(the_case, vendor));
    if (!the_case.invalid_reason.empty()) {
      fmt::print(stderr, "invalid: {}\n", printable(the_case.invalid_reason, true));
      sound = false;
    } else if (options.json != "-") {
      const auto tags = options.tags ? active_tags(the_case, vendor) : std::vector<std::string>{};
      fmt::print("{}\n", printable(fmt::format("{}{}{}", the_case.full_name(),
                                               tags.empty() ? "" : "  ", fmt::join(tags, " "))));
    }
  }
  if (!options.json.empty()) {
    write_output(options.json, to_text({{"schema", 1}, {"cases", listing}}, 1) + "\n");
  }
  if (!sound) throw CLI::RuntimeError(1);
}

}  // namespace

void add_list_command(CLI::App& app) {
  const auto options = std::make_shared<ListOptions>();
  CLI::App& command = *app.add_subcommand("list", "Name the selected cases, and check their files");
  add_suite_options(command, options->suite);
  command.add_flag("--tags", options->tags, "Show each case's tags");
  command.add_option("--json", options->json, "Write the list as JSON; - for standard output")
      ->type_name("FILE");
  command.callback([options] { list_cases(*options); });
}

}  // namespace opgauge
