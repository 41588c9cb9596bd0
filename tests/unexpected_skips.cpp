// With OPGAUGE_EXPECTED_SKIPS set to a file, a test that skips fails unless the file names it.
#include <fnmatch.h>
#include <gmock/gmock.h>

#include <fstream>
#include <iostream>

namespace {

bool is_listed(const char* listing, const std::string& skip) {
  std::ifstream lines(listing);
  for (std::string line; std::getline(lines, line);) {
    if (fnmatch(line.c_str(), skip.c_str(), 0) == 0) return true;
  }
  return false;
}

int count_unexpected(const char* listing, const testing::TestInfo& test) {
  int count = 0;
  for (int i = 0; i < test.result()->total_part_count(); ++i) {
    const testing::TestPartResult& part = test.result()->GetTestPartResult(i);
    const std::string skip =
        std::string(test.test_suite_name()) + "." + test.name() + ": " + part.message();
    if (!part.skipped() || is_listed(listing, skip)) continue;
    std::cerr << listing << " does not expect this skip: " << skip << "\n";
    ++count;
  }
  return count;
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  int faults = RUN_ALL_TESTS();
  const char* const listing = std::getenv("OPGAUGE_EXPECTED_SKIPS");
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  for (int i = 0; listing != nullptr && i < all.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *all.GetTestSuite(i);
    for (int k = 0; k < suite.total_test_count(); ++k)
      faults += count_unexpected(listing, *suite.GetTestInfo(k));
  }
  return faults == 0 ? 0 : 1;
}
