#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cases/json/document.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

template <class T>
std::optional<T> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

bool Field::is_null() const {
  return json_->is_null();
}

bool Field::is_boolean() const {
  return json_->is_boolean();
}

bool Field::is_number() const {
  return json_->is_number();
}

bool Field::is_written_as_integer() const {
  return json_->is_number_integer() || json_->is_boolean();
}

bool Field::is_string() const {
  return json_->is_string();
}

bool Field::is_list() const {
  return json_->is_array();
}

bool Field::is_object() const {
  return json_->is_object();
}

void Field::expect(bool holds, std::string_view kind) const {
  if (!holds) fail("expected {}, but found {}", kind, excerpt());
}

bool Field::boolean() const {
  const std::string word = lower_case(is_string() ? trim(string()) : excerpt());
  expect(word == "true" || word == "false" || word == "1" || word == "0", "true or false");
  return word == "true" || word == "1";
}

double Field::number() const {
  if (is_number()) return json_->get<double>();
  if (is_boolean()) return json_->get<bool>() ? 1 : 0;
  const auto parsed = is_string() ? parse_number<double>(string()) : std::nullopt;
  expect(parsed.has_value(), "a number");
  return parsed.value_or(0);
}

double Field::finite_number() const {
  const double value = number();
  expect(std::isfinite(value), "a finite number");
  return value;
}

__int128_t Field::wide_integer() const {
  if (json_->is_number_unsigned()) return json_->get<std::uint64_t>();
  if (json_->is_number_integer()) return json_->get<std::int64_t>();
  if (is_string()) {
    if (const auto value = parse_number<std::uint64_t>(string())) return *value;
    if (const auto value = parse_number<std::int64_t>(string())) return *value;
  }
  expect(is_number() || is_boolean() || (is_string() && parse_number<double>(string())),
         "a whole number");
  const double value = number();
  expect(value == std::floor(value), "a whole number");
  expect(std::abs(value) <= 0x1p64, "a whole number of at most 64 bits");
  return static_cast<__int128_t>(value);
}

std::int64_t Field::integer() const {
  const __int128_t value = wide_integer();
  expect(value == static_cast<std::int64_t>(value), "a whole number that fits int64");
  return static_cast<std::int64_t>(value);
}

const std::string& Field::string() const {
  expect(is_string(), "a string");
  return json_->get_ref<const std::string&>();
}

std::size_t Field::size() const {
  expect(is_list(), "a list");
  return json_->size();
}

Field Field::item(std::size_t index) const {
  return {(*json_)[index], *document_, item_path(path_, index)};
}

std::vector<Field> Field::items() const {
  std::vector<Field> fields;
  fields.reserve(size());
  for (std::size_t i = 0; i < size(); ++i) fields.push_back(item(i));
  return fields;
}

std::vector<Field> Field::members() const {
  expect(is_object(), "an object, in { }");
  std::vector<Field> fields;
  fields.reserve(json_->size());
  for (const auto& [key, value] : json_->get_ref<const Json::object_t&>()) {
    fields.emplace_back(value, *document_, member_path(path_, key), key);
  }
  return fields;
}

std::vector<std::int64_t> Field::integers() const {
  std::vector<std::int64_t> values(size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = item(i).integer();
  return values;
}

std::vector<std::string> Field::words() const {
  std::vector<std::string> words;
  for (const Field& field : is_list() ? items() : std::vector{*this}) {
    field.expect(!words.emplace_back(trim(field.string())).empty(), "a word");
  }
  return words;
}

std::optional<Field> Field::find(std::string_view key) const {
  expect(is_object(), "an object, in { }");
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>()) {
    if (name == key && !value.is_null()) {
      return Field(value, *document_, member_path(path_, key), name);
    }
  }
  return std::nullopt;
}

Field Field::at(std::string_view key) const {
  if (auto field = find(key)) return std::move(*field);
  for (const Field& member : members()) {
    if (!member.is_null() && suggestion(member.key(), {std::string(key)}).ends_with('?')) {
      fail("the key '{}' is missing; is '{}' meant to be it?", key, member.key());
    }
  }
  fail("the key '{}' is missing; add it", key);
}

bool Field::has_key(std::string_view key) const {
  return json_->contains(std::string(key));
}

void Field::warn_of_other_keys(const std::vector<std::string_view>& known) const {
  expect(is_object(), "an object, in { }");
  for (const auto& [key, value] : json_->get_ref<const Json::object_t&>()) {
    if (std::find(known.begin(), known.end(), key) != known.end()) continue;
    document_->warn(member_path(path_, key),
                    fmt::format("the unknown key '{}' is ignored{}", key,
                                suggestion(key, {known.begin(), known.end()})));
  }
}

std::string Field::excerpt() const {
  constexpr std::size_t longest = 60;
  const std::string text = json_->dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() <= longest ? text : text.substr(0, longest) + "...";
}

}  // namespace opgauge
