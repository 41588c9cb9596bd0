// A temporary folder to write suites in.
#pragma once

#include <cstdlib>
#include <fstream>

#include "cases/suite.hpp"

namespace opgauge {

class Folder {
 public:
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "opgauge-cases-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("no temporary folder");
    path_ = name;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

  std::filesystem::path write(const std::string& name, std::string_view contents) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name, std::ios::binary) << contents;
    return path_ / name;
  }

  Suite load(const SuiteOptions& options = {}) const { return load_suite({path_}, options); }

 private:
  std::filesystem::path path_;
};

}  // namespace opgauge
