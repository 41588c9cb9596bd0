// Typed values out of JSON, with errors that say where. On simdjson, since a result file of ten
// thousand cases holds a million samples, which take nlohmann/json seconds to read.
#pragma once

#include <simdjson.h>

#include "results/result.hpp"

namespace opgauge {

// A value and where it is. An absent key reads as null, and null as an empty value.
class JsonPlace {
 public:
  explicit JsonPlace(simdjson::dom::element root) : JsonPlace(root, nullptr, {}, 0) {}

  // The places that these give refer to this one, so they must not outlive it.
  JsonPlace operator[](std::string_view key) const;
  template <class Read>
  auto each(Read read) const {
    std::vector<decltype(read(*this))> items;
    if (!holds(value_.is_array(), "a list")) return items;
    const simdjson::dom::array list = value_.get_array().value_unsafe();
    items.reserve(list.size());
    for (const auto item : list) items.push_back(read(JsonPlace(item, this, {}, items.size())));
    return items;
  }
  template <class Read>
  auto each_member(Read read) const {
    NamedValues<decltype(read(*this))> members;
    if (!holds(value_.is_object(), "an object")) return members;
    const simdjson::dom::object object = value_.get_object().value_unsafe();
    for (const auto member : object) {
      members.emplace_back(member.key, read(JsonPlace(member.value, this, member.key, 0)));
    }
    return members;
  }

  bool present() const { return !value_.is_null(); }
  std::string text() const;
  std::string required_text() const;
  // Of a string, and else the value as JSON spells it.
  std::string spelling() const;
  bool flag() const;
  std::int64_t integer() const;
  std::optional<std::uint64_t> count() const;
  Figure figure() const;
  std::optional<Interval> interval() const;

  // Throws Error with the path to here.
  [[noreturn]] void reject(std::string_view cause) const;

 private:
  JsonPlace(simdjson::dom::element value, const JsonPlace* parent, std::string_view key,
            std::size_t index)
      : value_(value), parent_(parent), key_(key), index_(index) {}

  // False for null; rejects any other value that is not of the type.
  bool holds(bool is_of_type, std::string_view type) const;
  std::string path() const;

  simdjson::dom::element value_;
  const JsonPlace* parent_;
  std::string_view key_;
  std::size_t index_;
};

// The place lasts as long as the parser. Throws Error, with line and column, for malformed text.
JsonPlace parse_document(simdjson::dom::parser& parser, const std::string& text);

}  // namespace opgauge
