// How --help looks, and the examples with which it ends.
#include <fmt/ranges.h>

#include <map>

#include "cli/commands.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

// By the command's name. The tests give each line to the real command.
const std::map<std::string, std::string_view>& examples() {
  static const std::map<std::string, std::string_view> all = {
      {"opgauge", R"(
  # Time the built-in kernels beside the installed frameworks
  opgauge bench
  # Start a kernel of your own, verify it and time it
  opgauge init --op Softmax --lang c
  opgauge test cases.json --engine kernel.c
  opgauge bench cases.json --engine kernel.c --json results.json
  opgauge report results.json -o report.html
  # The flags of one command
  opgauge bench --help
)"},
      {"init", R"(
  opgauge init --op Softmax --lang c
  opgauge init --op MatMul --lang cuda my-matmul
  # An op of your own, with a reference function to judge it
  opgauge init --op my.domain.MyOp --lang python my-op
)"},
      {"test", R"(
  opgauge test cases.json --engine kernel.c
  # Random shapes and values, with each failure shrunk
  opgauge test cases.json --engine kernel.c --fuzz 200
  # One case with no worker process, as for gdb, keeping a failure's tensors
  opgauge test cases.json --engine kernel.c --filter '*3x67' --in-process --dump failures
  # Again on each save; and under AddressSanitizer
  opgauge test cases.json --engine kernel.c --watch
  opgauge test cases.json --engine kernel.c --sanitize address
  # A function that knows nothing of opgauge
  opgauge test cases.json --engine lib.c --call 'absolute(x, y, long numel(shapes.x))'
)"},
      {"bench", R"(
  # Beside every installed framework
  opgauge bench cases.json --engine kernel.c --json results.json
  # Beside the kernel as it was, on one thread
  opgauge bench cases.json --engine kernel.c --baseline old.c --threads 1
  # Beside the PyTorch of another environment
  opgauge bench cases.json --engine kernel.py --baseline torch --python env/bin/python
  # In CI: exit 1 if a case takes over 3% longer than on the old kernel
  opgauge bench cases.json --engine kernel.c --baseline old.c --fail-on-regression 3
)"},
      {"tune", R"(
  opgauge tune cases.json --engine gemm.c -D MR=4,6,8 -D KC=128,512 --emit best.h
  # Five minutes on each case, in a run that --resume can take up
  opgauge tune cases.json --engine gemm.c -D MR=1..8 --where 'MR!=5' --max-time 300 --json t.json
)"},
      {"history", R"(
  # After opgauge bench --label v1 --json v1.json, and the same for v2
  opgauge history v1.json v2.json -o trend.html
)"},
      {"list", R"(
  opgauge list cases.json
  opgauge list cases --dtypes float16 --tags
)"},
      {"info", R"(
  opgauge info
  # What one engine offers
  opgauge info --engine kernel.c
  # In a script: exit 0 only if the CPU has both
  opgauge info --has avx2,fma
)"},
      {"report", R"(
  opgauge report results.json -o report.html
  opgauge report laptop.json server.json --format markdown
)"},
      {"compare", R"(
  opgauge compare before.json after.json
  # In CI: exit 1 on a new failure, or on a case that is over 5% slower
  opgauge compare before.json after.json --fail-on-regression 5
)"},
      {"merge", R"(
  # After opgauge test --shard 1/2 --json part1.json, and the same for 2/2
  opgauge merge part1.json part2.json -o all.json
)"},
      {"model", R"(
  # A transposing copy of 32 x 64 elements
  opgauge model --dtype float16 --dims 32,64 --src-strides 1,32 --dst-strides 64,1
  # For any number of rows, as a C function
  opgauge model --dtype float16 --dims n,64 --src-strides 128,1 --dst-strides 64,1 --emit c
)"},
      {"calibrate", R"(
  # Fit this machine; copies are planned by the result from then on
  opgauge calibrate
  opgauge calibrate --check
  opgauge calibrate --from measurements.csv -o device.json
)"},
      {"check", R"(
  # Judge a solution to a KernelBench problem, at sizes that suit a small machine
  opgauge check problem.py solution.py --max-elements 65536
)"},
      {"import", R"(
  opgauge import onnx model.onnx --output cases
)"},
      {"onnx", R"(
  # The nodes of a model, with their real shapes
  opgauge import onnx model.onnx --output cases --dim batch=8
)"},
      {"schema", R"(
  # Name it as "$schema" in a case file, and an editor completes and checks the keys
  opgauge schema cases > cases.schema.json
  opgauge schema results
)"},
      {"completion", R"(
  # In ~/.bashrc, or with zsh in ~/.zshrc after compinit
  source <(opgauge completion bash)
  opgauge completion fish > ~/.config/fish/completions/opgauge.fish
)"},
  };
  return all;
}

class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_help(const CLI::App* command, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string help(trim(Formatter::make_help(command, std::move(name), mode)));
    for (std::size_t gap = 0; (gap = help.find("\n\n\n")) != std::string::npos;) help.erase(gap, 1);
    const auto found = examples().find(command->get_name());
    return help + (found == examples().end() ? "\n" : "\n\nExamples:" + std::string(found->second));
  }

  // CLI11 would add ranges and exclusions, which a mistake's message gives when they matter.
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::vector<std::string> choices = choices_of(*option);
    if (!choices.empty()) return fmt::format(" {}", fmt::join(choices, "|"));
    const bool takes_value = option->get_expected_min() > 0 && !option->get_positional();
    return takes_value ? " " + value_kind(*option) : "";
  }

  std::string make_option_desc(const CLI::Option* option) const override {
    const std::string fallback = option->get_expected_min() > 0 ? option->get_default_str() : "";
    return option->get_description() + (fallback.empty() ? "" : "; default: " + fallback) +
           (option->get_required() && !option->get_positional() ? " (required)" : "");
  }
};

}  // namespace

// CLI11 writes a type as KIND:{first,second} or KIND:CHECK, and gives no other access to its parts.
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::size_t open = type.find(":{");
  if (open == std::string::npos) return {};
  return split(type.substr(open + 2, type.find('}') - open - 2), ',');
}

std::string value_kind(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::string kind = type.substr(0, type.find(':'));
  if (kind == "INT" || kind == "UINT" || kind == "FLOAT") return "N";
  return type.find_first_of(" ({") == std::string::npos ? type : kind;
}

void set_help_format(CLI::App& app) {
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_help_flag("-h,--help", "Show this help");
}

}  // namespace opgauge
