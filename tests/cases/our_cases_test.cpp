
#include "cases/loading.hpp"
#include "ops/graph.hpp"

namespace opgauge {
namespace {

const std::filesystem::path our_cases = std::filesystem::path(OPGAUGE_SOURCE_DIR) / "cases";

TEST(OurCases, LoadWithoutAComplaint) {
  const Suite suite = load_suite({our_cases});
  EXPECT_THAT(suite.warnings, IsEmpty());
  EXPECT_GT(suite.cases.size(), 150);
  for (const Case& the_case : suite.cases) {
    EXPECT_EQ(the_case.invalid_reason + the_case.skip_reason, "");
    EXPECT_THAT(the_case.warnings, IsEmpty());
  }
}

TEST(OurCases, UniqueGoldenValuesAndShapesAreTheReferences) {
  const auto unique = our_cases / "ai.onnx.Unique";
  int compared = 0;
  for (const Case& the_case : load_suite({unique / "test.json", unique / "bench.json"}).cases) {
    if (the_case.expect_error) continue;
    SCOPED_TRACE(the_case.name);
    const Tensors outputs = evaluate_reference(the_case.problem, make_inputs(the_case, 0));
    const Tensors golden = load_golden(the_case);
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      if (const auto& shape = the_case.expectations[slot].declared_shape) {
        EXPECT_EQ(outputs[slot].value().shape(), *shape);
      }
      if (!golden[slot]) continue;
      EXPECT_EQ(bytes_of(outputs[slot].value()), bytes_of(golden[slot].value()));
      ++compared;
    }
  }
  EXPECT_GT(compared, 40);
}

}  // namespace
}  // namespace opgauge
