#include "cases/claims.hpp"

#include "cases/loading.hpp"
#include "core/files.hpp"

namespace opgauge {
namespace {

using ClaimStatus = SupportClaims::Status;

std::string sidecar_text(const Case& the_case) {
  std::string text = read_file(the_case.claims_file, 1 << 20);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

TEST(Claims, WritingOnlyAddsAndGroupsEqualSupport) {
  const Folder folder;
  folder.write("bench.json",
               R"({"op": "Abs", "cases": [{"name": "c", "inputs": {"x": {"shape": [1]}},
                                 "sweep": {"dtype": ["i8", "f32", "f16"]}}]})");
  const std::vector<Case> cases = folder.load().cases;
  EXPECT_EQ(SupportClaims().status(cases[0], "mine", "gfx942"), ClaimStatus::no_sidecar);

  SupportClaims first;
  SupportClaims second;
  for (const Case& the_case : cases) first.add(the_case, "mine", "gfx942:xnack-");
  second.add(cases[1], "mine", "aarch64");
  EXPECT_THAT(first.write(), ElementsAre(folder.path() / "bench.support.json"));
  second.write();
  EXPECT_EQ(
      sidecar_text(cases[0]),
      R"({"claims":{"mine":[{"cases":["c-f16","c-i8"],"support":{"gfx942":["linux"]}},)"
      R"({"cases":["c-f32"],"support":{"aarch64":["linux"],"gfx942":["linux"]}}]},"version":1})");
  first.add(cases[0], "mine", "gfx942");
  EXPECT_THAT(first.write(), IsEmpty());

  EXPECT_EQ(first.status(cases[1], "mine", "aarch64"), ClaimStatus::claimed);
  EXPECT_EQ(first.status(cases[0], "mine", "aarch64"), ClaimStatus::unclaimed);
  EXPECT_EQ(first.status(cases[0], "other", "gfx942"), ClaimStatus::unclaimed);
  EXPECT_EQ(folder.load().cases.size(), 3);
}

TEST(Claims, ASingleGraphKeepsItsFormAndOtherPlatforms) {
  const Folder folder;
  const Case graph{.claims_file = folder.write("Small.support.json",
                                               R"({"claims": {"mine": {"gfx90a": ["Windows"]}}})")};
  SupportClaims claims;
  EXPECT_EQ(claims.status(graph, "mine", "gfx90a"), ClaimStatus::unclaimed);
  claims.add(graph, "mine", "gfx90a");
  claims.write();
  EXPECT_EQ(sidecar_text(graph),
            R"({"claims":{"mine":{"gfx90a":["linux","windows"]}},"version":1})");
  EXPECT_EQ(claims.status(graph, "mine", "gfx90a"), ClaimStatus::claimed);
}

TEST(Claims, AMisspeltPlatformIsAnError) {
  const Folder folder;
  const Case graph{.claims_file = folder.write("s.json", R"({"claims": {"e": {"a": ["linus"]}}})")};
  EXPECT_THAT([&] { SupportClaims().status(graph, "e", "a"); },
              ThrowsMessage<Error>(HasSubstr("did you mean 'linux'?")));
}

TEST(Claims, ABrokenSidecarIsNeverOverwritten) {
  const Folder folder;
  const Case graph{.claims_file = folder.write("Small.support.json", R"({"claims":{"mine":7}})")};
  SupportClaims claims;
  claims.add(graph, "mine", "x86_64");
  EXPECT_THAT([&] { claims.write(); }, ThrowsMessage<Error>(HasSubstr("claims.mine")));
  EXPECT_EQ(sidecar_text(graph), R"({"claims":{"mine":7}})");
}

TEST(Claims, TheFormWithoutIdsIsExpandedForAFileOfSeveralCases) {
  const Folder folder;
  folder.write("a.json", R"({"op": "Abs", "cases": [{"name": "c", "inputs": {"x": {"shape": [1]}},
                             "sweep": {"dtype": ["f32", "f16"]}}]})");
  folder.write("a.support.json", R"({"claims": {"mine": {"old": ["linux"]}}})");
  const std::vector<Case> cases = folder.load().cases;
  SupportClaims claims;
  claims.add(cases[0], "mine", "old");
  EXPECT_THAT(claims.write(), IsEmpty());
  claims.add(cases[0], "mine", "new");
  claims.write();
  EXPECT_EQ(claims.status(cases[0], "mine", "new"), ClaimStatus::claimed);
  EXPECT_EQ(claims.status(cases[1], "mine", "new"), ClaimStatus::unclaimed);
  for (const Case& each : cases)
    EXPECT_EQ(claims.status(each, "mine", "old"), ClaimStatus::claimed);
}

}  // namespace
}  // namespace opgauge
