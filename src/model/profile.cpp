#include "model/profile.hpp"

#include <cctype>
#include <nlohmann/json.hpp>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "machine/host.hpp"

namespace opgauge::model {
namespace {

using NamedCoefficients = std::vector<std::pair<std::string, double*>>;

constexpr int profile_schema = 1;
constexpr std::size_t max_profile_bytes = 1 << 20;

constexpr std::string_view ascend_profile_text =
#include "ascend-v35.json.inc"
    ;
constexpr std::string_view host_profile_text =
#include "host.json.inc"
    ;

// Embedded text begins with a line directive, for the sake of compilers.
std::string_view embedded_json(std::string_view text) {
  return text.substr(text.find('{'));
}

NamedCoefficients named_coefficients(Profile& profile) {
  NamedCoefficients all;
  for (std::size_t index = 0; index < profile.by_width.size(); ++index) {
    for (const auto& [name, value] : model::named_coefficients(profile.by_width[index])) {
      all.emplace_back(fmt::format("w{}.{}", 1 << index, name), value);
    }
  }
  return all;
}

// Fills the coefficients and returns the profile's name. The host model gains prices as the kernel
// gains loops, so one that a host profile lacks keeps its value, if it has one.
std::string read_profile(std::string_view text, const std::string& place, std::string_view model,
                         const NamedCoefficients& coefficients) {
  Json file;
  try {
    const auto limit_depth = [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > 16) fail("{}: nested too deeply to be a profile", place);
      return true;
    };
    file = Json::parse(text, limit_depth, true, true);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    fail("{}: {}", place, what.substr(what.find("] ") + 2));
  }
  if (!file.is_object() || !file["coefficients"].is_object()) {
    fail("{}: not a profile: it has no object 'coefficients'", place);
  }
  if (file["schema"] != profile_schema) {
    fail("{}: schema is {}, but this opgauge reads {}", place, file["schema"].dump(),
         profile_schema);
  }
  if (file["model"] != model) {
    fail("{}: model is {}, but a profile of \"{}\" is needed here", place, file["model"].dump(),
         model);
  }
  const Json& numbers = file["coefficients"];
  std::vector<std::string> known;
  for (const auto& coefficient : coefficients) known.push_back(coefficient.first);
  for (const auto& item : numbers.items()) {
    if (std::find(known.begin(), known.end(), item.key()) == known.end()) {
      fail("{}: unknown coefficient '{}'{}", place, item.key(), suggestion(item.key(), known));
    }
  }
  for (const auto& [name, value] : coefficients) {
    const auto found = numbers.find(name);
    if (found == numbers.end() && model == "host" && *value > 0) continue;
    if (found == numbers.end() || !found->is_number()) {
      fail("{}: the coefficient '{}' is missing or not a number", place, name);
    }
    *value = found->get<double>();
    const bool positive = model == "host" || name.ends_with(".t1") || name.ends_with(".t2");
    if (std::abs(*value) > 1e30 || (positive && *value < 1e-30)) {
      fail("{}: the coefficient '{}' is {}, but must lie between {} and 1e30", place, name, *value,
           positive ? "1e-30" : "-1e30");
    }
  }
  return file["name"].is_string() ? file["name"].get<std::string>() : place;
}

std::string write_profile(std::string_view model, const std::string& name,
                          const NamedCoefficients& coefficients) {
  Json file = {{"schema", profile_schema}, {"model", model}, {"name", name}};
  for (const auto& [key, value] : coefficients) file["coefficients"][key] = *value;
  return file.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

HostProfile parse_host_profile(std::string_view text, const std::string& place,
                               HostProfile profile = {}) {
  profile.name = read_profile(text, place, "host", model::named_coefficients(profile));
  return profile;
}

}  // namespace

NamedCoefficients named_coefficients(Coefficients& k) {
  return {{"t1", &k.t1}, {"h1", &k.h1}, {"t2", &k.t2}, {"h2", &k.h2}, {"a1", &k.a1},
          {"a2", &k.a2}, {"b1", &k.b1}, {"b2", &k.b2}, {"b3", &k.b3}, {"b4", &k.b4},
          {"c1", &k.c1}, {"c2", &k.c2}, {"c3", &k.c3}, {"c4", &k.c4}};
}

Profile load_profile(const std::string& name_or_path) {
  const bool built_in = name_or_path == "ascend-v35";
  std::error_code ignored;
  if (!built_in && !std::filesystem::exists(name_or_path, ignored)) {
    fail("'{}' is neither a file nor a built-in profile{}", name_or_path,
         suggestion(name_or_path, {"ascend-v35"}));
  }
  Profile profile;
  profile.name = read_profile(built_in ? std::string(embedded_json(ascend_profile_text))
                                       : read_file(name_or_path, max_profile_bytes),
                              name_or_path, "nddma", named_coefficients(profile));
  return profile;
}

std::string profile_text(Profile profile) {
  return write_profile("nddma", profile.name, named_coefficients(profile));
}

std::string profile_text(HostProfile profile) {
  return write_profile("host", profile.name, named_coefficients(profile));
}

const HostProfile& built_in_host_profile() {
  static const HostProfile profile = [] {
    HostProfile fitted = parse_host_profile(embedded_json(host_profile_text), "built-in");
    fitted.caches.back().reach *=
        static_cast<double>(dependable_cache_bytes()) / host().last_level_bytes;
    return fitted;
  }();
  return profile;
}

HostProfile load_host_profile(const std::filesystem::path& path) {
  return parse_host_profile(read_file(path, max_profile_bytes), path.string(),
                            built_in_host_profile());
}

std::filesystem::path host_profile_path() {
  if (const std::string chosen = environment_variable("OPGAUGE_HOST_PROFILE"); !chosen.empty()) {
    return chosen == "built-in" ? "" : chosen;
  }
  std::filesystem::path folder = environment_variable("XDG_CONFIG_HOME");
  if (folder.empty()) {
    const std::filesystem::path home = environment_variable("HOME");
    if (home.empty()) return {};
    folder = home / ".config";
  }
  // By CPU, since the machines of a cluster often share one home folder.
  std::string cpu;
  for (const unsigned char c : lower_case(host().cpu)) {
    if (std::isalnum(c) != 0) {
      cpu += static_cast<char>(c);
    } else if (!cpu.ends_with('-')) {
      cpu += '-';
    }
  }
  return folder / "opgauge" / fmt::format("host-{}.json", cpu);
}

const HostProfile& active_host_profile() {
  static const HostProfile profile = [] {
    const std::filesystem::path path = host_profile_path();
    std::error_code ignored;
    const bool asked_for = !environment_variable("OPGAUGE_HOST_PROFILE").empty();
    if (path.empty() || (!asked_for && !std::filesystem::exists(path, ignored))) {
      return built_in_host_profile();
    }
    try {
      return load_host_profile(path);
    } catch (const Error& error) {
      fmt::print(stderr,
                 "opgauge: warning: {}; using the built-in profile until `opgauge calibrate` "
                 "writes a new one\n",
                 error.what());
      return built_in_host_profile();
    }
  }();
  return profile;
}

}  // namespace opgauge::model
