#include "cases/npy.hpp"

#include "cases/loading.hpp"

namespace opgauge {
namespace {

using namespace std::string_literals;

std::string npy_bytes(const std::string& header, const std::string& data) {
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST(Npy, EveryDtypeAndRankComesBack) {
  const Folder folder;
  for (const DType dtype : basic_dtypes) {
    for (const Shape& shape : {Shape{}, Shape{3}, Shape{2, 0}, Shape{2, 3, 4}}) {
      const Tensor written = generate({fills::RandomBits{}}, {dtype, shape}, 1);
      write_npy(folder.path() / "x.npy", written);
      const Tensor read = read_npy(folder.path() / "x.npy");
      EXPECT_EQ(read.dtype(), dtype);
      EXPECT_EQ(read.shape(), shape);
      EXPECT_EQ(bytes_of(read), bytes_of(written));
    }
  }
}

TEST(Npy, ReadsBigEndianAndFortranOrder) {
  const Folder folder;
  const auto file =
      folder.write("x.npy", npy_bytes("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }",
                                      "\0\1\0\4\0\2\0\5\0\3\1\0"s));
  EXPECT_THAT(read_npy(file).to_integers(), ElementsAre(1, 2, 3, 4, 5, 256));
}

TEST(Npy, BadFilesNameTheCause) {
  const Folder folder;
  const auto header = [](const std::string& type, const std::string& shape) {
    return npy_bytes("{'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape + "}",
                     "abcd");
  };
  for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {"PK\3\4 an archive", "no .npy file"},
           {"\x93NUM", "ends too soon"},
           {header("<f4", "(2,)"), "holds 4 bytes of data, but float32 [2] takes 8"},
           {header("<f4", "(1000000000000,)"), "limit"},
           {header("<f4", "(-1,)"), "negative"},
           {header("<f16", "()"), "its dtype, '<f16', is not"},
           {header("|O", "()"), "its dtype"}}) {
    const auto file = folder.write("x.npy", bytes);
    EXPECT_THAT([&] { read_npy(file); },
                ThrowsMessage<Error>(AllOf(HasSubstr("x.npy"), HasSubstr(cause))));
  }
}

TEST(Npy, CasesTakeFilesFromInsideTheirSuiteOnly) {
  const Folder folder;
  const Tensor values = Tensor::from_doubles(DType::float64, {2}, std::vector{4.0, 1.0});
  write_npy(folder.path() / "outside.npy", values);
  write_npy(folder.path() / "suite/data/x.npy", values);
  std::filesystem::create_symlink("../outside.npy", folder.path() / "suite/link.npy");
  const auto read = [&](const std::string& path, const std::string& keys = "") {
    folder.write("suite/test.json", R"({"op": "Abs", "cases": [{"inputs": {"x": {)" + keys +
                                        R"("data": {"kind": "file", "path": ")" + path +
                                        R"("}}}}]})");
    return load_suite({folder.path() / "suite"}).cases.at(0);
  };
  EXPECT_THAT(first_input(read("data\\\\x.npy")).to_doubles(), ElementsAre(4, 1));
  for (const std::string& path : {"../outside.npy"s, "link.npy"s, "none/../link.npy"s,
                                  (folder.path() / "outside.npy").string()}) {
    EXPECT_THAT(read(path).invalid_reason, HasSubstr("outside the suite's folder"));
  }
  EXPECT_THAT(read("missing.npy").invalid_reason, HasSubstr("No such file"));
  EXPECT_THAT(read("data/x.npy", R"("dtype": "float32", )").invalid_reason,
              HasSubstr("holds float64 [2], but the case needs float32 [2]"));
}

}  // namespace
}  // namespace opgauge
