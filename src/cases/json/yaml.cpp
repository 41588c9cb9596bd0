#include "cases/json/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>
#include <sstream>
#include <unordered_set>

#include "cases/limits.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

// yaml-cpp does not pass a comma outside any brackets, and finds one empty document after another
// there until memory is full.
class StuckParserGuard : public YAML::EventHandler {
 public:
  static void check(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    StuckParserGuard guard;
    while (parser.HandleNextDocument(guard)) continue;
  }

 private:
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(const Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "there is a stray comma or bracket");
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(const Mark&, Anchor) override {}
  void OnAlias(const Mark&, Anchor) override {}
  void OnScalar(const Mark&, const std::string&, Anchor, const std::string&) override {}
  void OnSequenceStart(const Mark&, const std::string&, Anchor, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const Mark&, const std::string&, Anchor, Style) override {}
  void OnMapEnd() override {}

  int last_start_ = -1;
};

class YamlConverter {
 public:
  YamlConverter(const std::filesystem::path& file, std::size_t text_bytes)
      : file_(file), most_bytes_(max_unfolded_bytes(text_bytes)) {}

  Json convert_all(std::vector<YAML::Node> documents) {
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() <= 1) return documents.empty() ? Json() : convert(documents[0], "", 0);
    Json root = Json::object();
    Keys keys;
    for (const YAML::Node& document : documents) {
      if (!document.IsMap()) refuse(document, "each of several documents must hold keys");
      add_members(root, keys, document, "", 0);
    }
    return root;
  }

  Document::Lines lines;

 private:
  using Keys = std::unordered_set<std::string>;

  [[noreturn]] void refuse(const YAML::Node& node, std::string_view cause) const {
    fail("{}:{}: {}", file_.string(), node.Mark().line + 1, cause);
  }

  Json convert(const YAML::Node& node, const std::string& path, std::size_t depth) {
    // Aliases can make a short file endless.
    if (depth > max_json_depth || ++values_ > 1'000'000) {
      refuse(node, "the file is nested too deep or holds over a million values");
    }
    if ((bytes_ += path.size() + node.Scalar().size()) > most_bytes_) {
      refuse(node, fmt::format("its aliases and keys unfold to over {}",
                               format_bytes(static_cast<double>(most_bytes_))));
    }
    lines.try_emplace(path, node.Mark().line + 1);
    if (node.IsScalar()) {
      constexpr std::size_t longest_number = 400;
      if (node.Scalar().size() > longest_number) return node.Scalar();
      const Json parsed = Json::parse(node.Scalar(), nullptr, false);
      return parsed.is_number() || parsed.is_boolean() ? parsed : Json(node.Scalar());
    }
    Json json = node.IsMap() ? Json::object() : node.IsSequence() ? Json::array() : Json();
    if (node.IsMap()) {
      Keys keys;
      add_members(json, keys, node, path, depth);
    } else {
      for (const auto& item : node)
        json.push_back(convert(item, item_path(path, json.size()), depth + 1));
    }
    return json;
  }

  void add_members(Json& object, Keys& keys, const YAML::Node& map, const std::string& path,
                   std::size_t depth) {
    Json merged = Json::array();
    for (const auto& entry : map) {
      const std::string& key = entry.first.Scalar();
      if (key == "<<") {
        merged = convert(entry.second, path, depth + 1);
      } else if (keys.insert(key).second) {
        append_member(object, key) = convert(entry.second, member_path(path, key), depth + 1);
      } else {
        refuse(entry.first,
               fmt::format("the key '{}' was given already; keep one of the two", key));
      }
    }
    if (!merged.is_array()) merged = Json::array({std::move(merged)});
    for (Json& source : merged) {
      if (!source.is_object()) continue;
      for (auto& [key, value] : source.get_ref<Json::object_t&>()) {
        if (keys.insert(key).second) append_member(object, key) = std::move(value);
      }
    }
  }

  const std::filesystem::path& file_;
  std::size_t most_bytes_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<Document> read_yaml_or_json(const std::filesystem::path& file) {
  if (lower_case(file.extension().string()) == ".json") return std::make_unique<Document>(file);
  try {
    const std::string text = read_text_file(file);
    StuckParserGuard::check(text);
    YamlConverter converter(file, text.size());
    Json root = converter.convert_all(YAML::LoadAll(text));
    return std::make_unique<Document>(file, std::move(root), std::move(converter.lines));
  } catch (const YAML::Exception& error) {
    fail("{}:{}: malformed YAML: {}", file.string(), error.mark.line + 1, error.msg);
  }
}

}  // namespace opgauge
