#include "cases/loading.hpp"

namespace opgauge {
namespace {

const std::string two_cases = R"({"cases": [
  {"name": "a", "inputs": {"x": {"dtype": "int8", "shape": [4]}}},
  {"name": "b", "inputs": {"x": {"dtype": "int8", "shape": [4]}}}
]})";

TEST(Suite, TheOpComesFromTheNearestFolderAndTakenNamesGetANumber) {
  const Folder folder;
  const auto bench = folder.write("ai.onnx.Abs/more/bench.json", two_cases);
  folder.write("ai.onnx.Abs/test.json", two_cases);
  std::filesystem::create_directory_symlink("..", folder.path() / "ai.onnx.Abs/loop");
  const Suite suite = load_suite({folder.path(), bench});
  ASSERT_THAT(names_of(suite.cases), ElementsAre("a", "b", "a#2", "b#2"));
  EXPECT_EQ(suite.cases[1].full_name(), "ai.onnx.Abs.b");
  EXPECT_EQ(suite.cases[1].place, bench.string() + ":3: cases[1]");
  EXPECT_THAT(suite.cases[2].warnings, ElementsAre(HasSubstr("is taken by " + bench.string())));
}

TEST(Suite, AnUnknownKeyDrawsOneWarning) {
  const std::string entry = R"({"prest": "smoke", "attrs": {"axsi": 0}, "skipGpu": {},
                                "inputs": {"x": {"dtype": "int8", "shape": [4]}}})";
  const Suite suite = load_cases(entry + "," + entry);
  EXPECT_THAT(suite.warnings,
              ElementsAre(HasSubstr("did you mean 'axis'?"),
                          HasSubstr(":1: cases[0].prest: the unknown key 'prest' is ignored; did "
                                    "you mean 'preset'? (and 1 more)")));
  EXPECT_EQ(suite.cases.at(1).invalid_reason, "");
}

TEST(Suite, ReadsFilesAsPeopleSaveThem) {
  const std::string text =
      "{ // a \"remark\", ]\r\n \"op\": \"abs\", /* another, } */ \"fixtureArrays\": {\"v\": [1, "
      "2,],},\r\n"
      "\"cases\": [{\"name\": \"x, ] // NaN\", \"inputs\": {\"x\": {\"dtype\": \"FP32\", "
      "\"shape\": [2.0],\r\n"
      "\"dist\": \"values\", \"values\": {\"$ref\": \"#/fixtureArrays/v\"}}}}, // the "
      "last\r\n]}\r\n";
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char c : text) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  std::string carriage_returns = text;
  std::erase(carriage_returns, '\n');
  for (const std::string& saved : {text, carriage_returns, "\xef\xbb\xbf" + text, little, big}) {
    const Case the_case = load_text(saved).cases.at(0);
    EXPECT_EQ(the_case.full_name(), "ai.onnx.Abs.x, ] // NaN");
    EXPECT_THAT(first_input(the_case).to_doubles(), ElementsAre(1, 2));
  }
}

TEST(Suite, ABadFileIsOneInvalidCaseThatNoFilterHides) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"{\n\"op\": \"Abs\"\n \"cases\": []}", "suite.json:3: malformed JSON at column 8"},
           {"{\"op\": \"caf\xe9\"}", "save the file as UTF-8"},
           {"{\"cases\": [,]}", "malformed JSON"},
           {" \n", "the file is empty"},
           {std::string(100000, '['), "nested more than 64 deep"},
           {"[1]", "no case file"},
           {R"({"op": "Abs", "case": []})", "is 'case' meant to be it?"},
           {R"({"op": "Abs", "cases": [], "cases": []})", "given already"},
           {R"({"op": "Abs", "version": 2, "cases": []})", "version 1"},
           {two_cases, "no op is named"}}) {
    const Suite suite = load_text(text);
    ASSERT_EQ(suite.cases.size(), 1);
    EXPECT_EQ(suite.cases[0].op, "");
    EXPECT_THAT(suite.cases[0].invalid_reason, HasSubstr(message));
  }
}

TEST(Suite, ABadCaseLeavesTheOthers) {
  const Suite suite = load_cases(R"(7, {"inputs": {"x": {"dtype": "int8", "shape": [4]}}})");
  EXPECT_THAT(suite.cases.at(0).invalid_reason, HasSubstr("cases[0]: expected an object"));
  EXPECT_EQ(suite.cases.at(1).invalid_reason, "");
}

TEST(Suite, NothingIsDroppedInSilence) {
  const Folder folder;
  EXPECT_THAT(folder.load().cases.at(0).invalid_reason, HasSubstr("holds no .json file"));
  EXPECT_THAT(load_suite({folder.path() / "none"}).cases.at(0).invalid_reason,
              HasSubstr("No such file"));
  folder.write("manifest.json", R"({"name": "Abs"})");
  folder.write("results.json", R"({"schema": 1, "machine": {}, "cases": [{"op": "ai.onnx.Abs"}]})");
  EXPECT_THAT(folder.load().cases, IsEmpty());
  EXPECT_THAT(folder.load().warnings,
              ElementsAre(HasSubstr("manifest.json"), HasSubstr("results.json")));
}

TEST(Suite, ThePublicSamplesLoad) {
  const auto data = std::filesystem::path(OPGAUGE_SOURCE_DIR) / "../shared/data";
  if (!std::filesystem::exists(data)) GTEST_SKIP() << "the public samples are not at " << data;
  const Suite kernels = load_suite({data / "webgpu-kernels"});
  EXPECT_THAT(kernels.warnings, IsEmpty());
  EXPECT_GT(kernels.cases.size(), 100);
  for (const Case& the_case : kernels.cases)
    EXPECT_EQ(the_case.invalid_reason + the_case.skip_reason, "");

  std::vector<std::string> runnable;
  for (const Case& the_case : load_suite({data / "hipdnn"}).cases) {
    if (the_case.invalid_reason.empty() && the_case.skip_reason.empty()) {
      runnable.push_back(the_case.op);
    } else {
      EXPECT_THAT(the_case.invalid_reason, HasSubstr("which is missing"));
    }
  }
  EXPECT_THAT(runnable,
              ElementsAre("ai.onnx.BatchNormalization", "ai.onnx.BatchNormalization",
                          "ai.onnx.Conv+ai.onnx.Add", "ai.onnx.Add", "ai.onnx.Attention"));
}

}  // namespace
}  // namespace opgauge
