#include "starter/opencl_sections.hpp"

#include <fmt/ranges.h>

#include <map>

#include "core/text.hpp"

namespace opgauge {
namespace {

constexpr std::size_t comment_width = 92;

// OpenCL has its own names for types, one function for all floats, and no struct of sizes.
std::string as_opencl(std::string_view c) {
  const std::map<std::string_view, std::string_view> types = {
      {"int64_t", "long"}, {"int32_t", "int"}, {"uint32_t", "uint"}, {"uint8_t", "uchar"}};
  std::string text;
  while (!c.empty()) {
    std::string_view word = first_token(c);
    if (c.starts_with("const float*")) text += "global ";
    c.remove_prefix(word.size());
    if (word == "s" && c.starts_with('.')) {
      c.remove_prefix(1);
      continue;
    }
    if (word.ends_with('f') && c.starts_with('(') && word != "isinf") word.remove_suffix(1);
    text += types.contains(word) ? types.at(word) : word;
  }
  return text;
}

std::string as_comment_lines(const std::string& call) {
  std::string text;
  std::size_t column = std::string_view("// opgauge call:").size();
  for (const std::string& word : split(call, ' ')) {
    const bool breaks = column + word.size() > comment_width;
    text += (breaks ? "\n//     " : text.empty() ? "" : " ") + word;
    column = (breaks ? 7 : column + 1) + word.size();
  }
  return text;
}

}  // namespace

void set_opencl_sections(Sections& sections) {
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  const bool is_outline = sections.expand("inputs").empty();
  for (const std::string side : {"input", "output"}) {
    const bool is_input = side == "input";
    const std::string names = is_outline ? sections.expand(side + "_names")
                              : is_input ? sections.expand("inputs")
                                         : "y";
    const std::string type =
        is_outline ? "void" : as_opencl(sections.expand(is_input ? "type" : "result_type"));
    for (const std::string& name : split(names, ' ')) {
      parameters.push_back(fmt::format("global {}{}* {}", is_input ? "const " : "", type, name));
      arguments.push_back(name);
    }
  }
  const std::string items = sections.expand("work_items");
  for (const std::string& line :
       split("long items = " + items + "\n" + sections.expand("scalars"), '\n')) {
    const std::size_t sign = line.find(" = ");
    parameters.push_back(line.substr(0, sign));
    arguments.push_back(line.substr(sign + 3));
  }
  const std::string condition = sections.expand("condition");
  sections.set("call",
               as_comment_lines(fmt::format("run<<<ceilDiv({}, GROUP_SIZE), GROUP_SIZE>>>({}){}{}",
                                            items, fmt::join(arguments, ", "),
                                            condition.empty() ? "" : " if ", condition)));
  sections.set("opencl_parameters", fmt::format("\n    {}", fmt::join(parameters, ",\n    ")));
  sections.set("opencl_item", as_opencl(sections.expand("item")));
}

}  // namespace opgauge
