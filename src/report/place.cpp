#include "report/place.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/text.hpp"
#include "report/terminal.hpp"
#include "report/wording.hpp"

namespace opgauge::report {
namespace {

simdjson::dom::element null_element() {
  static simdjson::dom::parser parser;
  static const simdjson::dom::element null = parser.parse(std::string("null")).value();
  return null;
}

}  // namespace

Place Place::operator[](std::string_view key) const {
  simdjson::dom::element member;
  if (!holds(value_.is_object(), "an object") || value_[key].get(member) != simdjson::SUCCESS) {
    member = null_element();
  }
  return {member, this, key, 0};
}

std::vector<std::string_view> Place::keys() const {
  std::vector<std::string_view> names;
  if (!holds(value_.is_object(), "an object")) return names;
  const simdjson::dom::object members = value_.get_object().value_unsafe();
  for (const auto member : members) names.push_back(member.key);
  return names;
}

std::string Place::line() const {
  return printable(raw_text());
}

std::string Place::lines() const {
  return printable(trim(raw_text()), true);
}

std::string Place::required_line() const {
  if (!present()) reject("is missing");
  return line();
}

bool Place::flag() const {
  return holds(value_.is_bool(), "true or false") && value_.get_bool().value_unsafe();
}

std::string Place::digits() const {
  return value_.is_uint64() ? fmt::to_string(value_.get_uint64().value_unsafe())
                            : exact_text(figure());
}

Figure Place::figure() const {
  if (!holds(value_.is_number(), "a number")) return {};
  return value_.get_double().value_unsafe();
}

std::optional<Range> Place::range() const {
  if (!present()) return {};
  const std::vector<Figure> ends = each([](const Place& end) { return end.figure(); });
  if (ends.size() != 2) reject("must be [low, high]");
  const Figure low = ends[0];
  const Figure high = ends[1];
  if (!low || !high) return {};
  return Range{std::min(*low, *high), std::max(*low, *high)};
}

void Place::reject(std::string_view cause) const {
  fail("{} {}", parent_ != nullptr ? path() : "the document", cause);
}

bool Place::holds(bool is_of_type, std::string_view type) const {
  if (is_of_type || !present()) return is_of_type;
  reject(fmt::format("must be {}, not {}", type, clipped(printable(simdjson::minify(value_)), 40)));
}

std::string_view Place::raw_text() const {
  return holds(value_.is_string(), "a string") ? value_.get_string().value_unsafe() : "";
}

std::string Place::path() const {
  const std::string above = parent_->parent_ != nullptr ? parent_->path() : "";
  if (key_.empty()) return fmt::format("{}[{}]", above, index_);
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", printable(key_));
}

Place parse_document(simdjson::dom::parser& parser, const std::string& text) {
  const std::size_t start = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
  simdjson::dom::element root;
  const auto failure = parser.parse(text.data() + start, text.size() - start).get(root);
  if (failure == simdjson::SUCCESS) return Place(root);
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

}  // namespace opgauge::report
