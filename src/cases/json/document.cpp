#include "cases/json/document.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cases/limits.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace opgauge {
namespace {

// Where the string, comment or single character at `at` ends.
std::size_t token_end(std::string_view text, std::size_t at) {
  const auto past = [&](std::string_view mark) {
    return std::min(std::min(text.find(mark, at + 2), text.size()) + mark.size(), text.size());
  };
  if (text[at] == '/' && text.substr(at, 2) == "//") return past("\n");
  if (text[at] == '/' && text.substr(at, 2) == "/*") return past("*/");
  if (text[at] != '"') return at + 1;
  for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
  return std::min(at + 1, text.size());
}

// Mends, line for line, the two habits that the parser has no option for: trailing commas, and the
// bare NaN and Infinity that Python writes.
std::string to_strict_json(std::string_view text) {
  std::string strict;
  strict.reserve(text.size());
  std::size_t last = 0;  // in `strict`, the last character that is neither blank nor comment
  bool trailing_comma = false;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    const char first = text[at];
    end = token_end(text, at);
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (first == word[0] && text.substr(at).starts_with(word)) {
        end = at + word.size();
        quote = "\"";
      }
    }
    if ((first == ']' || first == '}') && trailing_comma) strict[last] = ' ';
    if (first != '/' && static_cast<unsigned char>(first) > ' ') {
      trailing_comma =
          first == ',' && !strict.empty() && strict[last] != '[' && strict[last] != '{';
      last = strict.size();
    }
    strict.append(quote).append(text.substr(at, end - at)).append(quote);
  }
  return strict;
}

}  // namespace

// Builds the tree from the parser's events. The library's own builder tells no positions.
class Document::Builder final : public nlohmann::json_sax<Json> {
 public:
  Builder(Document& document, const std::string& text)
      : document_(document), text_(text), stream_(text) {}

  void run() { Json::sax_parse(stream_, this, Json::input_format_t::json, true, true); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  // The parser gives 0 as unsigned, so this one was written "-0".
  bool number_integer(std::int64_t value) override { return value == 0 ? add(-0.0) : add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    Open& parent = open_.back();
    member_ = member_path(parent.path, name);
    charge_for_path();
    const auto [entry, is_new] = document_.lines_.try_emplace(member_, line());
    if (is_new) {
      next_ = &append_member(*parent.json, name);
      return true;
    }
    if (parent.json->contains(name)) {
      document_.duplicates_.emplace(member_, std::exchange(entry->second, line()));
    }
    next_ = &(*parent.json)[name];
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    // Drops the library's own prefix and position, and the raw bytes that it quotes.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    if (const std::size_t dash = cause.find(" - "); dash != std::string_view::npos) {
      cause.remove_prefix(dash + 3);
    }
    cause = cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 200));
    const char* mend = "look for a missing or stray comma, bracket or double quote";
    if (cause.find("UTF-8") != std::string_view::npos || text_.find('\0') != std::string::npos) {
      mend = "save the file as UTF-8";
    }
    const std::size_t number = line();
    const std::size_t start = counted_ == 0 ? 0 : text_.rfind('\n', counted_ - 1) + 1;
    fail("{}:{}: malformed JSON at column {}: {}; {}", document_.file_.string(), number,
         counted_ - start + 1, cause, mend);
  }

 private:
  struct Open {
    Json* json;
    std::string path;
  };

  // Of the last character that the parser has read.
  std::size_t line() {
    const std::size_t unread = std::max<std::streamsize>(stream_.rdbuf()->in_avail(), 0);
    for (; counted_ + unread + 1 < text_.size(); ++counted_)
      line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  void charge_for_path() {
    if ((path_bytes_ += member_.size()) <= max_unfolded_bytes(text_.size())) return;
    fail("{}:{}: the keys above this line are too long for so many values",
         document_.file_.string(), line());
  }

  Json& slot() {
    if (open_.empty()) return *document_.root_;
    return open_.back().json->is_array() ? open_.back().json->emplace_back() : *next_;
  }

  bool add(Json value) {
    slot() = std::move(value);
    return true;
  }

  bool open(Json container) {
    if (open_.size() == max_json_depth) {
      fail("{}:{}: the JSON is nested more than {} deep", document_.file_.string(), line(),
           max_json_depth);
    }
    if (!open_.empty() && open_.back().json->is_array()) {
      member_ = item_path(open_.back().path, open_.back().json->size());
      charge_for_path();
    }
    document_.lines_.try_emplace(member_, line());
    open_.push_back({&(slot() = std::move(container)), member_});
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Document& document_;
  const std::string& text_;
  std::istringstream stream_;
  std::size_t counted_ = 0;
  std::size_t path_bytes_ = 0;
  std::size_t line_ = 1;
  std::vector<Open> open_;
  std::string member_;
  Json* next_ = nullptr;
};

Document::Document(std::filesystem::path file)
    : file_(std::move(file)), root_(std::make_shared<Json>()) {
  const std::string text = to_strict_json(read_text_file(file_));
  Builder(*this, text).run();
}

Document::Document(std::filesystem::path file, Json root, Lines lines)
    : file_(std::move(file)),
      root_(std::make_shared<Json>(std::move(root))),
      lines_(std::move(lines)) {}

Document::Document(const Field& origin, Json root)
    : Document(origin.document().file(), std::move(root), {}) {
  origin_ = &origin;
}

Field Document::root() {
  return {*root_, *this, ""};
}

std::optional<Field> Document::find_in(std::string_view section, const std::string& key) {
  const std::optional<Field> owner = root().find(section);
  if (!owner) return std::nullopt;
  const auto [index, is_new] = indexes_.try_emplace(owner->key());
  for (const Field& member : is_new ? owner->members() : std::vector<Field>{}) {
    if (!member.is_null()) index->second.emplace(member.key(), &member.json());
  }
  const auto found = index->second.find(key);
  if (found == index->second.end()) return std::nullopt;
  return Field(*found->second, *this, member_path(owner->path(), key), key);
}

std::string Document::place(const std::string& path) const {
  if (origin_ != nullptr) return origin_->place();
  std::string known = path;
  while (!known.empty() && !lines_.contains(known)) {
    const std::size_t cut = known.find_last_of(".[");
    known.resize(cut == std::string::npos ? 0 : cut);
  }
  const auto line = lines_.find(known);
  return fmt::format("{}:{}{}{}", file_.string(), line == lines_.end() ? 1 : line->second,
                     path.empty() ? "" : ": ", path);
}

void Document::reject_duplicate_keys(const std::string& path) {
  const auto first = duplicates_.lower_bound(path);
  auto last = first;
  while (last != duplicates_.end() && last->first.starts_with(path)) ++last;
  if (first == last) return;
  const auto [key, line] = *first;
  duplicates_.erase(first, last);
  fail("{}: this key was given already, on line {}; keep one of the two", place(key), line);
}

void Document::warn(const std::string& path, const std::string& message) {
  if (origin_ != nullptr) return origin_->warn(message);
  std::vector<std::string>& paths = warnings_[message];
  if (paths.empty() || paths.back() != path) paths.push_back(path);
}

std::vector<std::string> Document::warnings() const {
  std::vector<std::string> lines;
  for (const auto& [message, paths] : warnings_) {
    lines.push_back(place(paths.front()) + ": " + message);
    if (paths.size() > 1) lines.back() += fmt::format(" (and {} more)", paths.size() - 1);
  }
  return lines;
}

Json& append_member(Json& object, std::string key) {
  Json::object_t::Container& members = object.get_ref<Json::object_t&>();
  return members.emplace_back(std::move(key), nullptr).second;
}

std::string member_path(const std::string& parent, std::string_view key) {
  return parent + (parent.empty() ? "" : ".") + std::string(key);
}

std::string item_path(const std::string& parent, std::size_t index) {
  return parent + '[' + std::to_string(index) + ']';
}

}  // namespace opgauge
