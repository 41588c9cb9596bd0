// Typed values out of JSON, with errors that say where. On simdjson, since a result file of ten
// thousand cases holds a million samples, which take nlohmann/json seconds to read.
#pragma once

#include <simdjson.h>

#include "report/recorded.hpp"

namespace opgauge::report {

// A value and where it is. An absent key reads as null, and null as an empty value.
class Place {
 public:
  explicit Place(simdjson::dom::element root) : Place(root, nullptr, {}, 0) {}

  // Both refer to this place, so they must not outlive it.
  Place operator[](std::string_view key) const;
  template <class Read>
  auto each(Read read) const {
    std::vector<decltype(read(*this))> items;
    if (!holds(value_.is_array(), "a list")) return items;
    const simdjson::dom::array list = value_.get_array().value_unsafe();
    items.reserve(list.size());
    for (const auto item : list) items.push_back(read(Place(item, this, {}, items.size())));
    return items;
  }

  bool present() const { return !value_.is_null(); }
  std::vector<std::string_view> keys() const;
  std::string line() const;
  std::string lines() const;
  std::string required_line() const;
  bool flag() const;
  std::string digits() const;  // of a number, which may be too long for a double
  Figure figure() const;
  std::optional<Range> range() const;

  // Throws Error with the path to here.
  [[noreturn]] void reject(std::string_view cause) const;

 private:
  Place(simdjson::dom::element value, const Place* parent, std::string_view key, std::size_t index)
      : value_(value), parent_(parent), key_(key), index_(index) {}

  // False for null; rejects any other value that is not of the type.
  bool holds(bool is_of_type, std::string_view type) const;
  std::string_view raw_text() const;
  std::string path() const;

  simdjson::dom::element value_;
  const Place* parent_;
  std::string_view key_;
  std::size_t index_;
};

// The place lasts as long as the parser. Throws Error, with line and column, for malformed text.
Place parse_document(simdjson::dom::parser& parser, const std::string& text);

}  // namespace opgauge::report
