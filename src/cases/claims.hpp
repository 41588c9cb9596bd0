// Support claims: records, in a sidecar beside the cases, of what an engine accepts where.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "cases/case.hpp"

namespace opgauge {

inline constexpr std::string_view this_platform = "linux";

// In lower case. Throws Error for an unknown one, which would void its claim or rule in silence.
std::string parse_platform(const std::string& spelling);

// Tells each of the cases, which are all those of one file, the ids of the others.
void share_claims_ids(std::vector<Case>& cases);

// Of an architecture, only what precedes a ':' counts: gfx942:xnack- is gfx942.
// A sidecar that cannot be read or written throws Error.
class SupportClaims {
 public:
  enum class Status { no_sidecar, unclaimed, claimed };

  // Reads each sidecar once.
  Status status(const Case& the_case, const std::string& engine, std::string_view architecture);

  void add(const Case& the_case, const std::string& engine, std::string_view architecture);
  // Merges what was added into the sidecars as they are now. Returns those that changed.
  std::vector<std::filesystem::path> write();

 private:
  // The engine, the case's id, the architecture and the platform.
  using Claims = std::set<std::tuple<std::string, std::string, std::string, std::string>>;

  static std::optional<Claims> read(const std::filesystem::path& file);
  static void merge(Claims& claims, Claims::value_type claim, const std::vector<std::string>& ids);
  static std::string format(const Claims& claims);

  std::map<std::filesystem::path, std::optional<Claims>> read_;
  std::map<std::filesystem::path, Claims> added_;
  std::map<std::filesystem::path, std::vector<std::string>> ids_of_file_;
};

}  // namespace opgauge
