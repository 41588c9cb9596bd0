#include "core/parameters.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

constexpr std::int64_t longest_range = 100'000;

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::vector<std::string> values_in(const std::string& item) {
  const std::size_t dots = item.find("..");
  if (dots == std::string::npos) return {item};
  const auto first = whole_number(trim(std::string_view(item).substr(0, dots)));
  const auto last = whole_number(trim(std::string_view(item).substr(dots + 2)));
  if (!first || !last || *last < *first || std::int64_t{*last} - *first >= longest_range) {
    fail("'{}' is no rising range of up to {} integers, such as 1..8", item, longest_range);
  }
  std::vector<std::string> values;
  for (std::int64_t value = *first; value <= *last; ++value)
    values.push_back(fmt::to_string(value));
  return values;
}

}  // namespace

bool is_assignment(std::string_view text) {
  const std::size_t sign = text.find('=');
  return sign != std::string_view::npos && is_identifier(trim(text.substr(0, sign)));
}

Parameters::value_type parse_assignment(std::string_view text) {
  const std::size_t sign = text.find('=');
  if (!is_assignment(text) || trim(text.substr(sign + 1)).empty()) {
    fail("'{}' is not NAME=VALUE", text);
  }
  return {std::string(trim(text.substr(0, sign))), std::string(trim(text.substr(sign + 1)))};
}

Parameters parse_parameters(std::string_view text) {
  Parameters parameters;
  for (const std::string& part : split(text, ',')) {
    auto parameter = parse_assignment(part);
    if (find_named(parameters, parameter.first) != nullptr) {
      fail("{} is given twice", parameter.first);
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

ParameterSpace::value_type parse_choices(std::string_view text) {
  const auto [name, list] = parse_assignment(text);
  std::vector<std::string> values;
  for (const std::string& item : split(list, ',')) {
    if (is_assignment(item)) fail("'{}' holds two parameters; give each by itself", text);
    const std::vector<std::string> earlier = values;
    for (std::string& value : values_in(item)) {
      if (std::ranges::count(earlier, value) == 0) values.push_back(std::move(value));
    }
  }
  if (values.empty()) fail("'{}' gives no value", text);
  return {name, values};
}

std::string format_parameters(const Parameters& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, value);
  }
  return text;
}

std::optional<double> parameter_number(const std::string& value) {
  if (value == "true" || value == "false") return value == "true" ? 1 : 0;
  char* end = nullptr;
  const double number = std::strtod(value.c_str(), &end);
  const bool is_number = !value.empty() && *end == '\0' && std::isfinite(number);
  return is_number ? std::optional(number) : std::nullopt;
}

}  // namespace opgauge
