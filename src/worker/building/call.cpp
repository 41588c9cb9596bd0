#include "worker/building/call.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "expr/expression.hpp"
#include "worker/building/c_types.hpp"
#include "worker/building/source_text.hpp"

namespace opgauge {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

// The first of `ends` from `start` on that no bracket encloses.
std::size_t find_outside_brackets(std::string_view text, std::string_view ends, std::size_t start) {
  int depth = 0;
  for (std::size_t i = start; i < text.size(); ++i) {
    if (depth == 0 && ends.find(text[i]) != nowhere) return i;
    if (text[i] == '(' || text[i] == '[') ++depth;
    if (text[i] == ')' || text[i] == ']') --depth;
  }
  return nowhere;
}

std::vector<std::string> list_items(std::string_view text) {
  std::vector<std::string> items;
  if (trim(text).empty()) return items;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(find_outside_brackets(text, ",", start), text.size());
    items.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return items;
}

// The text within the brackets that open at `open`; those and all before are taken off `text`.
std::string_view take_bracketed(std::string_view& text, std::size_t open) {
  const std::size_t close = open == nowhere ? nowhere : find_outside_brackets(text, ")", open + 1);
  if (close == nowhere) fail("write it as a call, such as 'absolute(x, y, long numel(shapes.x))'");
  const std::string_view inside = text.substr(open + 1, close - open - 1);
  text = trim(text.substr(close + 1));
  return inside;
}

// Empty unless the code defines the function with so many.
std::vector<std::string> parameters_in(const std::string& code, const std::string& name,
                                       std::size_t count) {
  for (std::size_t at = 0; (at = find_word(code, name, at)) != nowhere; at += name.size()) {
    const std::string_view rest = trim(std::string_view(code).substr(at + name.size()));
    const std::size_t close = rest.starts_with('(') ? find_outside_brackets(rest, ")", 1) : nowhere;
    if (close == nowhere) continue;
    const std::string_view after = trim(rest.substr(close + 1));
    const bool has_body = after.starts_with('{') || after.starts_with("noexcept");
    auto parameters = list_items(rest.substr(1, close - 1));
    if (has_body && parameters.size() == count) return parameters;
  }
  return {};
}

std::string checked_formula(std::string_view text) {
  try {
    Expression::parse(text);
  } catch (const Error& error) {
    fail("'{}', {}", text, error.what());
  }
  return std::string(text);
}

// "n", "(m, n)" or "dim3(m, n)".
std::vector<std::string> launch_axes(std::string_view text) {
  if (text.starts_with("dim3(")) text.remove_prefix(4);
  const bool is_list =
      text.starts_with('(') && find_outside_brackets(text, ")", 1) == text.size() - 1;
  std::vector<std::string> axes = list_items(is_list ? text.substr(1, text.size() - 2) : text);
  if (axes.empty() || axes.size() > 3) fail("a launch has one to three axes, not '{}'", text);
  for (const std::string& axis : axes) checked_formula(axis);
  return axes;
}

void read_launch(std::string_view text, FunctionCall& call) {
  const std::vector<std::string> parts = list_items(text);
  if (parts.empty() || parts.size() > 3) {
    fail("a launch is <<<groups, group size>>>, perhaps with the bytes of shared memory third");
  }
  call.groups = launch_axes(parts[0]);
  if (parts.size() > 1) call.group_size = launch_axes(parts[1]);
  if (parts.size() > 2) call.shared_bytes = checked_formula(parts[2]);
}

// `parameter` is the function's own declaration of it, or empty.
CallArgument read_call_argument(std::string_view text, std::string_view parameter) {
  using Kind = CallArgument::Kind;
  if (text.empty()) fail("it is empty");
  if (text == "NULL" || text == "nullptr") return {Kind::null};
  if (text == "stream") return {Kind::stream};
  if (text.starts_with("workspace ")) return {Kind::workspace, checked_formula(text.substr(10))};
  if (text.starts_with("local ")) return {Kind::local, checked_formula(text.substr(6))};

  const LeadingType stated = read_leading_type(text);
  const LeadingType declared = read_leading_type(parameter);
  const bool takes_pointer = parameter.find_first_of("*[") != nowhere;
  const bool takes_number = declared.is_stated && !takes_pointer;
  const auto name_if_any = [](std::optional<DType> dtype) {
    return std::string(dtype ? name_of(*dtype) : "");
  };
  if (stated.is_pointer || (!stated.is_stated && !takes_number && is_identifier(text))) {
    if (takes_number) fail("the function takes '{}' there, which is no pointer", parameter);
    return {Kind::tensor, std::string(stated.rest),
            name_if_any(stated.is_stated ? stated.dtype : declared.dtype),
            std::string(stated.is_c && stated.dtype ? stated.spelling : "")};
  }
  if (takes_pointer) fail("the function takes '{}' there; name a tensor, or NULL", parameter);
  // A compiler converts to the function's own type, and OpenCL must be given that.
  const std::optional<DType> dtype = takes_number ? declared.dtype : stated.dtype;
  return {Kind::scalar, checked_formula(stated.rest), name_if_any(dtype)};
}

FunctionCall read_call(std::string_view text, const std::string& code) {
  FunctionCall call;
  if (text.starts_with("alignas(")) {
    const double bytes = parameter_number(std::string(take_bracketed(text, 7))).value_or(0);
    if (bytes < 1 || bytes > 4096) fail("alignas takes a number of bytes, up to 4096");
    call.alignment = static_cast<std::size_t>(bytes);
  }
  const std::size_t launch = text.find("<<<");
  call.function = trim(text.substr(0, std::min(launch, text.find('('))));
  if (launch != nowhere) {
    const std::size_t end = text.find(">>>", launch);
    if (end == nowhere) fail("its <<< has no >>>");
    read_launch(text.substr(launch + 3, end - launch - 3), call);
    text.remove_prefix(end);
  }
  const std::vector<std::string> arguments = list_items(take_bracketed(text, text.find('(')));
  if (!is_identifier(call.bare_name())) fail("'{}' is no function's name", call.function);
  if (text.starts_with("if ")) {
    call.condition = checked_formula(trim(text.substr(3)));
  } else if (!text.empty() && text != ";") {
    fail("only 'if FORMULA' may follow the arguments, not '{}'", text);
  }

  const auto parameters = parameters_in(code, call.bare_name(), arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    try {
      call.arguments.push_back(read_call_argument(
          arguments[i], parameters.empty() ? "" : without_aliases(parameters[i], code)));
    } catch (const Error& error) {
      fail("argument {}: {}", i + 1, error.what());
    }
  }
  if (std::ranges::count(call.arguments, CallArgument::Kind::workspace, &CallArgument::kind) > 1) {
    fail("it may have one workspace");
  }
  return call;
}

}  // namespace

std::string FunctionCall::bare_name() const {
  const std::string qualified = function.substr(0, function.find('<'));
  return qualified.substr(qualified.rfind(':') + 1);
}

std::vector<std::string> FunctionCall::formulas() const {
  std::vector<std::string> all = {shared_bytes, condition};
  all.insert(all.end(), groups.begin(), groups.end());
  all.insert(all.end(), group_size.begin(), group_size.end());
  for (const CallArgument& argument : arguments) {
    if (argument.kind != CallArgument::Kind::tensor) all.push_back(argument.text);
  }
  std::erase(all, "");
  return all;
}

FunctionCall parse_call(const std::string& text, const std::string& code) {
  try {
    return read_call(trim(text), code);
  } catch (const Error& error) {
    fail("the call '{}': {}", text, error.what());
  }
}

}  // namespace opgauge
