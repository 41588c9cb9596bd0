#include "cases/bundle/bundle.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cases/bundle/graph.hpp"
#include "cases/claims.hpp"
#include "cases/reading.hpp"
#include "cases/selection.hpp"

namespace opgauge {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view template_name = "graph.template.json";
constexpr std::string_view sweep_name = "sweep.json";

bool is_present(const fs::path& file) {
  std::error_code ignored;
  return fs::exists(file, ignored);
}

// The folders count from the nearest tier, so that a case keeps its name whichever path finds it.
Case name_bundle_case(const fs::path& file, const std::string& id, const fs::path& suite_folder) {
  const auto parts_of = [](const fs::path& folder) {
    const fs::path whole = (fs::current_path() / folder / "").lexically_normal().parent_path();
    return std::vector<std::string>(++whole.begin(), whole.end());
  };
  const std::vector<std::string> folders = parts_of(file.parent_path());
  const auto tier = std::find_first_of(folders.rbegin(), folders.rend(), tier_names().begin(),
                                       tier_names().end());
  Case the_case{.op = "hipdnn", .file = file, .place = file.string()};
  std::size_t first = std::min(parts_of(suite_folder).size(), folders.size() - 1);
  if (tier != folders.rend()) {
    first = folders.rend() - tier - 1;
    the_case.tier = *tier;
  }
  the_case.needs_its_suite = the_case.tier.empty() && first + 1 < folders.size();
  for (std::size_t i = first; i < folders.size(); ++i) {
    the_case.name += (i == first ? "" : "_") + folders[i];
  }
  the_case.name += "." + id;
  return the_case;
}

std::optional<Field> find_dotted(const std::optional<Field>& owner, std::string_view path) {
  if (!owner || !owner->is_object()) return std::nullopt;
  const std::size_t dot = path.find('.');
  for (const Field& member : owner->members()) {
    if (member.key() != path.substr(0, dot)) continue;
    return dot == std::string_view::npos ? member : find_dotted(member, path.substr(dot + 1));
  }
  return std::nullopt;
}

std::optional<Field> entry_for_uid(const std::optional<Field>& list, std::int64_t uid) {
  for (const Field& entry : list ? list->items() : std::vector<Field>{}) {
    if (entry.at("uid").integer() == uid) return entry;
  }
  return std::nullopt;
}

// A template with one case's values in it.
class TemplateFiller {
 public:
  explicit TemplateFiller(const Field& entry) : entry_(entry), values_(entry.find("values")) {
    if (const auto absent = entry.find("absent_tensors")) absent_ = absent->integers();
  }

  Json fill(const Field& node, std::optional<Field> tensor_values = std::nullopt) const {
    if (node.is_string()) return fill_string(node, tensor_values);
    if (node.key().ends_with("_tensor_uid") && is_absent(node)) return nullptr;
    if (!node.is_list() && !node.is_object()) return node.json();
    if (node.is_list()) {
      Json list = Json::array();
      for (const Field& item : node.items()) {
        if (!item.has_key("uid") || !is_absent(item.at("uid")))
          list.push_back(fill(item, tensor_values));
      }
      return list;
    }
    const auto uid = node.find("uid");
    const bool is_tensor = uid && uid->is_number();
    if (is_tensor) tensor_values = entry_for_uid(find_dotted(values_, "tensors"), uid->integer());
    Json object = Json::object();
    for (const Field& member : node.members()) object[member.key()] = fill(member, tensor_values);
    if (uid && is_tensor) patch(object, uid->integer());
    return object;
  }

 private:
  Json fill_string(const Field& node, const std::optional<Field>& tensor_values) const {
    constexpr std::string_view opening = "${case.";
    const std::string& text = node.string();
    if (!text.starts_with(opening) || !text.ends_with('}')) return text;
    const std::string path = text.substr(opening.size(), text.size() - opening.size() - 1);
    if (const auto own = find_dotted(tensor_values, path)) return own->json();
    if (const auto shared = find_dotted(values_, path)) return shared->json();
    entry_.fail("'values' has no '{}', which {} needs; add it", path, node.place());
  }

  void patch(Json& tensor, std::int64_t uid) const {
    const auto patch = entry_for_uid(entry_.find("tensor_patches"), uid);
    if (!patch) return;
    if (const auto set = patch->find("set")) {
      for (const Field& member : set->members()) tensor[member.key()] = member.json();
    }
    if (const auto removed = patch->find("remove")) {
      for (const std::string& key : removed->words()) tensor.erase(key);
    }
  }

  bool is_absent(const Field& uid) const {
    return uid.is_number() && std::count(absent_.begin(), absent_.end(), uid.integer()) > 0;
  }

  const Field& entry_;
  std::optional<Field> values_;
  std::vector<std::int64_t> absent_;
};

std::vector<Case> read_sweep_bundle(Document& sweep, const fs::path& suite_folder) {
  const fs::path folder = sweep.file().parent_path();
  if (!is_present(folder / template_name)) {
    return {report_orphan(sweep.file(), folder / template_name, suite_folder)};
  }
  Document graph(folder / template_name);
  graph.reject_duplicate_keys();
  if (const auto version = sweep.root().find("version"); version && version->integer() > 2) {
    version->fail("this opgauge reads versions 1 and 2 of a sweep");
  }
  const fs::path long_sidecar = folder / "sweep.support.json";
  const fs::path sidecar = is_present(long_sidecar) ? long_sidecar : folder / "support.json";
  std::vector<Case> cases;
  for (const Field& entry : sweep.root().at("cases").items()) {
    const auto named = entry.is_object() ? entry.find("id") : std::nullopt;
    const std::string id =
        named && named->is_string() ? named->string() : std::to_string(cases.size());
    Case& the_case = cases.emplace_back(name_bundle_case(sweep.file(), id, suite_folder));
    the_case.place = entry.place();
    the_case.claims_file = sidecar;
    the_case.claims_id = id;
    record_failure(the_case, [&] {
      sweep.reject_duplicate_keys(entry.path());
      fs::path blobs = folder / "golden" / entry.at("id").string();
      if (const auto golden = entry.find("golden")) {
        blobs = (folder / golden->at("path").string()).parent_path();
      }
      const Json filled = TemplateFiller(entry).fill(graph.root());
      read_graph(the_case,
                 {graph.root().replaced_by(filled), entry.find("metadata"), blobs / "tensor"});
    });
    // A place in the template alone would hide where the values came from.
    if (the_case.invalid_reason.starts_with(graph.file().string())) {
      the_case.invalid_reason += " (with the values of " + the_case.place + ")";
    }
  }
  if (cases.empty()) sweep.root().at("cases").warn("the list is empty");
  sweep.reject_duplicate_keys();
  share_claims_ids(cases);
  return cases;
}

}  // namespace

std::optional<fs::path> owner_of_companion(const fs::path& file) {
  const std::string name = file.filename().string();
  if (name == template_name || name == "support.json") return file.parent_path() / sweep_name;
  if (!name.ends_with(".meta.json") && !name.ends_with(".support.json")) return std::nullopt;
  return fs::path(file).replace_extension().replace_extension(".json");
}

Case report_orphan(const fs::path& companion, const fs::path& owner, const fs::path& suite_folder) {
  Case orphan = name_bundle_case(companion, companion.stem().string(), suite_folder);
  orphan.invalid_reason = fmt::format("{}: it goes with {}, which is missing; add that beside it",
                                      companion.string(), owner.filename().string());
  return orphan;
}

bool is_bundle(Document& document) {
  const Field root = document.root();
  if (!root.has_key("cases")) return root.has_key("nodes") || root.has_key("tensors");
  if (document.file().filename() != sweep_name || root.has_key("op")) return false;
  const Json& cases = root.json()["cases"];
  return is_present(document.file().parent_path() / template_name) ||
         (cases.is_array() && !cases.empty() && cases.front().contains("id"));
}

std::vector<Case> read_bundle(Document& document, const fs::path& suite_folder) {
  if (document.root().has_key("cases")) return read_sweep_bundle(document, suite_folder);
  const auto beside = [&](const char* ending) {
    return fs::path(document.file()).replace_extension(ending);
  };
  Case the_case = name_bundle_case(document.file(), document.file().stem().string(), suite_folder);
  the_case.claims_file = beside(".support.json");
  record_failure(the_case, [&] {
    document.reject_duplicate_keys();
    BundleSource source{document.root(), std::nullopt, beside(".tensor")};
    if (!is_present(beside(".meta.json"))) return read_graph(the_case, source);
    Document metadata(beside(".meta.json"));
    metadata.reject_duplicate_keys();
    source.metadata = metadata.root();
    read_graph(the_case, source);
  });
  return {std::move(the_case)};
}

}  // namespace opgauge
