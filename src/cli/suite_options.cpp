#include "cli/commands.hpp"
#include "core/text.hpp"
#include "run/options.hpp"

namespace opgauge {

void add_suite_options(CLI::App& command, SuiteChoice& choice) {
  Selection& selection = choice.selection;
  const auto add = [&command](const char* name, auto& value, const char* kind, const char* help) {
    return command.add_option(name, value, help)
        ->type_name(kind)
        ->allow_extra_args(false)
        ->group("Which cases");
  };
  command
      .add_option("PATH", choice.paths, "Case files or folders; default: the built-in smoke suite")
      ->type_name("PATH");
  add("--filter", selection.filters, "GLOB", "Names that match, with or without the op");
  add("--gtest_filter", selection.gtest_filter, "A:B-C", "Names that match, as in GoogleTest");
  add("--preset", selection.presets, "P", "smoke, stress, model or edge");
  add("--level", selection.level, "LEVEL", "core (the primary cases) or comprehensive");
  add("--tier", selection.tier, "TIER", "quick, standard, comprehensive or full, with those below");
  add("--dtypes", selection.dtypes, "A,B", "Those whose first input has one of these dtypes");
  add("--tag", selection.tags, "EXPR", "Those whose tags fit, as in 'a and not (b or c)'");
  command
      .add_option_function<std::string>(
          "--shard", [&selection](const std::string& text) { selection.shard = parse_shard(text); },
          "Part I of N, from 1; each case is in one, by its name")
      ->type_name("I/N")
      ->group("Which cases");
  add("--shape-file", choice.reading.shape_file, "FILE", "Make cases from these shapes");
  add("--test-config", choice.config, "FILE", "The engine's TOML: tolerances and skips");
  add("--vendor", choice.vendor, "NAME", "The vendor that skip_native sees; also OPGAUGE_VENDOR");

  // The variable beats the flag in both directions.
  const char* variable = std::getenv("OPGAUGE_ALLOW_BUNDLES");
  const std::string allow = lower_case(trim(variable != nullptr ? variable : ""));
  choice.reading.bundles = allow != "0" && allow != "false" && allow != "off" && allow != "no";
  const auto turn_off = [&choice, overruled = !allow.empty()] {
    if (!overruled) choice.reading.bundles = false;
  };
  command.add_flag_callback("--no-bundles", turn_off, "Leave out hipDNN bundles")
      ->group("Which cases");
}

}  // namespace opgauge
