// The JSON type, declared only: the full header costs seconds per file, so headers leave it out.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <type_traits>

#include "core/error.hpp"

namespace opgauge {

// The library would cast a real to any integer that is asked for, whether it fits or not.
template <class T, class Sfinae = void>
struct StrictSerializer : nlohmann::adl_serializer<T, Sfinae> {};

template <class T>
struct StrictSerializer<T, std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>>>
    : nlohmann::adl_serializer<T> {
  template <class AnyJson>
  static void from_json(const AnyJson& json, T& value) {
    if (json.is_number_float()) fail("{} is no integer", json.dump());
    nlohmann::adl_serializer<T>::from_json(json, value);
  }
};

using Json =
    nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, std::int64_t,
                         std::uint64_t, double, std::allocator, StrictSerializer>;

}  // namespace opgauge
