#include <filesystem>
#include <fstream>
#include <set>

#include "core/text.hpp"
#include "ops/problems.hpp"

namespace opgauge {
namespace {

const std::filesystem::path project_folder = OPGAUGE_SOURCE_DIR;

// The second column of the first table.
std::set<std::string> ops_in_the_manual() {
  std::ifstream page(project_folder / "docs/ops.md");
  std::set<std::string> ops;
  std::string line;
  while (std::getline(page, line) && !line.starts_with("|---")) {
  }
  while (std::getline(page, line) && line.starts_with('|')) {
    for (const std::string& name : split(split(line, '|').at(1), ',')) {
      ops.insert(name.starts_with("ms.") ? "com.microsoft" + name.substr(2) : "ai.onnx." + name);
    }
  }
  return ops;
}

TEST(Registry, TheManualListsEachOpThatHasAReferenceAndEachHasCases) {
  std::set<std::string> known;
  for (const std::string& op : known_ops(Facet::reference)) {
    if (!op.starts_with("ai.onnx.") && !op.starts_with("com.microsoft.")) continue;
    known.insert(op);
    EXPECT_TRUE(std::filesystem::exists(project_folder / "cases" / op / "test.json")) << op;
  }
  EXPECT_THAT(ops_in_the_manual(), testing::ContainerEq(known));
}

TEST(Registry, ASchemaFollowsTheOpset) {
  EXPECT_EQ(find_schema("ai.onnx.ReduceSum", 12)->inputs.size(), 1);
  EXPECT_EQ(find_schema("ai.onnx.ReduceSum", 13)->inputs.at(1).role, Role::shape);
  EXPECT_EQ(find_schema("ai.onnx.Swish", 23)->since, 24);
  EXPECT_EQ(find_schema("ai.onnx.Loop"), nullptr);
}

TEST(Registry, OpsRefuseWhatBreaksTheirRules) {
  const auto message_of = [](const std::string& op, const Tensors& inputs, Attributes attributes) {
    try {
      run_op(op, inputs, std::move(attributes));
    } catch (const Error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  using testing::HasSubstr;
  const Tensor x = noise({2, 3}, 1);
  EXPECT_THAT(message_of("Gather", {x, integers({2})}, {}), HasSubstr("index 2 lies outside"));
  EXPECT_THAT(message_of("Reshape", {x, integers({4, -1})}, {}), HasSubstr("cannot be reshaped"));
  EXPECT_THAT(message_of("Concat", {x, x}, {}), HasSubstr("'axis' is missing"));
  EXPECT_THAT(message_of("ReduceSum", {x, integers({1, -1})}, {}), HasSubstr("axis 1 twice"));
  EXPECT_THAT(message_of("Einsum", {x, x}, {{"equation", "ij,jk"}}), HasSubstr("extents 3 and 2"));
  EXPECT_THAT(message_of("Gelu", {x}, {{"approximate", "tan"}}), HasSubstr("did you mean 'tanh'"));
  EXPECT_THAT(message_of("Sqrt", {integers({4})}, {}), HasSubstr("must be floating-point"));
}

}  // namespace
}  // namespace opgauge
