// opgauge model: prices or plans a strided copy on an accelerator.
#include "opgauge/model.hpp"

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/dtype.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "model/nddma/results.hpp"

namespace opgauge {
namespace {

struct ModelOptions {
  std::string profile = "ascend-v35";
  std::string dtype;
  std::string dims;
  std::string src_strides;
  std::string dst_strides;
  std::string cores = "1";
  std::string full;
  std::string tile;
  bool cv_fusion = false;
  bool no_merge = false;
  std::string emit;
  bool plan = false;
  std::int64_t buffer_bytes = 0;
  std::string json;
};

// Commas within a formula's brackets do not separate, and brackets around the list are dropped.
std::vector<std::string> list_entries(std::string_view text, std::string_view flag) {
  text = trim(text);
  if (text.starts_with('[') && text.ends_with(']')) text = trim(text.substr(1, text.size() - 2));
  if (text.empty()) return {};
  std::vector<std::string> entries(1);
  int depth = 0;
  for (const char c : text) {
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (c == ',' && depth == 0) {
      entries.emplace_back();
    } else {
      entries.back() += c;
    }
  }
  for (std::string& entry : entries) {
    entry = std::string(trim(entry));
    if (entry.empty()) fail("{}: '{}' has an empty entry", flag, text);
  }
  return entries;
}

std::vector<model::Quantity> list_quantities(std::string_view text, std::string_view flag) {
  const std::vector<std::string> entries = list_entries(text, flag);
  return {entries.begin(), entries.end()};
}

model::Copy copy_to_model(const ModelOptions& options) {
  // The model has types of its own, such as int4, and falls back on one that it does not know.
  const std::optional<DType> dtype = find_dtype(options.dtype);
  model::Copy copy{.dtype = dtype ? std::string(name_of(*dtype)) : options.dtype,
                   .dims = list_quantities(options.dims, "--dims"),
                   .src_strides = list_quantities(options.src_strides, "--src-strides"),
                   .dst_strides = list_quantities(options.dst_strides, "--dst-strides"),
                   .cores = options.cores,
                   .full = list_quantities(options.full, "--full"),
                   .cv_fusion = options.cv_fusion};
  for (const std::string& flag : list_entries(lower_case(options.tile), "--tile")) {
    copy.tile.push_back(flag == "1" || flag == "true");
    if (!copy.tile.back() && flag != "0" && flag != "false") {
      fail("--tile: '{}' is neither 0 nor 1; it takes a flag per axis, not extents", flag);
    }
  }
  if (!copy.full.empty() && copy.full.size() != copy.dims.size()) {
    fmt::print(stderr, "warning: --full is ignored: it has {} entries, and --dims has {}\n",
               copy.full.size(), copy.dims.size());
  }
  return copy;
}

template <class Result>
void show_model_result(const Result& result, const ModelOptions& options) {
  if (!options.json.empty()) write_output(options.json, json_text(result));
  if (options.json != "-" && options.emit.empty()) write_output("-", plain_text(result));
}

void run_model(const ModelOptions& options) {
  if (options.json == "-" && !options.emit.empty()) {
    fail("--emit and --json - both want standard output; give --json a file");
  }
  const model::Profile profile = model::load_profile(options.profile);
  const model::Copy copy = copy_to_model(options);
  if (options.plan) return show_model_result(plan(copy, options.buffer_bytes, profile), options);
  const model::Prediction prediction =
      (options.no_merge ? model::evaluate : model::predict)(copy, profile);
  show_model_result(prediction, options);
  if (!options.emit.empty()) write_output("-", emit_c(prediction));
}

}  // namespace

void add_model_command(CLI::App& app) {
  const auto options = std::make_shared<ModelOptions>();
  CLI::App& command =
      *app.add_subcommand("model", "Predict the cycles of a strided copy on an accelerator");
  command.footer(
      "A LIST has an entry per axis, outermost first: 32,64 or n,64*m. Strides count elements.");
  const auto add_list = [&](const char* flag, std::string& text, const char* help) {
    return command.add_option(flag, text, help)->type_name("LIST");
  };
  command.add_option("--profile", options->profile, "A built-in name, or from calibrate --from")
      ->type_name("FILE")
      ->capture_default_str();
  command.add_option("--dtype", options->dtype, "The element type")->type_name("DTYPE")->required();
  add_list("--dims", options->dims, "The extents that are copied")->required();
  add_list("--src-strides", options->src_strides, "Strides in global memory")->required();
  add_list("--dst-strides", options->dst_strides, "Strides in the local buffer")->required();
  command
      .add_option("--cores", options->cores,
                  "Cores that copy at once; with --plan, the most to use")
      ->type_name("N")
      ->capture_default_str();
  CLI::Option* full =
      add_list("--full", options->full, "The extents of a whole tile, if --dims is a tail");
  CLI::Option* tile =
      add_list("--tile", options->tile, "1 for an axis that is the inner part of a split");
  CLI::Option* fused = command.add_flag("--cv-fusion", options->cv_fusion,
                                        "The copy is part of a fused matrix kernel");
  CLI::Option* no_merge =
      command.add_flag("--no-merge", options->no_merge, "Price the axes as they stand")
          ->excludes(full, tile, fused);
  CLI::Option* emit =
      command.add_option("--emit", options->emit, "Print the formula as a function")
          ->check(CLI::IsMember({"c"}));
  CLI::Option* buffer =
      command.add_option("--buffer-bytes", options->buffer_bytes, "The size of the local buffer");
  buffer->needs(
      command.add_flag("--plan", options->plan, "Find the cheapest tiling and core count")
          ->needs(buffer)
          ->excludes(full, tile, fused, no_merge, emit));
  command.add_option("--json", options->json, "Write the result as JSON; - for standard output")
      ->type_name("FILE");
  command.callback([options] { run_model(*options); });
}

}  // namespace opgauge
