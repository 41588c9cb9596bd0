// A JSON file that remembers its lines, and typed access whose errors name the place.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/error.hpp"
#include "core/json.hpp"

namespace opgauge {

class Field;

class Document {
 public:
  using Lines = std::unordered_map<std::string, std::size_t>;  // by path

  // Throws Error, with the line, if the file is unreadable or malformed.
  explicit Document(std::filesystem::path file);
  // One that was read from another syntax.
  Document(std::filesystem::path file, Json root, Lines lines);
  // One that was made from a field of another. Its places are that field's, and so are its
  // warnings.
  Document(const Field& origin, Json root);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  const std::filesystem::path& file() const { return file_; }
  Field root();
  // As root().at(section).find(key), without a search, for a section that many cases refer to.
  std::optional<Field> find_in(std::string_view section, const std::string& key);
  // "bench.json:12: cases[3].name". A path that is not in the file takes its parent's line.
  std::string place(const std::string& path) const;

  // Throws Error for a key given twice at or below `path`. Each is reported only once, so a reader
  // can blame single cases first and the whole file for the rest.
  void reject_duplicate_keys(const std::string& path = "");

  // A message that repeats is kept once, with its first place.
  void warn(const std::string& path, const std::string& message);
  std::vector<std::string> warnings() const;

 private:
  class Builder;

  std::filesystem::path file_;
  std::shared_ptr<Json> root_;
  Lines lines_;
  std::map<std::string, std::unordered_map<std::string, const Json*>> indexes_;  // by section
  const Field* origin_ = nullptr;
  std::map<std::string, std::size_t> duplicates_;  // path, and the line where it came first
  std::map<std::string, std::vector<std::string>> warnings_;  // message, and its paths
};

// A value and where it stands. The document and the value must outlive it.
class Field {
 public:
  Field(const Json& json, Document& document, std::string path, std::string key = "")
      : json_(&json), document_(&document), path_(std::move(path)), key_(std::move(key)) {}

  const Json& json() const { return *json_; }
  Document& document() const { return *document_; }
  const std::string& path() const { return path_; }
  const std::string& key() const { return key_; }
  std::string place() const { return document_->place(path_); }
  // Another value that is said to stand here.
  Field replaced_by(const Json& json) const { return {json, *document_, path_, key_}; }

  bool is_null() const;
  bool is_boolean() const;
  bool is_number() const;
  bool is_written_as_integer() const;
  bool is_string() const;
  bool is_list() const;
  bool is_object() const;

  // Each of these throws Error if the value is of another kind.
  bool boolean() const;
  // Also from a string: "NaN", "-Infinity", "0.5".
  double number() const;
  double finite_number() const;
  // Also from 4096.0, true and "9007199254740993". Exact over int64 and uint64.
  __int128_t wide_integer() const;
  std::int64_t integer() const;
  const std::string& string() const;
  std::vector<Field> items() const;
  std::vector<Field> members() const;
  std::vector<std::int64_t> integers() const;
  // A list of strings, or one; trimmed, and none blank.
  std::vector<std::string> words() const;

  // Without making a Field for each item.
  std::size_t size() const;
  Field item(std::size_t index) const;

  // A null counts as absent.
  std::optional<Field> find(std::string_view key) const;
  Field at(std::string_view key) const;
  // Even if it is null.
  bool has_key(std::string_view key) const;
  void warn_of_other_keys(const std::vector<std::string_view>& known) const;

  // As JSON, cut short.
  std::string excerpt() const;
  void warn(const std::string& message) const { document_->warn(path_, message); }

  template <class Exception = Error, class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw Exception(place() + ": " + fmt::format(format, std::forward<Args>(args)...));
  }

  // Runs code whose errors know no place, and gives them this one.
  template <class Action>
  auto attempt(Action action) const {
    try {
      return action();
    } catch (const Declined& declined) {
      fail<Declined>("{}", declined.what());
    } catch (const Error& error) {
      fail("{}", error.what());
    }
  }

 private:
  void expect(bool holds, std::string_view kind) const;

  const Json* json_;
  Document* document_;
  std::string path_;
  std::string key_;
};

// For a key that the object lacks; operator[] would search all its members.
Json& append_member(Json& object, std::string key);

std::string member_path(const std::string& parent, std::string_view key);
std::string item_path(const std::string& parent, std::size_t index);

}  // namespace opgauge
