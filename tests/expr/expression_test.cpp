#include "expr/expression.hpp"

#include <gmock/gmock.h>

#include "core/error.hpp"

namespace opgauge {
namespace {

const Expression::Environment environment = {{"shapes.x", std::vector<double>{2, 3, 5, 7}},
                                             {"shapes.s", std::vector<double>{}},
                                             {"attrs.k", 4.0},
                                             {"args.dtype", "f16"}};

std::string error_of(const std::string& text) {
  try {
    Expression::parse(text).evaluate(environment);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Expression, EvaluatesAndPrintsBack) {
  const std::pair<const char*, double> examples[] = {
      {"1 + 2 * 3 - 7 / 2", 3.5},
      {"20 - (attrs.k - 1) - 2", 15},
      {"64 / (attrs.k * 2) % 5", 3},
      {"-attrs.k * -2 + 1e1 + .5 + 2.5e-1", 18.75},
      {"numel(shapes.x) + numel(shapes.s) + rank(shapes.x)", 215},
      {"dim(shapes.x, -1) * shapes.x[0]", 14},
      {"outer(shapes.x, 2) * 100 + inner(shapes.x, 1)", 635},
      {"rows(shapes.x, 1) * 10 + cols(shapes.x, -3)", 703},
      {"pow2ceil(0) + pow2ceil(attrs.k) + pow2ceil(1025) + pow2ceil(1.5)", 2055},
      {"ceilDiv(9, attrs.k) + ceil(0.1) + floor(-0.1) + pow(2, attrs.k) + abs(-1)", 20},
      {"min(9, attrs.k, 5) * max(1, 2)", 8},
      {"dtypeBytes(args.dtype) + dtypeBytes('int64')", 10},
      {"1 if args.dtype == \"f16\" and not attrs.k < 4 else 2", 1},
      {"1 / 0 if attrs.k > 4 else 2 if attrs.k != 4 else 3", 3},
      {"(attrs.k >= 5 or 7) + (false and missing)", 7},
  };
  for (const auto& [text, expected] : examples) {
    const Expression expression = Expression::parse(text);
    EXPECT_EQ(expression.evaluate(environment), expected) << text;
    EXPECT_EQ(Expression::parse(expression.to_string()).evaluate(environment), expected) << text;
  }
}

TEST(Expression, ErrorsGiveColumnCauseAndMend) {
  const std::pair<const char*, const char*> examples[] = {
      {"", "column 1: expected a number, a name or '(', found the end"},
      {"2 * numl(shapes.x)", "column 5: unknown function 'numl'; did you mean 'numel'?"},
      {"0 * attr.k", "column 5: unknown name 'attr.k'; did you mean 'attrs.k'?"},
      {"2 ** 3", "column 3: expected an operator, found '**'; write pow(a, b)"},
      {"(1 + 2", "column 7: expected ')', found the end"},
      {"dim(shapes.x, 4)", "column 1: there is no axis 4 in a list of 4"},
      {"dim(shapes.x)", "column 1: dim takes 2 arguments, not 1"},
      {"4 * shapes.x", "column 5: * needs a number, but shapes.x is a list; use numel() or dim()"},
      {"args.dtype", "column 1: the formula needs a number, but args.dtype is a string"},
      {"1 / (attrs.k - 4)", "column 3: division by zero"},
      {"pow(10, 400)", "column 1: the result of pow is not a finite number"},
      {"4x", "column 1: '4x' is not a number that a double can hold"},
      {"1 < 2 < 3", "column 7: comparisons do not chain; join them with 'and'"},
      {"'abc", "column 1: the string has no end quote"},
  };
  for (const auto& [text, expected] : examples) EXPECT_EQ(error_of(text), expected);
}

TEST(Expression, BoundsDepthAndLength) {
  EXPECT_THAT(error_of(std::string(5000, '(')), testing::HasSubstr("nested more than 100"));
  EXPECT_THAT(error_of(std::string(5000, '-')), testing::HasSubstr("nested more than 100"));
  EXPECT_THAT(error_of(std::string(70000, ' ')), testing::HasSubstr("at most 65536"));
  std::string chain = "n";
  for (int i = 0; i < 2000; ++i) chain += "+n";
  EXPECT_THAT(error_of(chain), testing::HasSubstr("more than 1000 operations"));
}

TEST(Expression, FoldsAndExpands) {
  const Expression n = Expression::parse("n");
  EXPECT_EQ(Expression::parse("2 * (3 + 4)").constant(), 14);
  EXPECT_EQ((n * 1 + 0 * n + min(2, 3)).to_string(), "n + 2");
  EXPECT_EQ(expanded(n * 64 - 64 * n).constant(), 0);
  EXPECT_EQ(expanded(Expression::parse("(n + m) * (n - m) + m * m")).to_string(), "n * n");
  EXPECT_THAT(Expression::parse("b + a * b").names(), testing::ElementsAre("a", "b"));
}

TEST(Expression, WritesC) {
  EXPECT_EQ(Expression::parse("min(n, 2, -3) / 2 if n else abs(n)").to_c(),
            "(n ? (fmin(n, fmin(2.0, (-3.0))) / 2.0) : fabs(n))");
  EXPECT_THROW(Expression::parse("numel(s)").to_c(), Error);
}

}  // namespace
}  // namespace opgauge
