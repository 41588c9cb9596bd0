#include "results/json_place.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "results/printable.hpp"

namespace opgauge {
namespace {

simdjson::dom::element null_element() {
  static simdjson::dom::parser parser;
  static const simdjson::dom::element null = parser.parse(std::string("null")).value();
  return null;
}

// Programs that hold all numbers as doubles write 4 as 4.0, and a seed with an exponent.
bool is_whole_within(double number, double least, double end) {
  return number == std::floor(number) && number >= least && number < end;
}

}  // namespace

JsonPlace JsonPlace::operator[](std::string_view key) const {
  simdjson::dom::element member;
  if (!holds(value_.is_object(), "an object") || value_[key].get(member) != simdjson::SUCCESS) {
    member = null_element();
  }
  return {member, this, key, 0};
}

std::string JsonPlace::text() const {
  if (!holds(value_.is_string(), "a string")) return {};
  return std::string(value_.get_string().value_unsafe());
}

std::string JsonPlace::required_text() const {
  if (!present()) reject("is missing");
  return text();
}

std::string JsonPlace::spelling() const {
  return value_.is_string() ? text() : simdjson::minify(value_);
}

bool JsonPlace::flag() const {
  return holds(value_.is_bool(), "true or false") && value_.get_bool().value_unsafe();
}

std::int64_t JsonPlace::integer() const {
  if (value_.is_int64()) return value_.get_int64().value_unsafe();
  const double number = figure().value_or(0);
  holds(is_whole_within(number, -0x1p63, 0x1p63), "an integer");
  return static_cast<std::int64_t>(number);
}

std::optional<std::uint64_t> JsonPlace::count() const {
  if (value_.is_uint64()) return value_.get_uint64().value_unsafe();
  const Figure number = figure();
  if (!number) return {};
  holds(is_whole_within(*number, 0, 0x1p64), "an integer of 0 or more");
  return static_cast<std::uint64_t>(*number);
}

Figure JsonPlace::figure() const {
  if (!holds(value_.is_number(), "a number")) return {};
  return value_.get_double().value_unsafe();
}

std::optional<Interval> JsonPlace::interval() const {
  if (!present()) return {};
  const std::vector<Figure> ends = each([](const JsonPlace& end) { return end.figure(); });
  if (ends.size() != 2) reject("must be [low, high]");
  const Figure low = ends[0];
  const Figure high = ends[1];
  if (!low || !high) return {};
  return Interval{std::min(*low, *high), std::max(*low, *high)};
}

void JsonPlace::reject(std::string_view cause) const {
  fail("{} {}", parent_ != nullptr ? path() : "the document", cause);
}

bool JsonPlace::holds(bool is_of_type, std::string_view type) const {
  if (is_of_type || !present()) return is_of_type;
  reject(fmt::format("must be {}, not {}", type, clipped(printable(simdjson::minify(value_)), 40)));
}

std::string JsonPlace::path() const {
  const std::string above = parent_->parent_ != nullptr ? parent_->path() : "";
  if (key_.empty()) return fmt::format("{}[{}]", above, index_);
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", printable(key_));
}

JsonPlace parse_document(simdjson::dom::parser& parser, const std::string& text) {
  const std::size_t start = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
  simdjson::dom::element root;
  const auto failure = parser.parse(text.data() + start, text.size() - start).get(root);
  if (failure == simdjson::SUCCESS) return JsonPlace(root);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    fail("the text is UTF-16; save it as UTF-8");
  }
  // The slower parser can say where the fault is.
  std::string cause = simdjson::error_message(failure);
  try {
    if (failure != simdjson::DEPTH_ERROR) [[maybe_unused]]
      const Json ignored = Json::parse(text);
  } catch (const Json::exception& error) {
    cause = error.what();
    cause.erase(0, cause.find("] ") + 2);
  }
  fail("not valid JSON: {}", clipped(printable(cause), 300));
}

}  // namespace opgauge
