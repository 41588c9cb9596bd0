#include "worker/building/c_types.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "worker/building/source_text.hpp"

namespace opgauge {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

std::optional<DType> dtype_of_c_name(std::string_view name) {
  static const std::map<std::string_view, DType> by_name = {
      {"float", DType::float32},    {"double", DType::float64},
      {"half", DType::float16},     {"__half", DType::float16},
      {"_Float16", DType::float16}, {"__fp16", DType::float16},
      {"__bf16", DType::bfloat16},  {"__nv_bfloat16", DType::bfloat16},
      {"bool", DType::boolean},     {"_Bool", DType::boolean},
      {"char", DType::int8},        {"short", DType::int16},
      {"int", DType::int32},        {"long", DType::int64},
      {"uchar", DType::uint8},      {"ushort", DType::uint16},
      {"uint", DType::uint32},      {"ulong", DType::uint64},
      {"size_t", DType::uint64},    {"ssize_t", DType::int64},
      {"ptrdiff_t", DType::int64}};
  if (const auto found = by_name.find(name); found != by_name.end()) return found->second;
  const bool is_fixed_width = name.ends_with("_t") && name.find("int") <= 1;
  return is_fixed_width ? find_dtype(name.substr(0, name.size() - 2)) : std::nullopt;
}

// Of float4 and its like.
std::optional<DType> dtype_of_vector(std::string_view name) {
  const std::size_t end = name.find_last_not_of("0123456789") + 1;
  const bool has_lanes = is_among(name.substr(end), {"2", "3", "4", "8", "16"});
  return has_lanes ? dtype_of_c_name(name.substr(0, end)) : std::nullopt;
}

DType unsigned_form_of(DType dtype) {
  return is_signed_integer(dtype) ? parse_dtype("u" + std::string(name_of(dtype))) : dtype;
}

// Empty if there is none, or if the preprocessor or a -D may choose among several.
std::string meaning_of_alias(std::string_view name, const std::string& code) {
  std::vector<std::string_view> meanings;
  const std::string_view text = code;
  for (std::size_t at = 0; (at = find_word(code, name, at)) != std::string::npos;
       at += name.size()) {
    const std::size_t start = text.find_last_of(";{}\n", at) + 1;
    const std::string_view before = trim(text.substr(start, at - start));
    const std::size_t end = at + name.size();
    const std::string_view after = trim(text.substr(end, text.find_first_of(";\n", end) - end));
    if (before.starts_with("#if")) return "";
    if (before.starts_with("typedef ") && (after.empty() || after.starts_with("__attribute__"))) {
      meanings.push_back(before.substr(8));
    }
    if (before == "using" && after.starts_with('=')) meanings.push_back(after.substr(1));
    if (before == "#define" && !after.empty()) meanings.push_back(after);
  }
  return meanings.size() == 1 ? std::string(meanings[0]) : "";
}

}  // namespace

std::string without_aliases(std::string_view declaration, const std::string& code) {
  constexpr int longest_chain = 8;
  std::string text(declaration);
  for (int link = 0; link < longest_chain && !read_leading_type(text).is_stated; ++link) {
    std::string replaced;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view word = first_token(rest);
      rest.remove_prefix(word.size());
      // The last word is the parameter's own name.
      const bool may_be_alias = is_identifier_character(word[0]) && !rest.empty();
      const std::string meaning = may_be_alias ? meaning_of_alias(word, code) : "";
      replaced += meaning.empty() ? word : meaning;
    }
    text = replaced;
  }
  return text;
}

LeadingType read_leading_type(std::string_view text) {
  LeadingType type{.rest = text = trim(text)};
  bool is_unsigned = false;
  while (!type.rest.empty()) {
    std::string_view rest = type.rest;
    if (rest.starts_with("std::")) rest.remove_prefix(5);
    const std::string_view word = first_token(rest);
    rest = trim(rest.substr(word.size()));
    const bool is_qualifier =
        is_among(word, {"const", "volatile", "restrict", "__restrict", "__restrict__", "global",
                        "__global", "constant", "__constant"});
    if (rest.empty() || (type.is_pointer && !is_qualifier)) break;
    if (word == "*" && type.is_stated) {
      type.is_pointer = true;
    } else if (is_among(word, {"unsigned", "signed", "void"})) {
      is_unsigned = is_unsigned || word == "unsigned";
      if (word != "void" && !type.dtype) type.dtype = DType::int32;
      type.is_stated = true;
    } else if (const auto dtype = dtype_of_c_name(word)) {
      if (word != "int" || !type.dtype) type.dtype = dtype;  // as in "short int"
      type.is_stated = true;
    } else if (const auto named = find_dtype(word); named && name_of(*named) == word) {
      type = {.dtype = named, .is_stated = true, .is_c = false};
    } else if (const auto element = dtype_of_vector(word)) {
      type = {.dtype = element, .is_stated = true};
    } else if (!is_qualifier) {
      break;
    }
    type.rest = rest;
  }
  if (!type.is_stated) return {.rest = text};
  if (is_unsigned && type.dtype) type.dtype = unsigned_form_of(*type.dtype);
  type.spelling = trim(text.substr(0, text.size() - type.rest.size()));
  return type;
}

std::string_view c_spelling_of(DType dtype) {
  static const std::map<DType, std::string_view> spellings = {{DType::float32, "float"},
                                                              {DType::float64, "double"},
                                                              {DType::boolean, "int"},
                                                              {DType::int8, "char"},
                                                              {DType::int16, "short"},
                                                              {DType::int32, "int"},
                                                              {DType::int64, "long"},
                                                              {DType::uint8, "unsigned char"},
                                                              {DType::uint16, "unsigned short"},
                                                              {DType::uint32, "unsigned"},
                                                              {DType::uint64, "unsigned long"}};
  const auto found = spellings.find(dtype);
  return found != spellings.end() ? found->second : "";
}

}  // namespace opgauge
