#include <algorithm>
#include <cctype>

#include "core/error.hpp"
#include "core/text.hpp"
#include "expr/expression.hpp"
#include "opgauge/model.hpp"

namespace opgauge::model {
namespace {

void check_c_name(const std::string& name) {
  // C's keywords, and what a formula may call.
  static const std::vector<std::string> taken = split(
      "auto break case char const continue default do double else enum extern float for goto if "
      "inline int long register restrict return short signed sizeof static struct switch typedef "
      "union unsigned void volatile while ceil exp2 fabs floor fmax fmin fmod log2 pow",
      ' ');
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::all_of(name.begin(), name.end(), is_word) ||
      std::find(taken.begin(), taken.end(), name) != taken.end()) {
    fail("'{}' cannot be a name in C; choose another", name);
  }
}

}  // namespace

std::string emit_c(const Prediction& prediction, const std::string& function) {
  if (prediction.model.empty()) {
    fail("there is no formula to emit: the model falls back, and no legacy figure exists");
  }
  check_c_name(function);
  const Expression cycles =
      prediction.cycles ? *prediction.cycles : Expression::parse(prediction.formula);
  std::string parameters;
  for (const std::string& name : cycles.names()) {
    check_c_name(name);
    parameters += (parameters.empty() ? "double " : ", double ") + name;
  }
  return fmt::format(
      "#include <math.h>\n\n/* Cycles by {}. */\ndouble {}({}) {{\n  return {};\n}}\n",
      prediction.model, function, parameters.empty() ? "void" : parameters, cycles.to_c());
}

}  // namespace opgauge::model
