#include "model/nddma/results.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "core/json.hpp"
#include "core/text.hpp"

namespace opgauge::model {
namespace {

constexpr int result_schema = 1;

Json json_list(const std::vector<Quantity>& quantities) {
  Json list = Json::array();
  for (const Quantity& quantity : quantities) {
    std::visit([&](const auto& value) { list.push_back(value); }, quantity);
  }
  return list;
}

template <class Axes>
Json json_axes(const Axes& axes) {
  return {{"dims", json_list(axes.dims)},
          {"src_strides", json_list(axes.src_strides)},
          {"dst_strides", json_list(axes.dst_strides)}};
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

std::string finished(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string list_text(const std::vector<Quantity>& quantities) {
  std::vector<std::string> words;
  words.reserve(quantities.size());
  for (const Quantity& quantity : quantities) {
    words.push_back(std::visit([](const auto& value) { return fmt::to_string(value); }, quantity));
  }
  return fmt::format("[{}]", fmt::join(words, ", "));
}

template <class Axes>
std::string axes_text(const Axes& axes) {
  return fmt::format("dims {}, src {}, dst {}", list_text(axes.dims), list_text(axes.src_strides),
                     list_text(axes.dst_strides));
}

std::string_view meaning_of(Fallback reason) {
  switch (reason) {
    case Fallback::no_descriptor:
      return "there are no axes";
    case Fallback::rank_unsupported:
      return "the effective view must have 1 to 5 axes";
    case Fallback::dtype_unsupported:
      return "the type must be int4, bool, float16, bfloat16, float32, or int or uint 8 to 64";
    case Fallback::stride_invalid:
      return "extents and destination strides must be positive, source strides not negative";
    case Fallback::codegen_mismatch:
      return "the copy is fused, or its axis labels are missing or repeated";
    default:
      return "lists differ in length, cores is below 1, the size overflows, or the formula is not "
             "positive";
  }
}

std::string shares_text(const Prediction& prediction, double cycles) {
  std::string text = fmt::format("\n{:<19}{:>14}{:>10}{:>9}{:>16}{:>8}\n", "part", "bytes",
                                 "src step", "dst gap", "cycles", "share");
  const auto add_row = [&](std::string_view part, const std::string& details, double part_cycles) {
    text += fmt::format("{:<19}{:<33}{:>16.3f}{:>7.1f}%\n", part, details, part_cycles,
                        100 * part_cycles / cycles);
  };
  add_row("start-up", "", prediction.startup_cycles);
  add_row("transfer", fmt::format("{:>14.0f}", prediction.levels[0].bytes),
          prediction.transfer_cycles);
  for (std::size_t j = 0; j < prediction.levels.size(); ++j) {
    const Level& level = prediction.levels[j];
    add_row(fmt::format("level {}{}", j, j == 0 ? " (innermost)" : ""),
            fmt::format("{:>14.0f}{:>10}{:>9}", level.bytes, level.source_step,
                        level.destination_gap ? "yes" : "no"),
            level.cycles);
  }
  return text;
}

}  // namespace

std::string json_text(const Prediction& prediction) {
  Json effective;
  if (prediction.effective) {
    effective = json_axes(*prediction.effective);
  }
  Json levels = Json::array();
  for (const Level& level : prediction.levels) {
    levels.push_back({{"bytes", level.bytes},
                      {"source_step", level.source_step},
                      {"destination_gap", level.destination_gap},
                      {"cycles", level.cycles}});
  }
  const bool parts = !prediction.levels.empty();
  return finished(
      {{"schema", result_schema},
       {"cycles", prediction.cycles ? Json(*prediction.cycles) : Json()},
       {"formula", text_or_null(prediction.formula)},
       {"model", text_or_null(prediction.model)},
       {"fallback_reason", name_of(prediction.fallback_reason)},
       {"raw_rank", prediction.raw_rank},
       {"effective", effective},
       {"effective_ids", prediction.effective ? Json(prediction.effective->ids) : Json()},
       {"startup_cycles", parts ? Json(prediction.startup_cycles) : Json()},
       {"transfer_cycles", parts ? Json(prediction.transfer_cycles) : Json()},
       {"levels", levels}});
}

std::string json_text(const Tiling& tiling) {
  Json calls = Json::array();
  for (const TileCall& call : tiling.calls) {
    Json& entry = calls.emplace_back(json_axes(call.copy));
    entry.update({{"full", json_list(call.copy.full)},
                  {"tile", call.copy.tile},
                  {"calls", call.calls},
                  {"calls_per_core", call.calls_per_core},
                  {"cycles", call.cycles},
                  {"fallback_reason", name_of(call.fallback_reason)}});
  }
  return finished({{"schema", result_schema},
                   {"cycles", tiling.cycles},
                   {"cores", tiling.cores},
                   {"tile", tiling.tile},
                   {"tile_bytes", tiling.tile_bytes},
                   {"calls", calls}});
}

std::string plain_text(const Prediction& prediction) {
  std::string text =
      fmt::format("cycles     {}\n", prediction.cycles ? fmt::format("{:.6f}", *prediction.cycles)
                                     : prediction.formula.empty() ? "none"
                                                                  : prediction.formula);
  if (!prediction.model.empty()) text += fmt::format("model      {}\n", prediction.model);
  if (prediction.fallback_reason != Fallback::none) {
    text += fmt::format("fall-back  {}: {}\n", name_of(prediction.fallback_reason),
                        meaning_of(prediction.fallback_reason));
  }
  if (prediction.effective) {
    text += fmt::format("effective  {} (raw rank {})\n", axes_text(*prediction.effective),
                        prediction.raw_rank);
  }
  if (prediction.cycles && !prediction.levels.empty())
    text += shares_text(prediction, *prediction.cycles);
  return text;
}

std::string plain_text(const Tiling& tiling) {
  std::string text = fmt::format("cycles  {:.6f}\ncores   {}\ntile    [{}], {}\n\n", tiling.cycles,
                                 tiling.cores, fmt::join(tiling.tile, ", "),
                                 format_bytes(static_cast<double>(tiling.tile_bytes)));
  text += fmt::format("{:>10}{:>10}{:>16}  copy\n", "calls", "per core", "cycles each");
  for (const TileCall& call : tiling.calls) {
    text +=
        fmt::format("{:>10}{:>10}{:>16.3f}  {}{}{}\n", call.calls, call.calls_per_core, call.cycles,
                    axes_text(call.copy), call.copy.dims == call.copy.full ? "" : " (tail)",
                    call.fallback_reason == Fallback::none ? "" : " (legacy model)");
  }
  return text;
}

}  // namespace opgauge::model
