// Recursive descent, with Python's precedence.
#include <cctype>
#include <charconv>

#include "core/error.hpp"
#include "core/text.hpp"
#include "expr/node.hpp"

namespace opgauge {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

// What people bring from other languages.
constexpr std::pair<std::string_view, std::string_view> foreign_operators[] = {
    {"**", "pow(a, b)"}, {"^", "pow(a, b)"}, {"//", "floor(a / b)"}, {"&&", "and"},
    {"||", "or"},        {"!", "not"},       {"?", "A if C else B"}, {"=", "=="}};

class FormulaParser {
 public:
  explicit FormulaParser(std::string_view text) : text_(text) { advance(); }

  Expression whole() {
    Expression result = conditional();
    if (!token_.empty()) unexpected("an operator");
    return result;
  }

 private:
  std::size_t column() const { return start_ + 1; }
  char character_at(std::size_t index) const { return index < text_.size() ? text_[index] : '\0'; }

  std::size_t token_end() const {
    const char first = character_at(start_);
    std::size_t end = start_ + 1;
    if (first == '"' || first == '\'') {
      end = text_.find(first, end);
      if (end == std::string_view::npos) fail_at_column(column(), "the string has no end quote");
      return end + 1;
    }
    const bool number = is_digit(first) || (first == '.' && is_digit(character_at(end)));
    if (number || is_name_character(first)) {
      for (;; ++end) {
        const char c = character_at(end);
        const bool exponent_sign =
            number && (c == '+' || c == '-') && (text_[end - 1] == 'e' || text_[end - 1] == 'E');
        if (!is_name_character(c) && c != '.' && !exponent_sign) return end;
      }
    }
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "**", "//", "&&", "||"}) {
      if (text_.substr(start_, 2) == pair) return start_ + 2;
    }
    while ((character_at(end) & 0xC0) == 0x80) ++end;  // the rest of a UTF-8 character
    return end;
  }

  void advance() {
    start_ += token_.size();
    while (std::isspace(static_cast<unsigned char>(character_at(start_))) != 0) ++start_;
    token_ = start_ < text_.size() ? text_.substr(start_, token_end() - start_) : "";
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) unexpected(fmt::format("'{}'", token));
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    std::string cause = fmt::format("expected {}, found {}", wanted,
                                    token_.empty() ? "the end" : fmt::format("'{}'", token_));
    for (const auto& [foreign, ours] : foreign_operators) {
      if (token_ == foreign) cause += fmt::format("; write {}", ours);
    }
    fail_at_column(column(), cause);
  }

  template <class Parse>
  Expression nested(Parse parse) {
    if (++nesting_ > Expression::max_nesting) {
      fail_at_column(column(), fmt::format("nested more than {} deep", Expression::max_nesting));
    }
    Expression result = parse();
    --nesting_;
    return result;
  }

  Expression conditional() {
    return nested([&] {
      Expression if_true = operators(Binding::either);
      const std::size_t place = column();
      if (!accept("if")) return if_true;
      const Expression condition = operators(Binding::either);
      expect("else");
      return make_operation(*find_operation("if", Binding::conditional),
                            {condition, if_true, conditional()}, place);
    });
  }

  Expression operators(Binding binding) {
    if (binding == Binding::atom) return subscripted();
    const auto tighter = static_cast<Binding>(static_cast<int>(binding) + 1);
    if (binding == Binding::negation || binding == Binding::sign) {
      while (binding == Binding::sign && accept("+")) continue;
      const Operation* prefix = find_operation(token_, binding);
      if (prefix == nullptr) return operators(tighter);
      const std::size_t place = column();
      advance();
      return make_operation(*prefix, {nested([&] { return operators(binding); })}, place);
    }
    Expression left = operators(tighter);
    for (int count = 0; const Operation* infix = find_operation(token_, binding); ++count) {
      const std::size_t place = column();
      if (binding == Binding::comparison && count > 0) {
        fail_at_column(place, "comparisons do not chain; join them with 'and'");
      }
      advance();
      left = make_operation(*infix, {left, operators(tighter)}, place);
    }
    return left;
  }

  Expression subscripted() {
    Expression list = atom();
    const std::size_t place = column();
    if (!accept("[")) return list;
    const Expression index = conditional();
    expect("]");
    return make_operation(*find_operation("dim", Binding::atom), {list, index}, place);
  }

  Expression atom() {
    using enum ExpressionNode::Kind;
    if (accept("(")) {
      Expression inner = conditional();
      expect(")");
      return inner;
    }
    const std::string_view word = token_;
    const std::size_t place = column();
    const char first = character_at(start_);
    if (first == '"' || first == '\'') {
      advance();
      return make_leaf(literal, std::string(word.substr(1, word.size() - 2)), place);
    }
    if (is_digit(first) || (first == '.' && word.size() > 1)) {
      double number = 0;
      const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
      if (error != std::errc() || end != word.data() + word.size()) {
        fail_at_column(place, fmt::format("'{}' is not a number that a double can hold", word));
      }
      advance();
      return make_leaf(literal, number, place);
    }
    const bool keyword =
        word == "if" || word == "else" || word == "and" || word == "or" || word == "not";
    if (!is_name_character(first) || keyword) unexpected("a number, a name or '('");
    advance();
    if (word == "true" || word == "false")
      return make_leaf(literal, word == "true" ? 1. : 0., place);
    return accept("(") ? call(word, place) : make_leaf(name, std::string(word), place);
  }

  Expression call(std::string_view name, std::size_t place) {
    const Operation* function = find_operation(name, Binding::atom);
    if (function == nullptr) {
      std::vector<std::string> known;
      for (const Operation& operation : all_operations()) {
        if (operation.binding == Binding::atom) known.emplace_back(operation.name);
      }
      fail_at_column(place, fmt::format("unknown function '{}'{}", name, suggestion(name, known)));
    }
    std::vector<Expression> arguments;
    while (!accept(")")) {
      if (!arguments.empty() && !accept(",")) unexpected("',' or ')'");
      arguments.push_back(conditional());
    }
    const bool repeats = function->arguments.ends_with('+');
    const std::size_t least = function->arguments.size() - (repeats ? 1 : 0);
    if (arguments.size() < least || (arguments.size() > least && !repeats)) {
      fail_at_column(
          place, fmt::format("{} takes {}{} argument{}, not {}", name, repeats ? "at least " : "",
                             least, least == 1 ? "" : "s", arguments.size()));
    }
    return make_operation(*function, std::move(arguments), place);
  }

  std::string_view text_;
  std::string_view token_;  // empty at the end
  std::size_t start_ = 0;
  int nesting_ = 0;
};

}  // namespace

Expression Expression::parse(std::string_view text) {
  if (text.size() > max_length) {
    fail_at_column(max_length + 1, fmt::format("a formula has at most {} characters", max_length));
  }
  return FormulaParser(text).whole();
}

}  // namespace opgauge
