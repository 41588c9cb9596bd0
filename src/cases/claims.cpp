#include "cases/claims.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cases/json/document.hpp"
#include "core/descriptor.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

auto claim_for(const Case& the_case, const std::string& engine, std::string_view architecture) {
  return std::tuple(engine, the_case.claims_id,
                    std::string(architecture.substr(0, architecture.find(':'))),
                    std::string(this_platform));
}

}  // namespace

std::string parse_platform(const std::string& spelling) {
  const std::vector<std::string> known = {"linux", "windows", "macos"};
  std::string platform = lower_case(spelling);
  if (std::find(known.begin(), known.end(), platform) != known.end()) return platform;
  fail("unknown platform '{}'{}", spelling, suggestion(spelling, known));
}

void share_claims_ids(std::vector<Case>& cases) {
  const auto ids = std::make_shared<std::vector<std::string>>();
  for (Case& the_case : cases) {
    ids->push_back(the_case.claims_id.empty() ? the_case.name : the_case.claims_id);
    the_case.claims_ids_of_file = ids;
  }
}

SupportClaims::Status SupportClaims::status(const Case& the_case, const std::string& engine,
                                            std::string_view architecture) {
  auto found = read_.find(the_case.claims_file);
  if (found == read_.end()) {
    found = read_.emplace(the_case.claims_file, read(the_case.claims_file)).first;
  }
  const auto& claims = found->second;
  if (!claims) return Status::no_sidecar;
  auto claim = claim_for(the_case, engine, architecture);
  if (claims->contains(claim)) return Status::claimed;
  std::get<1>(claim).clear();  // A claim with no id covers all of the file's cases.
  return claims->contains(claim) ? Status::claimed : Status::unclaimed;
}

void SupportClaims::add(const Case& the_case, const std::string& engine,
                        std::string_view architecture) {
  if (the_case.claims_file.empty()) fail("{}: this case has no place for claims", the_case.place);
  added_[the_case.claims_file].insert(claim_for(the_case, engine, architecture));
  if (const auto& ids = the_case.claims_ids_of_file) {
    ids_of_file_.try_emplace(the_case.claims_file, *ids);
  }
}

std::vector<std::filesystem::path> SupportClaims::write() {
  std::vector<std::filesystem::path> changed;
  for (const auto& [file, added] : added_) {
    // Runs for several engines may share a sidecar. It is replaced, so the lock is on its folder.
    const Descriptor folder(::open((file.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC));
    if (folder) ::flock(folder.get(), LOCK_EX);
    Claims claims = read(file).value_or(Claims{});
    const Claims before = claims;
    for (const auto& claim : added) merge(claims, claim, ids_of_file_[file]);
    if (claims == before) continue;
    write_file_atomically(file, format(claims));
    read_.erase(file);
    changed.push_back(file);
  }
  added_.clear();
  return changed;
}

// The form without ids speaks for the whole file, so a new claim keeps it only if that is one case.
void SupportClaims::merge(Claims& claims, Claims::value_type claim,
                          const std::vector<std::string>& ids) {
  auto for_all = claim;
  std::get<1>(for_all).clear();
  if (claims.contains(for_all)) return;
  const std::string& engine = std::get<0>(for_all);
  const Claims without_ids(claims.lower_bound({engine, "", "", ""}),
                           claims.lower_bound({engine, std::string(1, '\0'), "", ""}));
  if (ids.size() > 1) {
    for (auto old : without_ids) {
      claims.erase(old);
      for (const std::string& id : ids) {
        std::get<1>(old) = id;
        claims.insert(old);
      }
    }
  } else if (!without_ids.empty()) {
    claim = for_all;
  }
  claims.insert(std::move(claim));
}

std::optional<SupportClaims::Claims> SupportClaims::read(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::exists(file, ignored)) return std::nullopt;
  Document document(file);
  document.reject_duplicate_keys();
  const Field root = document.root();
  if (const auto version = root.find("version"); version && version->integer() != 1) {
    version->fail("this opgauge reads version 1 of support claims");
  }
  Claims claims;
  for (const Field& engine : root.at("claims").members()) {
    const auto add = [&](const std::string& id, const Field& support) {
      for (const Field& architecture : support.members()) {
        for (const std::string& platform : architecture.words()) {
          claims.emplace(engine.key(), id, architecture.key(),
                         architecture.attempt([&] { return parse_platform(platform); }));
        }
      }
    };
    if (!engine.is_list()) {
      add("", engine);
      continue;
    }
    for (const Field& group : engine.items()) {
      for (const std::string& id : group.at("cases").words()) add(id, group.at("support"));
    }
  }
  return claims;
}

// As hipDNN writes it: all is sorted, and cases with the same support form one group.
std::string SupportClaims::format(const Claims& claims) {
  std::map<std::string, std::map<std::string, Json>> supports;  // by engine and id
  for (const auto& [engine, id, architecture, platform] : claims) {
    supports[engine][id][architecture].push_back(platform);
  }
  Json root = {{"claims", Json::object()}, {"version", 1}};
  for (const auto& [engine, by_id] : supports) {
    Json& entry = root["claims"][engine];
    for (const auto& [id, support] : by_id) {
      if (id.empty()) {
        entry = support;
        break;
      }
      std::size_t group = 0;
      while (group < entry.size() && entry[group]["support"] != support) ++group;
      entry[group]["cases"].push_back(id);
      entry[group]["support"] = support;
    }
  }
  return root.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace opgauge
