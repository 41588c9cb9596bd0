// opgauge completion. The scripts ask the command for the words, which come from its own flags.
#include "cases/selection.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "engines/builtin.hpp"
#include "machine/features.hpp"
#include "ops/op.hpp"
#include "worker/building/sanitizers.hpp"
#include "worker/child/engine.hpp"
#include "worker/installation.hpp"

namespace opgauge {
namespace {

struct Candidates {
  std::vector<std::string> words;  // each may end in a tab and a description
  bool files = false;
};

Candidates engine_candidates(std::vector<std::string> words) {
  for (const auto& names : {builtin_engine_names(), framework_names()}) {
    words.insert(words.end(), names.begin(), names.end());
  }
  return {words, true};
}

// `typed` is the start of the value.
Candidates value_candidates(const CLI::Option& option, const std::string& typed) {
  const std::string name = option.get_name();
  const std::string kind = value_kind(option);
  Candidates found{choices_of(option), kind == "FILE" || kind == "PATH" || kind == "DIR"};
  if (kind == "ENGINE") return engine_candidates({});
  if (name == "--baseline") return engine_candidates({"auto", "none"});
  // These are checked by their readers, which the Python package shares.
  if (name == "--preset") return {{"smoke", "stress", "model", "edge", "none"}};
  if (name == "--sanitize") return {sanitizer_names()};
  if (name == "--level") return {{"core", "comprehensive"}};
  if (name == "--tier") return {tier_names()};
  if (name == "--dtype" || name == "--dtypes") {
    for (const DTypeInfo& type : dtype_table) found.words.emplace_back(type.name);
  } else if (name == "--has" || name == "--disable-cpu-features") {
    for (const DetectedFeature& feature : detected_cpu_features()) {
      found.words.push_back(feature.name);
    }
  } else if (kind == "OP") {
    for (const std::string& op : known_ops()) {
      // A bare name stands for ONNX's op, if another domain has one of that name too.
      const std::string bare = op.substr(op.rfind('.') + 1);
      const bool is_hidden = op != "ai.onnx." + bare && find_schema("ai.onnx." + bare) != nullptr;
      const bool types_domain = typed.starts_with("ai") || typed.find('.') != std::string::npos;
      found.words.push_back(types_domain || is_hidden ? op : bare);
    }
  }
  return found;
}

Candidates flag_candidates(const CLI::App& command) {
  Candidates found;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;  // hidden
    for (const std::string& name : option->get_lnames()) {
      found.words.push_back("--" + name + "\t" + option->get_description());
    }
  }
  return found;
}

Candidates positional_candidates(const CLI::App& command, const std::string& typed) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) return value_candidates(*option, typed);
  }
  Candidates found;
  for (const CLI::App* inner : command.get_subcommands(nullptr)) {
    if (inner->get_group().empty()) continue;
    found.words.push_back(inner->get_name() + "\t" + inner->get_description());
  }
  return found.words.empty() ? flag_candidates(command) : found;
}

const CLI::Option* option_with_value(const CLI::App& command, const std::string& word) {
  const CLI::Option* option = word.starts_with('-') ? command.get_option_no_throw(word) : nullptr;
  return option != nullptr && option->get_expected_min() > 0 ? option : nullptr;
}

}  // namespace

std::string completions(const CLI::App& app, std::vector<std::string> words) {
  std::string typed = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  // Bash makes three words of --flag=value.
  if (typed == "=") typed.clear();
  std::erase(words, "=");

  const CLI::App* command = &app;
  const CLI::Option* option = nullptr;
  for (const std::string& word : words) {
    for (const CLI::App* inner : command->get_subcommands(nullptr)) {
      if (option == nullptr && inner->get_name() == word) command = inner;
    }
    option = option != nullptr ? nullptr : option_with_value(*command, word);
  }
  if (const std::size_t sign = typed.find('='); option == nullptr && sign != std::string::npos) {
    option = option_with_value(*command, typed.substr(0, sign));
    if (option != nullptr) typed.erase(0, sign + 1);
  }

  const Candidates found = option != nullptr        ? value_candidates(*option, typed)
                           : typed.starts_with('-') ? flag_candidates(*command)
                                                    : positional_candidates(*command, typed);
  const std::string listed = typed.substr(0, typed.rfind(',') + 1);
  std::string answer = found.files ? "files\n" : "words\n";
  for (const std::string& word : found.words) {
    if (word.starts_with(typed.substr(listed.size()))) answer += listed + word + "\n";
  }
  return answer;
}

void add_completion_command(CLI::App& app) {
  const auto shell = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("completion", "Print the script for Tab completion");
  command.add_option("SHELL", *shell, "The shell that will read it")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  command.callback([shell] {
    write_output(
        "-", read_file(data_folder() / "templates/completion" / ("opgauge." + *shell), 1 << 20));
  });
}

}  // namespace opgauge
